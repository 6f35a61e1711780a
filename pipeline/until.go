package pipeline

import (
	"context"
	"errors"
	"slices"
)

// Until stops every source upstream of it, the queue of a loop included, once
// stop is closed. Every item already taken from a source is still delivered,
// partial batches too, and the sink returns nil. To abort instead, cancel the
// sink's context.
func Until[T any](s Stream[T], stop <-chan struct{}) Stream[T] {
	s.node = s.node.clone("Until")
	s.node.stops = union(s.node.stops, []<-chan struct{}{stop})
	if p := s.node.within; p != nil {
		// The loop or fork that is being declared runs the sources behind the port.
		p.stops = append(p.stops, stop)
	}
	return s
}

// union changes neither of its arguments.
func union(stops, more []<-chan struct{}) []<-chan struct{} {
	for _, stop := range more {
		if !slices.Contains(stops, stop) {
			stops = append(slices.Clip(stops), stop)
		}
	}
	return stops
}

func anyClosed(stops []<-chan struct{}) bool {
	for _, stop := range stops {
		select {
		case <-stop:
			return true
		default:
		}
	}
	return false
}

// An intake tells a source whether to take another item.
type intake struct {
	ctx    context.Context // ends on an abort or a stop
	cancel context.CancelFunc
	stops  []<-chan struct{}
}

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

// report makes a source's error the run's. After a stop it may be no more than
// a client's own word for "cancelled", so it does not abort the items on their way.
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
