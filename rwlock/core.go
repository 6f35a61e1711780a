package rwlock

import (
	"context"
	"sync/atomic"

	"github.com/braid/braid/internal/waitq"
)

type waiter = waitq.Waiter[request]

type request struct {
	nudged bool // it has been passed once, and will be handed the lock next time
}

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
		if m == write && c.enterWrite(s, next) || m == read && c.enterRead(s, next) {
			return true
		}
	}
}

func (c *core) enterWrite(old, next int64) bool {
	if !c.state.CompareAndSwap(old, next) {
		return false
	}
	c.orderAfterReaders()
	return true
}

// join takes the lock, and returns nil, or takes a place in the queue.
func (c *core) join(p policy, m mode, sleeper bool) *waiter {
	if c.try(p, m) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		// The bit goes onto the very state that refused us, so that whoever
		// changes that state sees it.
		s := c.state.Load()
		if _, ok := p.admit(s, m); !ok && c.state.CompareAndSwap(s, s|m.waitBit()) {
			break
		}
		if c.try(p, m) {
			return nil
		}
	}
	if sleeper {
		return c.queues[m].PushSleeper(&c.mu, request{})
	}
	return c.queues[m].PushTicket(request{})
}

func (c *core) wait(ctx context.Context, p policy, m mode) error {
	w := c.join(p, m, true)
	if w == nil {
		return nil
	}
	var err error
	var held bool
	for !held && err == nil {
		w.Sleep(ctx)
		err = ctx.Err()
		c.mu.Lock()
		switch {
		case w.Granted():
		case err != nil:
			c.leave(p, m, w)
		default:
			w.Rearm()
			c.endPasses(w)
			c.serve(p)
			// A waiting reader has no bound to keep, and is nudged every time.
			w.Value.nudged = m == write
		}
		if held = w.Granted(); held || err != nil {
			c.queues[m].Retire(&c.mu, w)
		}
		c.mu.Unlock()
	}
	if held && err != nil {
		c.release(p, m)
	}
	return err
}

// withdraw takes a ticket out of its queue. It fails if the ticket was granted.
func (c *core) withdraw(p policy, m mode, w *waiter) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.Granted() {
		return false
	}
	c.leave(p, m, w)
	return true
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
		c.serve(p)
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
	c.serve(p)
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
	for q.Len() > 0 {
		q.Grant(q.Front())
	}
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
	c.serve(p)
}

// serve gives the lock to whoever is next, or nudges them. It does no harm at
// any time.
func (c *core) serve(p policy) {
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
		if c.nudge(w) {
			return
		}
		if m == write && c.enterWrite(s, next) || m == read && c.enterRead(s, next) {
			c.endPasses(w)
			c.queues[m].Grant(w)
			c.noteIfEmpty(m)
		}
	}
}

// nudge wakes w and issues passes, unless w cannot answer or has had its nudge.
func (c *core) nudge(w *waiter) bool {
	if w == nil || !w.IsSleeper() || w.Value.nudged {
		return false
	}
	w.Value.nudged = true
	c.waking = w
	c.state.Add(maxPasses * onePass)
	w.Nudge()
	return true
}

// endPasses cancels the passes left, if they were issued to pass w.
func (c *core) endPasses(w *waiter) {
	if c.waking == w {
		c.waking = nil
		c.state.And(^passes)
	}
}

func (c *core) noteIfEmpty(m mode) {
	if c.queues[m].Len() == 0 {
		c.state.And(^m.waitBit())
	}
}
