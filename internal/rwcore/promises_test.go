package rwcore

// observe holds one of the explorer's steps to the promises of package rwlock.
func (sc scenario) observe(before, now *world) {
	for i, c := range sc.callers {
		if now.callers[i].holds && !before.callers[i].holds {
			sc.observeEntry(before, now, c.mode, before.lock.waiters[i].place)
		}
	}
	for i, c := range sc.callers {
		was, is := before.lock.waiters[i], now.lock.waiters[i]
		now.require(!was.expired || is.issued <= was.issued, "passes were issued after the time for them")
		if is.place == 0 {
			now.callers[i].passed, now.callers[i].turns = 0, 0
		} else if was.place == 0 && c.mode == Read && sc.policy != WriterFirst && now.lock.state&writing != 0 {
			now.callers[i].turns = 1
		}
	}
	sc.checkState(now)
}

// observeEntry follows a caller's getting the lock, from that place in its queue or,
// if that is 0, as a newcomer.
func (sc scenario) observeEntry(before, now *world, m Mode, place int8) {
	for i, c := range sc.callers {
		other, waits := &now.callers[i], now.lock.waiters[i].place > 0 && before.lock.waiters[i].place > 0
		switch first := before.lock.waiters[i].place == 1; {
		case !waits:
		case c.mode == Read && m == Write && sc.policy != WriterFirst:
			other.turns++
			now.require(other.turns <= 1, "a reader waited for two writers")
		case c.mode == Read || !first:
		case m == Read && sc.policy == WriterFirst:
			now.require(false, "a reader entered while a writer waited")
		case place > 0:
			now.require(m == Read, "writers were served out of order")
		case m == Write || sc.policy == Fair:
			other.passed++
			now.require(!c.ticket, "a ticket was passed")
			now.require(int64(other.passed) <= maxPasses, "a writer was passed too often")
		}
	}
}

// checkState checks exclusion, and that the state agrees with the callers.
func (sc scenario) checkState(w *world) {
	var want int64
	var holders [2]int64
	waking := false
	for i, c := range sc.callers {
		waiter := w.lock.waiters[i]
		if w.callers[i].holds {
			holders[c.mode]++
		}
		if waiter.place > 0 {
			want |= c.mode.waitBit()
		}
		waking = waking || waiter.waking && waiter.woken
	}
	want += holders[Read]*oneReader + holders[Write]*writing
	w.require(holders[Write] == 0 || holders[Write]+holders[Read] == 1, "a writer shared the lock")
	w.require(w.lock.state&^passes == want, "the state disagrees with the holders and the queues")
	w.require(w.lock.state&passes == 0 || waking, "there are passes, and nobody is waking up to revoke them")
}

func (w *world) require(kept bool, fault string) {
	if !kept && w.fault == "" {
		w.fault = fault
	}
}
