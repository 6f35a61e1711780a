package pipeline

import "context"

// Take returns the first n items, and then aborts the stages upstream of it
// without failing the run. A failure upstream counts only if it comes before the
// n'th item, however far the stages there have read ahead.
func Take[T any](s Stream[T], n int) Stream[T] {
	check(n >= 0, "Take", "negative count")
	return newStream(declare("Take", s.node).markCutting(), func(st *stage, emit emitFunc[T]) error {
		sc, cutoff := st.withCutoff()
		upstream, cancelUpstream := sc.withDeferral()
		defer cancelUpstream()
		left := n
		if left == 0 {
			cancelUpstream() // s is still opened: a shared stream waits for each of its readers
		}
		failure := s.open(upstream, func(item T, r Receipt) error {
			if left == 0 {
				return context.Canceled
			}
			if left--; left == 0 {
				cancelUpstream()
			}
			// The last item gets no error from here, so that a FlatMap that has no
			// more to emit finishes its own item.
			err := emit(item, cutoff.pass(r))
			if err != nil {
				cancelUpstream()
			}
			return err
		})
		if failure != nil && upstream.ctx.Err() == nil {
			st.raise(failure)
		}
		cutoff.stageEnded(st)
		return nil
	})
}
