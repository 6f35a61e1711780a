package pipeline

import (
	"cmp"
	"context"
	"sync/atomic"
)

// Through runs a plain CSP process as a stage. It receives from in until that
// is closed, sends to out, and closes neither. When the run is aborted, ctx
// ends, in is closed and out is drained, so plain sends and receives are safe.
// A process that returns early ends the stream as [Take] does.
//
// With [Workers], that many copies share the two channels, and the results come
// in the order in which they are sent.
func Through[A, B any](s Stream[A], process func(ctx context.Context, in <-chan A, out chan<- B) error, opts ...Option) Stream[B] {
	n := calling(declare("Through", s.node).notInLoop(), process)
	cfg := stageOptions("Through", opts)
	copies, capacity := max(cfg.workers, 1), cmp.Or(cfg.capacity, defaultCapacity)
	n.workers, n.queued = copies, true

	return newStream(n, func(st *stage, emit func(B) error) {
		in, out := make(chan A, capacity), make(chan B, capacity)
		st.meter.gaugeQueue(func() int { return len(in) })
		upstream, enough := st.narrow()
		defer enough()

		writer := st.meterOf(s.node)
		st.spawn(func() {
			s.open(upstream, func(a A) error {
				if err := upstream.ctx.Err(); err != nil {
					return err
				}
				if len(in) == capacity {
					writer.block()
					defer writer.unblock()
				}
				return send(upstream.ctx, in, a)
			})
		}, func() {
			close(in)
			// Take back what is buffered as soon as nobody should start on it.
			<-upstream.ctx.Done()
			discard(in)
		})

		var running atomic.Int64
		running.Store(int64(copies))
		for range copies {
			st.spawn(func() {
				if st.ctx.Err() != nil {
					return
				}
				st.labelGoroutine()
				if err := process(st.ctx, in, out); err != nil {
					_ = st.fail(err)
				}
			}, func() {
				if running.Add(-1) == 0 {
					enough()
					close(out)
				}
			})
		}

		// Not on this goroutine, which may have a panic to deliver.
		defer st.spawn(func() { discard(out) }, func() {})
		emit = guard(st.scope, emit) // so that a panic does not pass for the end of the input
		for b := range out {
			if err := emit(b); err != nil {
				_ = st.fail(err)
				return
			}
		}
	})
}

// discard receives from ch until it is closed.
func discard[T any](ch <-chan T) {
	for range ch {
	}
}
