package waitq

import "time"

// Stats is the figures that every primitive reports about its queues.
type Stats struct {
	Waiting int
	Waits   int64
	Waited  time.Duration
}

// Plus returns the figures of two queues together.
func (s Stats) Plus(other Stats) Stats {
	return Stats{s.Waiting + other.Waiting, s.Waits + other.Waits, s.Waited + other.Waited}
}

// Stats returns the queue's figures. Waits in progress count as far as they have
// got, so that a hang shows.
func (q *Queue[T]) Stats() Stats {
	s := Stats{Waiting: q.len, Waits: q.waits, Waited: q.waited}
	if q.len > 0 {
		s.Waited += max(time.Duration(q.len)*Now()-q.arrivals, 0)
	}
	return s
}

// TakeStats returns the figures of an empty queue, and resets them.
func (q *Queue[T]) TakeStats() Stats {
	s := q.Stats()
	q.waits, q.waited = 0, 0
	return s
}

var epoch = time.Now()

// Now returns the time since the program started. It reads only the monotonic clock,
// at half the cost of time.Now. A synctest bubble has a clock of its own, so a
// difference of two readings can be negative.
func Now() time.Duration { return time.Since(epoch) }
