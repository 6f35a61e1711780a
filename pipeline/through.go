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
// in the order in which they are sent. Channels cannot carry receipts, so Through
// panics after [Track], [Checkpoint] or an [Inbox]. A failure in or before it
// overtakes the items inside it, even if a later Take would have wanted no more.
func Through[A, B any](s Stream[A], process func(ctx context.Context, in <-chan A, out chan<- B) error, opts ...Option) Stream[B] {
	n := withFunc(declare("Through", s.node).refuseInLoop().refuseTracked(), process).resetReadAhead()
	cfg := stageOptions("Through", opts)
	copies, capacity := max(cfg.workers, 1), cmp.Or(cfg.capacity, s.node.queueSize())
	n.readAhead.asked = cmp.Or(cfg.capacity, n.readAhead.asked)
	n.workers, n.queued = copies, true

	return newStream(n, func(st *stage, emit emitFunc[B]) error {
		in, out := make(chan A, capacity), make(chan B, capacity)
		st.meter.gaugeQueue(func() int { return len(in) })
		upstream, cancelUpstream := st.withCancel()
		defer cancelUpstream()

		writer := st.meterOf(s.node)
		st.spawn(func() {
			failure := s.open(upstream, func(a A, _ Receipt) error {
				if err := upstream.ctx.Err(); err != nil {
					return err
				}
				if len(in) == capacity {
					writer.block()
					defer writer.unblock()
				}
				return send(upstream.ctx, in, a)
			})
			if failure != nil && upstream.ctx.Err() == nil {
				// It cannot travel behind the items: the process would take a closed
				// channel for the end of its input, and emit what it has kept back.
				st.raise(failure)
			}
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
					cancelUpstream()
					close(out)
				}
			})
		}

		// Not on this goroutine, which may have a panic to deliver.
		defer st.spawn(func() { discard(out) }, func() {})
		returned := false
		defer func() { st.abortUnless(returned) }() // so that a panic does not pass for the end of the input
		for b := range out {
			err := st.ctx.Err()
			if err == nil {
				err = emit(b, Receipt{})
			}
			if err != nil {
				_ = st.fail(err)
				break
			}
		}
		returned = true
		return nil
	})
}

// discard receives from ch until it is closed.
func discard[T any](ch <-chan T) {
	for range ch {
	}
}
