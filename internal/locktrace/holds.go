package locktrace

import "container/list"

// holds is the recorded holds on one pool. A release names no hold, so these
// are indexed for choosing the one that it most likely means.
type holds struct {
	units       int64                 // of all the holds
	tickets     list.List             // oldest first; a ticket normally ends its own entry
	calls       list.List             // the other entries, oldest first
	byGoroutine map[uint64]*list.List // the same, newest first
}

func (r *Recorder) release(pool any, fromCaller, inUse int64) {
	var goroutine uint64
	if fromCaller > 0 && inUse > 0 { // or else it does not matter whose release this is
		goroutine = goroutineID()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.pools[pool]
	if h == nil {
		return
	}
	if mine := h.byGoroutine[goroutine]; mine != nil {
		h.end(mine, fromCaller)
	}
	if n := h.units - inUse; n > 0 && h.calls.Len() > 0 {
		if e := h.likeliestHandOff(n); e != nil {
			if goroutine != 0 && goroutine != e.record.Goroutine {
				r.handedOff[*e.record.Stack] = true
			}
			e.end()
		}
	}
	h.end(&h.calls, h.units-inUse)
	h.end(&h.tickets, h.units-inUse)
}

// The methods below need the recorder's mutex.

// likeliestHandOff returns the hold of n units that the calling goroutine was most
// likely handed, or nil: the oldest of the goroutine that started it, or else of all.
// Always taking the oldest would end the record of a leak at the next hand-off.
func (h *holds) likeliestHandOff(n int64) *Entry {
	if len(h.byGoroutine) > 1 {
		if parents := h.byGoroutine[parentID()]; parents != nil {
			if e := findHold(parents.Back(), (*list.Element).Prev, n); e != nil {
				return e
			}
		}
	}
	return findHold(h.calls.Front(), (*list.Element).Next, n)
}

// findHold returns the first hold of just n units from at onwards, or nil.
func findHold(at *list.Element, next func(*list.Element) *list.Element, n int64) *Entry {
	const lookAhead = 64 // keeps a release quick among very many holds
	for i := 0; n > 0 && at != nil && i < lookAhead; at, i = next(at), i+1 {
		if e := at.Value.(*Entry); e.record.Units == n {
			return e
		}
	}
	return nil
}

// end ends n units of the holds in l: the first hold of just that size, or else
// as many as it takes from the front.
func (h *holds) end(l *list.List, n int64) {
	if e := findHold(l.Front(), (*list.Element).Next, n); e != nil {
		e.end()
		return
	}
	for n > 0 && l.Len() > 0 {
		e := l.Front().Value.(*Entry)
		if e.record.Units > n {
			e.record.Units -= n
			h.units -= n
			return
		}
		n -= e.record.Units
		e.end()
	}
}

func (r *Recorder) addHold(e *Entry) {
	h := r.pools[e.record.Pool.ID]
	if h == nil {
		h = &holds{byGoroutine: map[uint64]*list.List{}}
		r.pools[e.record.Pool.ID] = h
	}
	h.units += e.record.Units
	if e.record.Ticket {
		e.inPool = h.tickets.PushBack(e)
		return
	}
	own := h.byGoroutine[e.record.Goroutine]
	if own == nil {
		own = list.New()
		h.byGoroutine[e.record.Goroutine] = own
	}
	e.inPool, e.inOwn = h.calls.PushBack(e), own.PushFront(e)
}

func (r *Recorder) removeHold(e *Entry) {
	h := r.pools[e.record.Pool.ID]
	h.units -= e.record.Units
	if e.record.Ticket {
		h.tickets.Remove(e.inPool)
	} else {
		h.calls.Remove(e.inPool)
		own := h.byGoroutine[e.record.Goroutine]
		if own.Remove(e.inOwn); own.Len() == 0 {
			delete(h.byGoroutine, e.record.Goroutine)
		}
	}
	if h.units == 0 {
		delete(r.pools, e.record.Pool.ID)
	}
}
