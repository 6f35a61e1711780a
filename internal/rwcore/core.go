// Package rwcore is the reader-writer lock behind packages rwlock and keyed.
package rwcore

import (
	"sync/atomic"

	"github.com/braid/braid/internal/waitq"
)

type waiter = waitq.Waiter[request]

// A Core is a lock. Its zero value is unlocked, and every call on it must pass the
// same policy.
type Core struct {
	state atomic.Int64

	mu     waitq.Mutex
	queues [2]waitq.Queue[request] // by mode
	waking *waiter                 // the nudged waiter that the passes belong to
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

// mustQueue takes the lock or else sets the mode's wait bit, and reports which.
// It needs the mutex.
func (c *Core) mustQueue(p Policy, m Mode) bool {
	for !c.try(p, m) {
		s := c.state.Load()
		// A release issues the next batch of passes, but readers can use one up
		// between releases.
		if p == Fair && m == Read && s&(writing|readersWait) == 0 && c.nudge(c.waking) {
			continue
		}
		// The bit goes onto the very state that refused us, so that whoever
		// changes that state sees it.
		if _, ok := p.admit(s, m); !ok && (s&m.waitBit() != 0 || c.state.CompareAndSwap(s, s|m.waitBit())) {
			return true
		}
	}
	return false
}

// AfterLastReader follows a read that left the state s, with no readers in it.
func (c *Core) AfterLastReader(p Policy, s int64) {
	if s < 0 {
		c.state.Add(oneReader)
		panic("rwlock: RUnlock of a lock not held for reading")
	}
	if s&writersWait != 0 && s&passes == 0 {
		c.mu.Lock()
		c.serve(p, nil)
		c.mu.Unlock()
	}
}

func (c *Core) unlock(p Policy) {
	for {
		s := c.state.Load()
		if s&writing == 0 {
			panic("rwlock: Unlock of a lock not held for writing")
		}
		readersNext := s&readersWait != 0 && p != WriterFirst
		if readersNext || s&(writersWait|readersWait) != 0 && s&passes == 0 {
			break
		}
		if c.state.CompareAndSwap(s, s-writing) {
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p == WriterFirst {
		c.state.Add(-writing)
	} else {
		c.admitReaders(-writing)
		c.nudge(c.queues[Write].Front())
	}
	c.serve(p, nil)
}

// The methods below need the mutex.

// admitReaders lets in every waiting reader, and adds delta to the state in the
// same step. No writer may hold, or be able to take, the lock after that step.
func (c *Core) admitReaders(delta int64) {
	q := &c.queues[Read]
	if q.Len() > 0 {
		delta += int64(q.Len())*oneReader - readersWait
	}
	c.state.Add(delta)
	q.GrantAll()
}

// leave takes w, which was not granted, out of its queue.
func (c *Core) leave(p Policy, m Mode, w *waiter) {
	c.endPasses(w)
	// With the first writer's passes gone and its bit still set, no other
	// writer can enter before the readers that it held back.
	if p == Fair && w == c.queues[Write].Front() && c.state.Load()&writing == 0 {
		c.admitReaders(0)
	}
	c.queues[m].Remove(w)
	c.noteIfEmpty(m)
	c.serve(p, nil)
}

// serve gives the lock to whoever is next, or nudges them. It does no harm at
// any time. awake, if not nil, is the caller's own waiter.
func (c *Core) serve(p Policy, awake *waiter) {
	for {
		s := c.state.Load()
		m, next := Write, s+writing
		switch {
		case s&(writing|passes) != 0:
			return
		case s&writersWait != 0:
			if !free(s) {
				return
			}
		case s&readersWait != 0 && p == WriterFirst:
			m, next = Read, s+oneReader
		default:
			return
		}
		w := c.queues[m].Front()
		// Passes would let newcomers by the readers that wait for this writer.
		if w != awake && (p != Fair || s&readersWait == 0) && c.nudge(w) {
			return
		}
		if c.enter(m, s, next) {
			c.endPasses(w)
			c.queues[m].Grant(w)
			c.noteIfEmpty(m)
			if w.Value.onGrant != nil {
				w.Value.onGrant()
			}
		}
	}
}

func (c *Core) noteIfEmpty(m Mode) {
	if c.queues[m].Len() == 0 {
		c.state.And(^m.waitBit())
	}
}
