package rwcore

import "github.com/braid/braid/internal/locktrace"

// UnlockFast ends a write if nobody waits. If it returns false, call Release.
func (c *Core) UnlockFast() bool { return !locktrace.On() && c.state.CompareAndSwap(writing, 0) }

// RUnlockFast ends a read, and must not be used while calls are traced. Unless it
// is done, pass the state to AfterLastReader.
func (c *Core) RUnlockFast() (state int64, done bool) {
	s := c.exitRead()
	return s, s == 0 || s >= oneReader
}

// Release ends a hold that Wait or Try took. It panics if there is none.
//
// If it reports a convoy, the caller should call runtime.Gosched, once it holds
// no mutex of its own. convoy.go says why.
func (c *Core) Release(p Policy, m Mode) (convoy bool) { return c.release(p, m, 1) }

// releaseEntry ends the hold of one particular request.
func (c *Core) releaseEntry(p Policy, m Mode, trace *locktrace.Entry) {
	trace.End()
	c.release(p, m, 0)
}

// release ends a hold. fromCaller is as for [locktrace.Release].
func (c *Core) release(p Policy, m Mode, fromCaller int64) (convoy bool) {
	if m == Write {
		// Until the unlock nobody else can be recorded, so this needs no mutex.
		if locktrace.On() && c.Held(Write) {
			locktrace.ReleaseAll(c)
		}
		return !c.tryUnlock(p) && c.unlockAndServe(p)
	}
	var s int64
	if locktrace.On() {
		c.mu.Lock()
		if s = c.exitRead(); s >= 0 {
			locktrace.Release(c, fromCaller, s/oneReader)
		}
		c.mu.Unlock()
	} else {
		s = c.exitRead()
	}
	return s < oneReader && c.AfterLastReader(p, s)
}

// AfterLastReader finishes the release of a read that left the state s, with no
// readers in it. Its result is that of Release.
func (c *Core) AfterLastReader(p Policy, s int64) (convoy bool) {
	if s < 0 {
		c.state.Add(oneReader)
		panic("rwlock: RUnlock of a lock not held for reading")
	}
	if s&writersWait == 0 || s&passes != 0 {
		return false // no writer waits, or one is waking up and will serve itself
	}
	c.mu.Lock()
	convoy = c.serve(p, nil) && c.convoy.noteHandOff()
	c.mu.Unlock()
	return convoy
}

// tryUnlock ends a write without the mutex, unless there are waiters to serve.
func (c *Core) tryUnlock(p Policy) bool {
	for {
		s := c.state.Load()
		if s&writing == 0 {
			panic("rwlock: Unlock of a lock not held for writing")
		}
		readersNext := s&readersWait != 0 && p != WriterFirst
		nobodyWaking := s&(writersWait|readersWait) != 0 && s&passes == 0
		if readersNext || nobodyWaking {
			return false
		}
		if c.state.CompareAndSwap(s, s-writing) {
			return true
		}
	}
}

// unlockAndServe ends a write, and lets in or wakes whoever is next.
func (c *Core) unlockAndServe(p Policy) (convoy bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p == WriterFirst {
		c.state.Add(-writing)
	} else {
		c.admitReaders(-writing)
		// The next writer can start to wake up while those readers do.
		c.wakeWithPasses(c.queues[Write].Front())
	}
	return c.serve(p, nil) && c.convoy.noteHandOff()
}
