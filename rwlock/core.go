package rwlock

import (
	"context"
	"sync/atomic"

	"github.com/braid/braid/internal/waitq"
)

type waiter = waitq.Waiter[request]

// core is the lock, whatever its policy.
type core struct {
	state atomic.Int64

	mu     waitq.Mutex
	queues [2]waitq.Queue[request] // by mode
	waking *waiter                 // the nudged waiter that the passes belong to
}

// try enters as a newcomer, if that takes no waiting.
func (c *core) try(p policy, m mode) bool {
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

func (c *core) enter(m mode, old, next int64) bool {
	if m == write {
		return c.enterWrite(old, next)
	}
	return c.enterRead(old, next)
}

func (c *core) enterWrite(old, next int64) bool {
	if !c.state.CompareAndSwap(old, next) {
		return false
	}
	c.orderAfterReaders()
	return true
}

// mustQueue takes the lock or else sets the mode's wait bit, and reports which.
// It needs the mutex.
func (c *core) mustQueue(p policy, m mode) bool {
	for !c.try(p, m) {
		s := c.state.Load()
		// A release issues the next batch of passes, but readers can use one up
		// between releases.
		if p == fair && m == read && s&(writing|readersWait) == 0 && c.nudge(c.waking) {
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

func (c *core) wait(ctx context.Context, p policy, m mode) (err error) {
	if c.try(p, m) {
		return nil
	}
	c.mu.Lock()
	if !c.mustQueue(p, m) {
		c.mu.Unlock()
		return nil
	}
	w := c.queues[m].PushSleeper(ctx, &c.mu, request{})
	for err == nil && !w.Granted() {
		c.mu.Unlock()
		err = w.Sleep(ctx)
		c.mu.Lock()
		switch {
		case w.Granted():
		case err != nil:
			c.leave(p, m, w)
		default:
			c.endPasses(w)
			c.serve(p, w)
			w.Rearm()
		}
	}
	held := w.Granted()
	c.queues[m].Retire(&c.mu, w)
	c.mu.Unlock()
	if held && err != nil {
		c.release(p, m)
	}
	return err
}

// withdraw is done with a ticket's waiter. It fails if that was granted.
func (c *core) withdraw(p policy, m mode, w *waiter) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	waiting := !w.Granted()
	if waiting {
		c.leave(p, m, w)
	}
	c.queues[m].Retire(&c.mu, w)
	return waiting
}

func (c *core) release(p policy, m mode) {
	if m == write {
		c.unlock(p)
	} else if s := c.exitRead(); s < oneReader {
		c.afterLastReader(p, s)
	}
}

// afterLastReader follows a read that left the state s, with no readers in it.
func (c *core) afterLastReader(p policy, s int64) {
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

func (c *core) unlock(p policy) {
	for {
		s := c.state.Load()
		if s&writing == 0 {
			panic("rwlock: Unlock of a lock not held for writing")
		}
		readersNext := s&readersWait != 0 && p != writerFirst
		if readersNext || s&(writersWait|readersWait) != 0 && s&passes == 0 {
			break
		}
		if c.state.CompareAndSwap(s, s-writing) {
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p == writerFirst {
		c.state.Add(-writing)
	} else {
		c.admitReaders(-writing)
		c.nudge(c.queues[write].Front())
	}
	c.serve(p, nil)
}

// The methods below need the mutex.

// admitReaders lets in every waiting reader, and adds delta to the state in the
// same step. No writer may hold, or be able to take, the lock after that step.
func (c *core) admitReaders(delta int64) {
	q := &c.queues[read]
	if q.Len() > 0 {
		delta += int64(q.Len())*oneReader - readersWait
	}
	c.state.Add(delta)
	q.GrantAll(nil)
}

// leave takes w, which was not granted, out of its queue.
func (c *core) leave(p policy, m mode, w *waiter) {
	c.endPasses(w)
	// With the first writer's passes gone and its bit still set, no other
	// writer can enter before the readers that it held back.
	if p == fair && w == c.queues[write].Front() && c.state.Load()&writing == 0 {
		c.admitReaders(0)
	}
	c.queues[m].Remove(w)
	c.noteIfEmpty(m)
	c.serve(p, nil)
}

// serve gives the lock to whoever is next, or nudges them. It does no harm at
// any time. awake, if not nil, is the caller's own waiter.
func (c *core) serve(p policy, awake *waiter) {
	for {
		s := c.state.Load()
		m, next := write, s+writing
		switch {
		case s&(writing|passes) != 0:
			return
		case s&writersWait != 0:
			if !free(s) {
				return
			}
		case s&readersWait != 0 && p == writerFirst:
			m, next = read, s+oneReader
		default:
			return
		}
		w := c.queues[m].Front()
		// Passes would let newcomers by the readers that wait for this writer.
		if w != awake && (p != fair || s&readersWait == 0) && c.nudge(w) {
			return
		}
		if c.enter(m, s, next) {
			c.endPasses(w)
			c.queues[m].Grant(w)
			c.noteIfEmpty(m)
		}
	}
}

func (c *core) noteIfEmpty(m mode) {
	if c.queues[m].Len() == 0 {
		c.state.And(^m.waitBit())
	}
}
