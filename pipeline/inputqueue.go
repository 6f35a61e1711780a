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

	stops  []<-chan struct{} // of every Until before, after or in a branch beside the stage
	shares []*sharedStream   // upstream, which an Until on any of their readers stops
}

func newInputQueue[A any](st *stage, in *queue[A], streams []Stream[A]) InputQueue[A] {
	q := InputQueue[A]{queue: in, capacity: unlimited}
	for _, s := range streams {
		q.capacity = min(q.capacity, s.node.queueSize())
	}
	if st.audit != nil {
		return q // the body of a LoopOn owes a result for each item, stop or no stop
	}
	q.stops = union(st.stops, st.node.stopsUpstream)
	for b := st.binding; b != nil && st.node.within != nil; b = b.outer {
		q.stops = union(q.stops, b.port.stops) // an Until in one branch stops what feeds them all
	}
	if len(st.shares) > 0 {
		for _, n := range graphOf(st.node).nodes {
			if sh := st.shareOf(n); sh != nil {
				q.shares = append(q.shares, sh)
			}
		}
	}
	return q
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

// Filled reports whether the queue became full with the item that was last given
// to Item. If so, the streams may have been blocked from that item's arrival until
// the time that is returned, so a gap between their items is not their own silence.
func (q *InputQueue[A]) Filled() (until time.Time, filled bool) {
	return q.takenAt, q.given == q.capacity
}

// Stopped reports whether an [Until] has told a source upstream to stop. From then
// on, an item that does not come may only be unread, and the end of the input may
// not be that of the data. Once true, it stays so. It is never true in the
// body of a [LoopOn], where a stop concerns only the queue.
func (q *InputQueue[A]) Stopped() bool {
	for _, sh := range q.shares {
		sh.mu.Lock()
		stops := sh.stops
		sh.mu.Unlock()
		if anyClosed(stops) {
			return true
		}
	}
	return anyClosed(q.stops)
}
