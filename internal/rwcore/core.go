// Package rwcore is the reader-writer lock behind packages rwlock and keyed.
//
// Who holds the lock is one atomic word (state.go), so a call that need not wait
// or wake anybody takes no mutex (acquire.go, release.go). Those that must wait
// join a queue under the mutex, and are served from it (serve.go). While the first
// of them is waking up, running goroutines may pass it (passes.go).
//
// While the mutex is free:
//
//   - a mode's wait bit is set exactly if its queue has waiters;
//   - there are passes only while Core.waking has been woken, and has yet to resume;
//   - if anybody waits, then the lock is held, or a woken waiter or a release is on
//     its way to serve the queues.
package rwcore

import (
	"sync/atomic"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// A Core is a lock. Its zero value is unlocked, and every call on it must pass the
// same policy.
type Core struct {
	state atomic.Int64

	mu     waitq.Mutex
	queues [2]waitq.Queue[waiterState] // by mode
	waking *waiter                     // the waiter that the passes let newcomers go before
	convoy convoyDetector
}

type waiter = waitq.Waiter[waiterState]

type waiterState struct {
	allowance        // only for a blocking call
	onGrant   func() // only for a ticket, and optional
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

// Trace describes a request for c to sync/inspect. The caller's claim names the
// call, and Trace adds what it asks of the lock.
func (c *Core) Trace(p Policy, m Mode, claim locktrace.Claim) *locktrace.Entry {
	claim.Pool.ID = c
	if m == Write {
		claim.Units, claim.Strict = locktrace.Whole, p != ReaderFirst
	} else {
		claim.Units, claim.BehindStrict = 1, p == WriterFirst
	}
	return locktrace.Begin(claim)
}
