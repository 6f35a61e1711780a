package pipeline

import "context"

// startReporter runs report on a goroutine that tells the outside world what became
// of items. It outlives those of spawn, since the fate of the items that an abort
// drops is known only when they have all ended.
//
// over is closed at that point, after the end hooks that were added before this
// call, and the sink then waits for report to return. ctx ends with the sink's
// context, or just before over is closed if the run has failed.
func (st *stage) startReporter(report func(ctx context.Context, over <-chan struct{})) {
	ctx, cancel := context.WithCancel(st.parent)
	over, returned := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(returned)
		report(ctx, over)
	}()
	st.atEnd(func(reason error) {
		defer cancel()
		if reason != ErrUnfinished { //nolint:errorlint // the run's own error may wrap it
			cancel()
		}
		close(over)
		<-returned
	})
}

// failReport aborts the run, unless err is nil. The sink returns err even if the
// run has ended or has an error of its own, since the caller must learn that a
// report was not made.
func (st *stage) failReport(err error) {
	if err == nil {
		return
	}
	err = st.blame(err)
	if st.recordLate(err); st.live.Err() == nil {
		st.record(err)
	}
}
