package lease_test

import (
	"time"

	"github.com/braid/braid/internal/lease"
)

// A manualClock moves only when it is told to, and runs its timers in the
// goroutine that moves it. A timer's function may move it too.
type manualClock struct {
	elapsed time.Duration
	timers  []*manualTimer
}

type manualTimer struct {
	clock *manualClock
	due   time.Duration
	set   bool
	f     func()
}

func (c *manualClock) Now() time.Time { return time.Unix(1e9, 0).Add(c.elapsed) }

func (c *manualClock) AfterFunc(d time.Duration, f func()) lease.Timer {
	t := &manualTimer{clock: c, f: f}
	t.Reset(d)
	c.timers = append(c.timers, t)
	return t
}

func (t *manualTimer) Reset(d time.Duration) (wasSet bool) {
	wasSet, t.set, t.due = t.set, true, t.clock.elapsed+d
	return wasSet
}

func (t *manualTimer) Stop() (wasSet bool) {
	wasSet, t.set = t.set, false
	return wasSet
}

// pause lets time pass as it does for a stopped process: no timer fires.
func (c *manualClock) pause(d time.Duration) { c.elapsed += d }

// advance lets time pass, and fires the timers in order.
func (c *manualClock) advance(d time.Duration) {
	end := c.elapsed + d
	for t := c.next(); t != nil && t.due <= end; t = c.next() {
		c.elapsed, t.set = max(c.elapsed, t.due), false
		t.f()
	}
	c.elapsed = max(c.elapsed, end)
}

func (c *manualClock) next() (first *manualTimer) {
	for _, t := range c.timers {
		if t.set && (first == nil || t.due < first.due) {
			first = t
		}
	}
	return first
}
