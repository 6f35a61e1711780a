package pipeline

import (
	"sync/atomic"
	"time"
)

// An alarm wakes the reader of a queue at a given time. It may ring early, when
// it was set for an earlier time before, so its owner checks the clock. Only
// its owner calls its methods, and must call stop in the end.
type alarm struct {
	run   *run // waits for a timer that is firing
	wake  func()
	timer *time.Timer
	at    time.Time // zero when not set
	rung  atomic.Bool
}

func newAlarm(r *run, wake func()) *alarm { return &alarm{run: r, wake: wake} }

// set makes the alarm ring at t or before. Leaving an earlier time in place
// spares a timer operation each time a deadline moves on.
func (a *alarm) set(t time.Time) {
	if !a.at.IsZero() && !t.Before(a.at) {
		return
	}
	a.cancelTimer()
	a.at = t
	a.run.goroutines.Add(1)
	if a.timer != nil {
		a.timer.Reset(time.Until(t))
		return
	}
	a.timer = time.AfterFunc(time.Until(t), func() {
		a.rung.Store(true)
		a.wake()
		a.run.goroutines.Done()
	})
}

func (a *alarm) hasRung() bool { return a.rung.Load() }

// stop unsets the alarm.
func (a *alarm) stop() {
	a.cancelTimer()
	a.at = time.Time{}
	a.rung.Store(false)
}

func (a *alarm) cancelTimer() {
	if a.timer != nil && a.timer.Stop() {
		a.run.goroutines.Done()
	}
}
