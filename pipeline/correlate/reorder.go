package correlate

import (
	"slices"

	"github.com/braid/braid/pipeline"
)

// A pendingEvent waits for the clock to pass its stamp.
type pendingEvent[K comparable] struct {
	arrival[K]
	receipt pipeline.Receipt
	due     clockTime
	source  int
	serial  uint64
}

// before orders by stamp, then by source, and then by arrival.
func (e *pendingEvent[K]) before(other *pendingEvent[K]) bool {
	switch {
	case e.due != other.due:
		return e.due.before(other.due)
	case e.source != other.source:
		return e.source < other.source
	}
	return e.serial < other.serial
}

// A reorderBuffer sorts events. Those that come in order, as most do, pass through
// a queue in constant time, and only the stragglers through a heap.
type reorderBuffer[K comparable] struct {
	queue      []pendingEvent[K] // sorted, from head on
	head       int
	stragglers eventHeap[K]
	serial     uint64
}

func (b *reorderBuffer[K]) inOrder() []pendingEvent[K] { return b.queue[b.head:] }

func (b *reorderBuffer[K]) push(e pendingEvent[K]) {
	b.serial++
	e.serial = b.serial
	if n := len(b.queue); n == b.head || b.queue[n-1].before(&e) {
		b.queue = append(b.queue, e)
		return
	}
	b.stragglers.push(e)
}

// popUpTo removes the first event, unless there is none or it is after limit.
func (b *reorderBuffer[K]) popUpTo(limit clockTime) (e pendingEvent[K], ok bool) {
	if b.head == len(b.queue) { // a straggler is before the end of the queue, so there is none either
		return e, false
	}
	first := &b.queue[b.head]
	straggler := len(b.stragglers) > 0 && b.stragglers[0].before(first)
	if straggler {
		first = &b.stragglers[0]
	}
	if limit.before(first.due) {
		return e, false
	}
	e, *first = *first, pendingEvent[K]{}
	if straggler {
		b.stragglers.dropFirst()
	} else if b.head++; b.head > len(b.queue)/2 {
		b.queue, b.head = trimmed(slices.Delete(b.queue, 0, b.head)), 0
	}
	return e, true
}

// trimmed gives back the memory of a burst.
func trimmed[T any](s []T) []T {
	if cap(s) > smallTable && len(s) < cap(s)/8 {
		return append([]T(nil), s...)
	}
	return s
}

// An eventHeap is a binary heap. Package container/heap would allocate for each
// event, and swap where this moves.
type eventHeap[K comparable] []pendingEvent[K]

func (h *eventHeap[K]) push(e pendingEvent[K]) {
	*h = append(*h, e)
	heap, i := *h, len(*h)-1
	for ; i > 0 && e.before(&heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = e
}

func (h *eventHeap[K]) dropFirst() {
	heap, last, i := *h, len(*h)-1, 0
	for child := 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].before(&heap[child]) {
			child++
		}
		if !heap[child].before(&heap[last]) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = heap[last]
	heap[last] = pendingEvent[K]{}
	*h = trimmed(heap[:last])
}
