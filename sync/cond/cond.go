// Package cond provides a condition variable whose waits can be cancelled or
// selected on.
//
// It is used as [sync.Cond] is, in a loop, except that the lock is an argument:
//
//	mu.Lock()
//	defer mu.Unlock()
//	for !condition() {
//		if err := c.Wait(ctx, &mu); err != nil {
//			return err
//		}
//	}
//
// A Signal or Broadcast happens before the return of every wait that it ends.
package cond

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

type waiter = waitq.Waiter[request]

type request struct {
	ctx       context.Context // nil for a ticket
	signalled bool            // it was woken by Signal rather than Broadcast
}

// A Cond is a place for goroutines to wait until told that something has changed.
// The zero value is ready for use. A Cond must not be copied after first use.
type Cond struct {
	// hasWaiters is set whenever the queue has waiters. A waiter sets it before it gives
	// up the caller's lock, so whoever changes the condition afterwards sees it.
	hasWaiters atomic.Bool

	mu    waitq.Mutex
	queue waitq.Queue[request]
}

// Wait unlocks l, which the caller must hold, and waits for [Cond.Signal],
// [Cond.Broadcast] or the end of ctx. It holds l again when it returns, with an
// error too, and ctx does not limit the wait for that.
//
// A wait that was woken returns nil even if ctx has since ended. An error, which is
// ctx.Err(), means that it used up no Signal. A context that has already ended
// fails without unlocking l.
func (c *Cond) Wait(ctx context.Context, l sync.Locker) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.lockToJoin()
	w := c.queue.PushBlocking(ctx, &c.mu, request{ctx: ctx}, locktrace.Event("cond.Wait", c, false))
	c.mu.Unlock()
	c.unlockOrLeave(l, w)

	if err := w.Park(ctx); err != nil {
		defer l.Lock()
		return c.settle(w, err)
	}
	l.Lock() // first, so that those woken together contend only for that
	return c.settle(w, nil)
}

// settle ends a blocking wait, and returns nil if it was woken, or else reason.
func (c *Cond) settle(w *waiter, reason error) error {
	c.mu.Lock()
	err := c.queue.Settle(w, reason)
	c.queue.Recycle(&c.mu, w)
	c.mu.Unlock()
	return err
}

// unlockOrLeave unlocks l. If that panics, w must not stay to swallow a Signal.
func (c *Cond) unlockOrLeave(l sync.Locker, w *waiter) {
	unlocked := false
	defer func() {
		if !unlocked {
			c.leave(w, true)
		}
	}()
	l.Unlock()
	unlocked = true
}

// Signal wakes the oldest waiter whose context has not ended, if there is one.
// The caller need not hold the lock.
func (c *Cond) Signal() {
	if c.hasWaiters.Load() {
		c.mu.Lock()
		c.signal()
		c.mu.Unlock()
	}
}

// Broadcast wakes every waiter. The caller need not hold the lock.
func (c *Cond) Broadcast() {
	if c.hasWaiters.Load() {
		c.mu.Lock()
		c.queue.GrantAll()
		c.hasWaiters.Store(false)
		c.mu.Unlock()
	}
}

// Stats describes a condition variable at one instant.
type Stats struct {
	Waiting int           // waits in progress
	Waits   int64         // waits that have ever begun, including those in progress
	Waited  time.Duration // their total time so far, not counting the time to regain the lock
}

// Stats returns the current figures.
func (c *Cond) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Stats(c.queue.Stats())
}

func (c *Cond) lockToJoin() {
	c.mu.Lock()
	if c.queue.Len() == 0 {
		c.hasWaiters.Store(true)
	}
}

// leave ends a wait whose outcome nobody reads. With passOn,
// a Signal that woke it goes to the next waiter.
func (c *Cond) leave(w *waiter, passOn bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.queue.Settle(w, context.Canceled) // nobody reads the reason
	if passOn && w.Value.signalled {
		c.signal()
	}
	c.queue.Recycle(&c.mu, w)
}

// signal needs the mutex.
func (c *Cond) signal() {
	for w := c.queue.Front(); w != nil; w = c.queue.Front() {
		if ctx := w.Value.ctx; ctx != nil && ctx.Err() != nil {
			_ = c.queue.Settle(w, ctx.Err()) // its context is waking it, and Wait returns this
			continue
		}
		w.Value.signalled = true
		c.queue.Grant(w)
		break
	}
	if c.queue.Len() == 0 {
		c.hasWaiters.Store(false)
	}
}
