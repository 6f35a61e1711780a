package correlate

import "time"

// An instant is a reading of the system's clock, as the time since origin.
type instant = time.Duration

var origin = time.Now()

const (
	// fullQueue is how many events the pipeline queues before it makes a source wait.
	fullQueue = 128

	// patience is how much of each such wait counts. If none did, a source that
	// always outruns the stage would keep every deadline from passing.
	patience = time.Millisecond
)

// A clock is the time that deadlines are measured in. It follows the instants at
// which the sources handed their events over, so the wait in the stage's queue
// makes no event late. While that queue is full, events wait in the sources
// instead, where nobody notes when they came, and so the clock pauses.
type clock struct {
	now time.Duration // never goes back

	from, to instant       // the latest pause
	lost     time.Duration // in those before it
}

func newClock() clock {
	start := time.Since(origin)
	return clock{now: start, from: start, to: start}
}

// advance says that every event from before an instant has been taken.
func (c *clock) advance(at instant) {
	paused := min(max(at, c.from), c.to) - c.from
	c.now = max(c.now, at-c.lost-paused)
}

// pause says that the queue has been full from an instant until now.
func (c *clock) pause(filled instant) {
	if from, to := max(filled, c.to)+patience, time.Since(origin); from < to {
		c.lost += c.to - c.from
		c.from, c.to = from, to
	}
}

// when returns the time by which the clock shows t, unless it pauses again.
func (c *clock) when(t time.Duration) time.Time { return origin.Add(t + c.lost + c.to - c.from) }
