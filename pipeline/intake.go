package pipeline

import (
	"context"
	"errors"
)

// An intake tells a source whether to take another item.
type intake struct {
	ctx    context.Context // ends on an abort or a stop
	cancel context.CancelFunc
	stops  []<-chan struct{}
}

// intake returns the intake of a source that never blocks. It must be closed.
func (sc *scope) intake() intake {
	if len(sc.stops) == 0 {
		return intake{ctx: sc.ctx}
	}
	ctx, cancel := withStageContext(sc.ctx, sc.parent) // so that Skip takes no stop for an item's failure
	return intake{ctx, cancel, sc.stops}
}

// watchedIntake is the intake of a source that blocks: a stop ends its context
// without waiting for a call of isOpen.
func (sc *scope) watchedIntake() intake {
	in := sc.intake()
	for _, stop := range in.stops {
		sc.spawn(func() {
			select {
			case <-stop:
			case <-in.ctx.Done():
			}
		}, in.cancel)
	}
	return in
}

// isOpen polls the stops itself, so that no item is taken after one has closed.
func (in *intake) isOpen() bool {
	if len(in.stops) > 0 && anyClosed(in.stops) {
		in.cancel()
	}
	return in.ctx.Err() == nil
}

func (in *intake) close() {
	if in.cancel != nil {
		in.cancel()
	}
}

// report makes a source's error the run's. After a stop, the error may only be how
// some client reports a cancelled context, so it does not abort the items on their way.
func (in *intake) report(st *stage, err error) {
	switch {
	case err == nil:
	case hasEnded(st.ctx) && isJoinedWith(err, st.ctx.Err()):
		st.recordLate(st.blame(err))
	case hasEnded(st.ctx) || !anyClosed(in.stops):
		_ = st.fail(err)
	case !isOnly(err, ErrStopped, context.Canceled):
		st.recordLate(st.blame(err))
	}
}

// isJoinedWith reports whether err is a real error beside the end of a context,
// such as the failure of a source's clean-up.
func isJoinedWith(err, ended error) bool {
	_, retrying := errors.AsType[*retryInterrupted](err)
	return errors.Is(err, ended) && !isOnly(err, ended, context.Canceled, ErrStopped) && !retrying
}
