package correlate

import (
	"math"
	"time"
)

// timers are the deadlines of one kind, numbered by row and branch. All have the
// same length, so the order of starting is that of expiry and no heap is needed.
type timers struct {
	length  time.Duration // zero if there are none of this kind
	running order
	due     []time.Duration // on the stage's clock
}

const (
	never   time.Duration = math.MaxInt64
	longest               = never / 2 // 146 years, which leaves room for sums
)

func newTimers(length time.Duration) timers {
	return timers{length: min(length, longest), running: newOrder()}
}

// extend makes room for the timers below n.
func (t *timers) extend(n int) {
	if t.length > 0 {
		t.running.extend(n)
		t.due = append(t.due, make([]time.Duration, n-len(t.due))...)
	}
}

// start leaves a running timer as it is.
func (t *timers) start(timer int, now time.Duration) {
	if t.length > 0 && !t.running.has(timer) {
		t.set(timer, now+t.length)
	}
}

func (t *timers) restart(timer int, now time.Duration) {
	if t.length > 0 {
		t.set(timer, now+t.length)
	}
}

func (t *timers) set(timer int, due time.Duration) {
	t.running.moveToBack(timer)
	t.due[timer] = due
}

func (t *timers) stop(timer int) {
	if t.length > 0 {
		t.running.remove(timer)
	}
}

// next returns the earliest timer and when it is due, which may be never.
func (t *timers) next() (int, time.Duration) {
	if timer := t.running.front(); timer != none {
		return timer, t.due[timer]
	}
	return none, never
}
