package correlate

import "time"

// An instant is a time on the system's clock, as the time since origin.
type instant = time.Duration

var origin = time.Now()

// countedWait is how much of each wait of the sources counts towards deadlines. A
// stage that keeps up with a fast source makes it wait often, but never as long.
const countedWait = time.Millisecond

// An arrivalClock turns the instants at which the sources handed their events over
// into clock times, so the wait in the stage's queue makes no event late. While that
// queue is full, events wait in the sources instead, where nobody notes when they
// came, and so the clock pauses.
type arrivalClock struct {
	from, to instant       // the latest pause
	lost     time.Duration // the total of the earlier pauses
}

func newArrivalClock(start instant) arrivalClock { return arrivalClock{from: start, to: start} }

// read returns what the clock showed at an instant. It keeps only the latest pause
// apart, so the instant must be after all the earlier ones.
func (c *arrivalClock) read(at instant) clockTime {
	paused := min(max(at, c.from), c.to) - c.from
	return clockTime(at - c.lost - paused)
}

// pause says that a source waited for room between two instants.
func (c *arrivalClock) pause(from, to instant) {
	if from = max(from, c.to) + countedWait; from < to {
		c.lost += c.to - c.from
		c.from, c.to = from, to
	}
}

// when returns the instant by which the clock shows r, unless it pauses again.
func (c *arrivalClock) when(r clockTime) instant { return instant(r) + c.lost + c.to - c.from }
