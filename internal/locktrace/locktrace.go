// Package locktrace records the holds and waits of the in-process primitives,
// for sync/inspect to report.
//
// A primitive describes a call with a [Claim], and gets an [Entry] from [Begin].
// The waiter queue moves that entry from waiting to held. The primitive itself
// reports only what the queue never sees: an acquisition that did not wait, with
// [Entry.Hold], and every release, with [Release].
//
// While [On], a primitive skips its lock-free paths and records under its own
// mutex, so the records follow the order of the events. The recorder's mutex is
// always the last to be taken.
package locktrace

import (
	"math"
	"sync/atomic"
)

var active atomic.Pointer[Recorder]

// On reports whether anything is being recorded.
func On() bool { return active.Load() != nil }

// Whole is the size of a lock, and the units that an exclusive hold takes of it.
// A reader takes 1.
const Whole = math.MaxInt64

// A Pool is something with units to hold: a lock, a semaphore or one of its keys.
type Pool struct {
	ID   any          // a pointer; nil if the claim waits for an event instead
	Size func() int64 // must take no lock; nil stands for Whole
}

// A Claim is what one call asks of a primitive.
type Claim struct {
	Call      string // such as "rwlock.RLock"
	Primitive any    // a pointer
	Key       any

	Pool   Pool
	Parent Pool // a larger pool that the units also count against, if any
	Units  int64

	Ticket       bool // a select form, whose goroutine is free to do other things
	NoHold       bool // it is over when granted, as a wait at a barrier is
	Strict       bool // while it is the first to wait for Pool, later claims cannot pass it
	BehindStrict bool // it queues behind every strict claim, even one that came later
	MultiPool    bool // its call takes several pools, and may hold some while it waits for the rest
}

// Begin returns an entry for a claim of the calling goroutine, or nil unless On.
// A ticket's entry must be ended even if it never waits or holds.
func Begin(c Claim) *Entry {
	if r := active.Load(); r != nil {
		return r.begin(c)
	}
	return nil
}

// Event is Begin for a wait that no holder is known to end, as at a barrier.
func Event(call string, primitive any, ticket bool) *Entry {
	if !On() {
		return nil
	}
	return Begin(Claim{Call: call, Primitive: primitive, Ticket: ticket, NoHold: true})
}

// Release records that units have gone back to a pool, which leaves inUse held.
//
// A release does not say which hold it ends. Up to fromCaller units are taken from
// the calling goroutine's holds. Any more were handed over by another goroutine, or
// taken before recording began, so other holds end only as far as they exceed inUse.
//
// A primitive that does know the hold, such as a ticket's, calls [Entry.End] first
// and passes 0 for fromCaller.
func Release(pool any, fromCaller, inUse int64) {
	if r := active.Load(); r != nil {
		r.release(pool, fromCaller, inUse)
	}
}

// ReleaseAll records that nothing of a pool is held any more.
func ReleaseAll(pool any) { Release(pool, 0, 0) }
