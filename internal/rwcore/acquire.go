package rwcore

import (
	"context"

	"github.com/braid/braid/internal/locktrace"
)

// LockFast takes the write lock if nobody holds or wants it. If it returns false,
// call Wait. Like the other Fast methods, it is small enough to inline.
func (c *Core) LockFast() bool { return !locktrace.On() && c.enterWrite(0, writing) }

// RLockFast takes a read lock if no writer holds or wants it. If it returns false,
// call Wait.
func (c *Core) RLockFast() bool {
	s := c.state.Load()
	return s&(writing|writersWait) == 0 && !locktrace.On() && c.enterRead(s, s+oneReader)
}

// Try takes the lock if Wait would not wait, and reports whether it did.
func (c *Core) Try(p Policy, m Mode, trace *locktrace.Entry) bool {
	if trace == nil {
		return c.try(p, m)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.try(p, m)
	if held {
		trace.Hold()
	}
	return held
}

// Wait takes the lock, or returns ctx.Err() and holds nothing.
func (c *Core) Wait(ctx context.Context, p Policy, m Mode, trace *locktrace.Entry) error {
	if trace == nil && c.try(p, m) {
		return nil
	}
	w := c.join(ctx, p, m, trace)
	if w == nil {
		return nil
	}
	for {
		err := w.Park(ctx)
		granted := c.resume(p, m, w, err != nil)
		if granted && err != nil {
			c.releaseEntry(p, m, trace)
		}
		if granted || err != nil {
			return err
		}
	}
}

// join queues a blocking call, or takes the lock after all and returns nil.
func (c *Core) join(ctx context.Context, p Policy, m Mode, trace *locktrace.Entry) (w *waiter) {
	c.mu.Lock()
	if c.takeOrSetWaitBit(p, m) {
		trace.Hold()
	} else {
		w = c.queues[m].PushBlocking(ctx, &c.mu, waiterState{}, trace)
	}
	c.mu.Unlock()
	return w
}

// resume is what a blocking call does each time that Park returns. Unless it was
// granted the lock or is cancelled, w is still queued and must park again.
func (c *Core) resume(p Policy, m Mode, w *waiter, cancelled bool) (granted bool) {
	c.mu.Lock()
	switch {
	case w.Granted():
	case cancelled:
		c.leave(p, m, w)
	default:
		c.revokePasses(w)
		c.serve(p, w)
		w.ResetWake()
	}
	if granted = w.Granted(); granted || cancelled {
		c.queues[m].Recycle(&c.mu, w)
	}
	c.mu.Unlock()
	return granted
}

// takeOrSetWaitBit reports whether it took the lock. If not, the caller must join
// the mode's queue before it unlocks the mutex.
func (c *Core) takeOrSetWaitBit(p Policy, m Mode) (taken bool) {
	for !c.try(p, m) {
		// Passes for going before a waking reader must not serve to go before this
		// writer. That reader still resumes, and serves the queues.
		if m == Write && c.waking != nil && c.queues[Write].Len() == 0 {
			c.revokePasses(c.waking)
		}
		s := c.state.Load()
		// The next batch of passes normally comes from a release, but overlapping
		// readers can use one up with no release in between.
		if p == Fair && m == Read && s&(writing|readersWait) == 0 && c.wakeWithPasses(c.waking) {
			continue
		}
		// The bit goes onto the very state that refused us, so that whoever
		// changes that state sees it.
		if _, ok := p.admit(s, m); !ok && (s&m.waitBit() != 0 || c.state.CompareAndSwap(s, s|m.waitBit())) {
			return false
		}
	}
	return true
}

// try enters as a newcomer, if that takes no waiting.
func (c *Core) try(p Policy, m Mode) bool {
	for {
		s := c.state.Load()
		next, ok := p.admit(s, m)
		if !ok {
			return false
		}
		if c.enter(m, s, next) {
			return true
		}
	}
}

// enter is a compare-and-swap of the state that takes the lock in mode m.
func (c *Core) enter(m Mode, old, next int64) bool {
	if m == Write {
		return c.enterWrite(old, next)
	}
	return c.enterRead(old, next)
}

func (c *Core) enterWrite(old, next int64) bool {
	if !c.state.CompareAndSwap(old, next) {
		return false
	}
	c.orderAfterReaders()
	return true
}
