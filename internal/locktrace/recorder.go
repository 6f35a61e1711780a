package locktrace

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
)

// A Profile is a runtime/pprof profile. Naming that type would link the profiler
// into every program that uses a primitive.
type Profile interface {
	Add(value any)
	Remove(value any)
}

// A Recorder keeps the entries of one period of recording.
type Recorder struct {
	holdProfile, waitProfile Profile

	mu        sync.Mutex
	stopped   bool
	sequence  uint64
	entries   map[*Entry]struct{} // all that wait, hold or are in a profile
	pools     map[any]*holds      // by ID, while something is held
	handedOff map[Stack]bool      // of the holds that another goroutine has released
}

// Start begins to record. The previous recorder must have been stopped.
func Start(holdProfile, waitProfile Profile) *Recorder {
	r := &Recorder{
		holdProfile: holdProfile, waitProfile: waitProfile,
		entries: map[*Entry]struct{}{}, pools: map[any]*holds{}, handedOff: map[Stack]bool{},
	}
	active.Store(r)
	return r
}

// Stop ends the recording and forgets it.
func (r *Recorder) Stop() {
	active.Store(nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	for e := range r.entries {
		e.end()
	}
	r.stopped, r.entries, r.pools = true, nil, nil
}

// Sequence returns a number above which all later records are numbered.
func (r *Recorder) Sequence() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sequence
}

// Records returns the holds and waits of one instant, oldest first.
func (r *Recorder) Records() []Record {
	r.mu.Lock()
	records := make([]Record, 0, len(r.entries))
	for e := range r.entries {
		if e.record.State != Begun {
			e.record.HandedOffBefore = r.handedOff[*e.record.Stack]
			records = append(records, e.record)
		}
	}
	r.mu.Unlock()
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return records
}

func (r *Recorder) begin(c Claim) *Entry {
	e := &Entry{recorder: r, record: Record{Claim: c, Goroutine: goroutineID(), Stack: new(Stack)}}
	runtime.Callers(3, e.record.Stack[:]) // without Callers, this method and Begin
	if c.Ticket {
		// A profile can only take the current stack, and a ticket's goroutine is
		// not there when it is granted.
		e.update(func(e *Entry) {
			r.entries[e] = struct{}{}
			r.waitProfile.Add(e)
			if !c.NoHold {
				r.holdProfile.Add(e)
			}
		})
	}
	return e
}
