package rwcore

// The methods in this file need the mutex.

// serve grants the lock to whoever is next, or wakes them to come and take it. It
// does no harm at any time. self, if not nil, is the caller's own waiter, which is
// awake already. It reports whether it handed the lock to a blocking call.
func (c *Core) serve(p Policy, self *waiter) (handedOff bool) {
	for {
		s := c.state.Load()
		m, next, ok := p.nextInQueue(s)
		if !ok {
			return handedOff
		}
		w := c.queues[m].Front()
		// Passes would let newcomers go before the readers that wait for this writer.
		mayBePassed := w != self && (p != Fair || s&readersWait == 0)
		if mayBePassed && c.wakeWithPasses(w) {
			return handedOff
		}
		if c.enter(m, s, next) {
			handedOff = w.IsBlocking()
			c.grant(m, w)
		}
	}
}

// grant tells w that it holds the lock, as the state already says.
func (c *Core) grant(m Mode, w *waiter) {
	c.revokePasses(w)
	c.queues[m].Grant(w)
	c.clearWaitBitIfEmpty(m)
	if w.Value.onGrant != nil {
		w.Value.onGrant()
	}
}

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
	c.revokePasses(w)
	// With the first writer's passes gone and its bit still set, no other
	// writer can enter before the readers that it held back.
	if p == Fair && w == c.queues[Write].Front() && c.state.Load()&writing == 0 {
		c.admitReaders(0)
	}
	c.queues[m].Remove(w)
	c.clearWaitBitIfEmpty(m)
	c.serve(p, nil)
}

func (c *Core) clearWaitBitIfEmpty(m Mode) {
	if c.queues[m].Len() == 0 {
		c.state.And(^m.waitBit())
	}
}
