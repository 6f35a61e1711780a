package correlate

import (
	"math"
	"time"
)

// A clockTime is a time on the stage's clock, in nanoseconds. Stamps can span more
// than an int64 does, so these wrap around and only their differences count.
type clockTime int64

func (r clockTime) add(d time.Duration) clockTime { return r + clockTime(d) }

func (r clockTime) before(other clockTime) bool { return r-other < 0 }

// maxLimit caps Within, Gap, Lateness and Idle. At 73 years, it leaves room for sums.
const maxLimit time.Duration = math.MaxInt64 / 4

// timers are the deadlines of one kind, numbered by row and branch. All have the
// same length, so the order of starting is that of expiry and no heap is needed.
type timers struct {
	length  time.Duration // zero if there are none of this kind
	running indexList
	due     []clockTime

	// On arrival time, a backlog leaves the stage's clock behind the system's.
	lag  time.Duration   // by how much, for the next timer to start
	lags []time.Duration // and for each running one; nil until there has been any
}

func newTimers(length time.Duration) timers {
	return timers{length: min(length, maxLimit), running: newIndexList()}
}

// extend makes room for the timers below n.
func (t *timers) extend(n int) {
	if t.length > 0 {
		t.running.extend(n)
		t.due = append(t.due, make([]clockTime, n-len(t.due))...)
	}
}

// first returns the timer that is due first, or none.
func (t *timers) first() int {
	if t.length == 0 {
		return none
	}
	return t.running.front()
}

func (t *timers) isRunning(timer int) bool { return t.length > 0 && t.running.has(timer) }

// start leaves a running timer as it is.
func (t *timers) start(timer int, now clockTime) {
	if !t.isRunning(timer) {
		t.restart(timer, now)
	}
}

func (t *timers) restart(timer int, now clockTime) {
	if t.length > 0 {
		t.set(timer, now.add(t.length), t.lag)
	}
}

func (t *timers) set(timer int, due clockTime, lag time.Duration) {
	t.running.moveToBack(timer)
	t.due[timer] = due
	if lag > 0 && timer >= len(t.lags) {
		t.lags = append(t.lags, make([]time.Duration, len(t.due)-len(t.lags))...)
	}
	if timer < len(t.lags) {
		t.lags[timer] = lag
	}
}

func (t *timers) lagOf(timer int) time.Duration {
	if timer < len(t.lags) {
		return t.lags[timer]
	}
	return 0
}

// began returns when, on arrival time, the event that started a timer was handed over.
func (t *timers) began(timer int) instant { return instant(t.due[timer]) - t.length + t.lagOf(timer) }

func (t *timers) stop(timer int) {
	if t.length > 0 {
		t.running.remove(timer)
	}
}
