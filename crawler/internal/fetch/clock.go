package fetch

import (
	"context"
	"time"
)

// A clock is a timeout that can be paused.
type clock struct {
	timer    *time.Timer
	deadline time.Time
	cancel   context.CancelCauseFunc
}

// startClock returns a context that ends with ErrTimeout when time is up.
func startClock(ctx context.Context, timeout time.Duration) (context.Context, *clock) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() { cancel(ErrTimeout) })
	return ctx, &clock{timer: timer, deadline: time.Now().Add(timeout), cancel: cancel}
}

// pause stops the clock until resume is called. A nil clock never runs.
func (c *clock) pause() (resume func()) {
	if c == nil || !c.timer.Stop() {
		return func() {}
	}
	left := time.Until(c.deadline)
	return func() {
		c.deadline = time.Now().Add(left)
		c.timer.Reset(left)
	}
}

// shorten ends the context after d instead, and that is no timeout.
func (c *clock) shorten(d time.Duration) {
	c.timer.Stop()
	c.timer = time.AfterFunc(d, func() { c.cancel(nil) })
}

func (c *clock) stop() {
	c.timer.Stop()
	c.cancel(nil)
}
