package pipeline

import "context"

// Reduce folds the items into one, which it emits when s ends. f is given the sum
// so far and the next item, and returns the new sum. Every run starts from a shallow
// copy of initial, so let f make any map or slice that it fills. For [Track], the
// items stay unfinished until the result is.
func Reduce[A, B any](s Stream[A], initial B, f func(ctx context.Context, sum B, a A) (B, error)) Stream[B] {
	n := withFunc(declare("Reduce", s.node).refuseInLoop().refuseLeased(), f).resetReadAhead()
	return newStream(n, func(st *stage, emit emitFunc[B]) error {
		ctx, sum := st.ctx, initial
		var held []Receipt
		fold := metered(st.meter, func(ctx context.Context, a A) (B, error) { return f(ctx, sum, a) })
		failure := s.open(st.scope, func(a A, r Receipt) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			switch next, err := fold(ctx, a); {
			case err == nil:
				if sum = next; !r.isZero() {
					held = append(held, r)
				}
			case st.skips(err):
				r.Release()
			default:
				return st.fail(err)
			}
			return nil
		})
		if failure == nil && st.ctx.Err() == nil {
			_ = emit(sum, Join(held...))
		}
		return failure
	})
}
