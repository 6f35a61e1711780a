package locktrace

import (
	"container/list"
	"slices"
	"time"
)

// A State is how far a claim has got.
type State uint8

// The states of a claim, in order.
const (
	Begun State = iota
	Waiting
	Held
	Ended
)

// A Stack is the innermost calls of a goroutine, enough to get out of any primitive.
type Stack [16]uintptr

// Callers returns the calls as [runtime.Callers] gave them.
func (s *Stack) Callers() []uintptr {
	if end := slices.Index(s[:], 0); end >= 0 {
		return s[:end]
	}
	return s[:]
}

// A Record is what is known about a claim.
type Record struct {
	Claim
	Goroutine uint64
	Stack     *Stack

	State    State
	Since    time.Time // when it reached State
	Sequence uint64    // orders the records as Since would, with no ties

	StrictInParent  bool // no other claim on Parent can be granted before this one
	HandedOffBefore bool // a hold taken from this stack has been released by another goroutine
}

// An Entry is a claim's place in a [Recorder], whose mutex guards it. The nil
// entry is that of a claim made while nothing was recorded, and ignores every call.
type Entry struct {
	record        Record
	recorder      *Recorder
	inPool, inOwn *list.Element // in the lists of holds
}

// Wait records that the claim has joined a queue.
func (e *Entry) Wait() { e.update((*Entry).wait) }

// Grant records that the claim has its answer. Any goroutine may call it.
func (e *Entry) Grant() { e.update((*Entry).grant) }

// Resume records that the claim's own goroutine has woken.
func (e *Entry) Resume() { e.update((*Entry).resume) }

// Hold records that the claim was granted without waiting.
func (e *Entry) Hold() { e.update((*Entry).hold) }

// End forgets the claim. Further calls do nothing.
func (e *Entry) End() { e.update((*Entry).end) }

// MakeStrict sets [Claim.Strict].
func (e *Entry) MakeStrict() { e.update(makeStrict) }

// MakeStrictInParent sets [Record.StrictInParent].
func (e *Entry) MakeStrictInParent() { e.update(makeStrictInParent) }

func makeStrict(e *Entry)         { e.record.Strict = true }
func makeStrictInParent(e *Entry) { e.record.StrictInParent = true }

// update is small enough to inline, so a nil entry costs one comparison.
func (e *Entry) update(change func(*Entry)) {
	if e != nil {
		e.updateLocked(change)
	}
}

func (e *Entry) updateLocked(change func(*Entry)) {
	e.recorder.mu.Lock()
	defer e.recorder.mu.Unlock()
	if !e.recorder.stopped && e.record.State != Ended {
		change(e)
	}
}

// The methods below need the recorder's mutex.

func (e *Entry) enter(s State) {
	r := e.recorder
	r.sequence++
	e.record.State, e.record.Since, e.record.Sequence = s, time.Now(), r.sequence
	r.entries[e] = struct{}{}
}

func (e *Entry) wait() {
	e.enter(Waiting)
	e.profile(e.recorder.waitProfile)
}

func (e *Entry) grant() {
	if e.record.NoHold {
		e.end()
		return
	}
	e.recorder.waitProfile.Remove(e)
	e.enter(Held)
	e.recorder.addHold(e)
}

func (e *Entry) resume() { e.profile(e.recorder.holdProfile) }

func (e *Entry) hold() {
	e.grant()
	e.resume()
}

// profile adds a blocking call to p, with the current stack. Tickets are added
// by begin.
func (e *Entry) profile(p Profile) {
	if !e.record.Ticket {
		p.Add(e)
	}
}

func (e *Entry) end() {
	r := e.recorder
	if e.record.State == Held {
		r.removeHold(e)
	}
	e.record.State = Ended
	delete(r.entries, e)
	r.waitProfile.Remove(e)
	r.holdProfile.Remove(e)
}
