package pipeline

import "context"

// eachOfSlice runs a parallel Each straight on a slice, without a job for each item.
// The pool's jobs are blank, and each calls f for the next unclaimed item, again and
// again. Only the end of a job frees a worker for one that has paused, so from the
// first pause on, a job takes a single item. There are as many jobs as items, for
// that case, but no more are submitted once every item is claimed.
func eachOfSlice[T any](st *stage, cfg config, items []T, f func(context.Context, T) error, emit bulkEmit[struct{}]) error {
	next := new(paddedCounter)
	var p *pool[struct{}, struct{}]
	p = newPool(st, cfg, func(ctx context.Context, _ struct{}) (none struct{}, _ error) {
		worker := stageContextOf(ctx)
		for {
			i := next.Add(1) - 1
			if i >= int64(len(items)) {
				return none, errNoResult
			}
			if err := st.ctx.Err(); err != nil {
				return none, err
			}
			worker.seq = uint(i) // a pause goes by the order of the items
			if err := f(ctx, items[i]); err != nil && !st.skips(err) {
				return none, err
			}
			if p.everPaused.Load() {
				return none, errNoResult
			}
		}
	}, nil)
	return p.run(emit, func() error {
		for left, room := len(items), cfg.workers; left > 0 && next.Load() < int64(len(items)); {
			n := min(left, room)
			left -= n
			var err error
			if room, err = p.submit(chunk[struct{}]{items: make([]struct{}, n)}); err != nil {
				break
			}
		}
		return nil
	})
}
