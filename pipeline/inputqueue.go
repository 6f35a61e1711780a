package pipeline

import (
	"iter"
	"slices"
	"time"
)

// An InputQueue shows a [Holder] the items that wait for it. Use it only within
// the Holder's methods.
type InputQueue[A any] struct {
	queue    *queue[A]
	capacity int // the least of any writer

	taken   []A       // by the driver's latest take
	given   int       // how many of those have gone to Item
	takenAt time.Time // if they filled the queue
}

func (q *InputQueue[A]) took(items []A) {
	if q.taken, q.given = items, 0; len(items) >= q.capacity {
		q.takenAt = time.Now()
	}
}

// Waiting yields the items that have been handed over and not yet given to Item,
// in the order in which they will be.
func (q *InputQueue[A]) Waiting() iter.Seq[A] {
	return func(yield func(A) bool) {
		for _, item := range q.taken[q.given:] {
			if !yield(item) {
				return
			}
		}
		q.queue.mu.Lock()
		later := q.queue.waiting.items // until the next take, writers only append
		q.queue.mu.Unlock()
		slices.Values(later)(yield)
	}
}

// Filled reports whether the item that was last given to Item filled the queue.
// If so, the streams may have had to wait from when they handed it over until
// the time that is returned.
func (q *InputQueue[A]) Filled() (until time.Time, filled bool) {
	return q.takenAt, q.given == q.capacity
}
