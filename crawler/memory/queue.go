package memory

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/braid/braid/crawler/store"
)

// A queue orders the work. Its heaps are never searched: an entry that has been
// overtaken by events stays, and is passed over when it comes to the top.
type queue struct {
	hosts map[string]*host
	free  minHeap[*host] // by resume; has every host with work that is not leased
}

type host struct {
	name     string
	order    int64 // in which hosts became known
	queued   int
	ordinary int // those of them that are not only for a check
	resume   time.Time
	spent    map[string]int
	urls     minHeap[*node] // by depth; has every queued URL that is not handed out

	leased, offered bool           // the latter if it is in free
	handedOut       map[*node]bool // while it is leased
}

func (q *queue) host(name string) *host {
	if q.hosts[name] == nil {
		q.hosts[name] = &host{name: name, order: int64(len(q.hosts)), spent: map[string]int{}}
	}
	return q.hosts[name]
}

func (q *queue) add(n *node) {
	heap.Push(&n.host.urls, entry[*node]{int64(n.Depth), n.ID, n})
	q.offer(n.host)
}

func (q *queue) offer(h *host) {
	if !h.leased && !h.offered && h.queued > 0 {
		h.offered = true
		heap.Push(&q.free, entry[*host]{h.resume.UnixMilli(), h.order, h})
	}
}

// lease returns the host with work that has rested longest, or nil.
func (q *queue) lease() *host {
	for len(q.free) > 0 {
		h := heap.Pop(&q.free).(entry[*host]).item
		if h.offered = false; h.queued > 0 {
			h.leased, h.handedOut = true, map[*node]bool{}
			return h
		}
	}
	return nil
}

func (q *queue) release(h *host) {
	for n := range h.handedOut {
		q.add(n)
	}
	h.leased, h.handedOut = false, nil
	q.offer(h)
}

// take hands out the first of a leased host's URLs, or returns nil.
func (h *host) take() *node {
	for len(h.urls) > 0 && (h.urls[0].rank < store.CheckOnlyDepth || h.ordinary == 0) {
		top := heap.Pop(&h.urls).(entry[*node])
		if n := top.item; n.Queued && int64(n.Depth) == top.rank && !h.handedOut[n] {
			h.handedOut[n] = true
			return n
		}
	}
	return nil
}

func (h *host) pause(d time.Duration) {
	if resume := time.Now().Add(d); d > 0 && resume.After(h.resume) {
		h.resume = resume
	}
}

type entry[T any] struct {
	rank, tie int64
	item      T
}

// A minHeap is a [heap.Interface].
type minHeap[T any] []entry[T]

func (h minHeap[T]) Len() int      { return len(h) }
func (h minHeap[T]) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *minHeap[T]) Push(e any)   { *h = append(*h, e.(entry[T])) }

func (h minHeap[T]) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].rank, h[j].rank), cmp.Compare(h[i].tie, h[j].tie)) < 0
}

func (h *minHeap[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
