package rwcore

import (
	"context"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// The next four methods are the uncontended paths, and small enough to inline.

// LockIdle takes the write lock if nobody holds or wants it. False means "call Wait".
func (c *Core) LockIdle() bool { return !locktrace.On() && c.enterWrite(0, writing) }

// UnlockIdle ends a write if nobody waits. False means "call Release".
func (c *Core) UnlockIdle() bool { return !locktrace.On() && c.state.CompareAndSwap(writing, 0) }

// RLockIdle takes a read lock if no writer holds or wants it. False means "call Wait".
func (c *Core) RLockIdle() bool {
	s := c.state.Load()
	return s&(writing|writersWait) == 0 && !locktrace.On() && c.enterRead(s, s+oneReader)
}

// ExitRead ends a read while nothing is traced. If there is more to do, the caller
// must pass the state to AfterLastReader.
func (c *Core) ExitRead() (state int64, more bool) {
	s := c.exitRead()
	return s, s != 0 && s < oneReader
}

// Trace completes a claim on c, and begins its entry.
func (c *Core) Trace(p Policy, m Mode, claim locktrace.Claim) *locktrace.Entry {
	claim.Pool.ID = c
	if m == Write {
		claim.Units, claim.Strict = locktrace.Whole, p != ReaderFirst
	} else {
		claim.Units, claim.Yields = 1, p == WriterFirst
	}
	return locktrace.Begin(claim)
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
func (c *Core) Wait(ctx context.Context, p Policy, m Mode, trace *locktrace.Entry) (err error) {
	if trace == nil && c.try(p, m) {
		return nil
	}
	c.mu.Lock()
	if !c.mustQueue(p, m) {
		trace.Hold()
		c.mu.Unlock()
		return nil
	}
	w := c.queues[m].PushBlocking(ctx, &c.mu, request{}, trace)
	for err == nil && !w.Granted() {
		c.mu.Unlock()
		err = w.Park(ctx)
		c.mu.Lock()
		switch {
		case w.Granted():
		case err != nil:
			c.leave(p, m, w)
		default:
			c.endPasses(w)
			c.serve(p, w)
			w.ResetWake()
		}
	}
	held := w.Granted()
	c.queues[m].Recycle(&c.mu, w)
	c.mu.Unlock()
	if held && err != nil {
		c.undo(p, m, trace)
	}
	return err
}

// Release ends a hold that Wait or Try took. It panics if there is none.
func (c *Core) Release(p Policy, m Mode) { c.release(p, m, 1) }

// undo ends the hold of one particular request.
func (c *Core) undo(p Policy, m Mode, trace *locktrace.Entry) {
	trace.End()
	c.release(p, m, 0)
}

// release passes own on to [locktrace.Release].
func (c *Core) release(p Policy, m Mode, own int64) {
	var s int64
	switch {
	case m == Write:
		// Until the unlock nobody else can be recorded, so this needs no mutex.
		if locktrace.On() && c.Held(Write) {
			locktrace.ReleaseAll(c)
		}
		c.unlock(p)
		return
	case locktrace.On():
		c.mu.Lock()
		if s = c.exitRead(); s >= 0 {
			locktrace.Release(c, own, s/oneReader)
		}
		c.mu.Unlock()
	default:
		s = c.exitRead()
	}
	if s < oneReader {
		c.AfterLastReader(p, s)
	}
}

// Holders returns how many readers hold the lock, and whether a writer does.
func (c *Core) Holders() (readers int, writer bool) {
	s := c.state.Load()
	return int(s / oneReader), s&writing != 0
}

// Held reports whether anybody holds the lock in that mode.
func (c *Core) Held(m Mode) bool {
	readers, writer := c.Holders()
	return m == Write && writer || m == Read && readers > 0
}

// Stats returns the figures of both queues.
func (c *Core) Stats() waitq.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queues[Read].Stats().Plus(c.queues[Write].Stats())
}

// TakeStats returns the figures of a lock that nobody is using, and resets them.
func (c *Core) TakeStats() waitq.Stats {
	return c.queues[Read].TakeStats().Plus(c.queues[Write].TakeStats())
}
