package semaphore

import (
	"cmp"
	"container/heap"
	"math"

	"github.com/braid/braid/internal/waitq"
)

type waiter = waitq.Waiter[request]

type request struct {
	units     int64
	arrival   uint64
	overtaken int // times passed while at the head
	heapIndex int // in waitList.small, or -1
}

// A waitList orders the waiting requests, and finds the next to serve without
// scanning them.
type waitList struct {
	queue        waitq.Queue[request]
	head         *waiter // the oldest request for at most size units
	size         int64
	leastSkipped int64 // a lower bound on the requests before the head, all too large
	maxOvertakes int
	arrivals     uint64

	// small holds every request that is smaller than an older one, since no other
	// can fit while the head does not. It stays empty if all requests are equal.
	small   bySize
	largest int64 // the largest request since the queue was last empty
}

// enter records the request of w, which has just been pushed on the queue.
func (l *waitList) enter(w *waiter, units int64) {
	if l.queue.Len() == 1 {
		l.largest = 0
	}
	l.arrivals++
	w.Value = request{units: units, arrival: l.arrivals, heapIndex: -1}
	if l.head == nil {
		l.findHead(w)
	}
	if units < l.largest && l.maxOvertakes > 0 {
		heap.Push(&l.small, w)
	}
	l.largest = max(l.largest, units)
}

func (l *waitList) grant(w *waiter) {
	l.forget(w)
	l.queue.Grant(w)
}

func (l *waitList) remove(w *waiter) {
	l.forget(w)
	l.queue.Remove(w)
}

// forget drops the references to w, which is about to leave the queue.
func (l *waitList) forget(w *waiter) {
	if w == l.head {
		l.findHead(w.Next())
	}
	if i := w.Value.heapIndex; i >= 0 {
		heap.Remove(&l.small, i)
	}
}

// resize looks again at the requests that were too large only if one may now fit.
func (l *waitList) resize(size int64) {
	l.size = size
	if size >= l.leastSkipped {
		l.head, l.leastSkipped = l.queue.Front(), math.MaxInt64
	}
	l.findHead(l.head)
}

// findHead makes the head the first request, from there on, that the size allows.
func (l *waitList) findHead(from *waiter) {
	for ; from != nil && from.Value.units > l.size; from = from.Next() {
		l.leastSkipped = min(l.leastSkipped, from.Value.units)
	}
	l.head = from
}

// tryOvertake reports whether a request may go before the head, and counts it.
func (l *waitList) tryOvertake() bool {
	if l.head == nil {
		return true
	}
	if !l.mayOvertake(l.head) {
		return false
	}
	if l.head.Value.overtaken++; !l.mayOvertake(l.head) {
		l.head.Trace().MakeStrict()
	}
	return true
}

func (l *waitList) mayOvertake(w *waiter) bool { return w.Value.overtaken < l.maxOvertakes }

// smallest returns the best candidate to overtake the head, or nil.
func (l *waitList) smallest() *waiter {
	if len(l.small) == 0 {
		return nil
	}
	return l.small[0]
}

// bySize is a heap of waiters: the smallest, then the oldest, first.
type bySize []*waiter

func (h *bySize) Len() int { return len(*h) }

func (h *bySize) Less(i, j int) bool {
	a, b := &(*h)[i].Value, &(*h)[j].Value
	return cmp.Or(cmp.Compare(a.units, b.units), cmp.Compare(a.arrival, b.arrival)) < 0
}

func (h *bySize) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].Value.heapIndex, s[j].Value.heapIndex = i, j
}

func (h *bySize) Push(x any) {
	w, _ := x.(*waiter)
	w.Value.heapIndex = len(*h)
	*h = append(*h, w)
}

func (h *bySize) Pop() any {
	last := len(*h) - 1
	w := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return w
}
