package pipeline

import (
	"cmp"
	"slices"
	"sync"
)

// Merge returns the items of all the streams as they come, and ends when they
// all have. Each stream runs on its own goroutine and keeps its order.
func Merge[T any](streams ...Stream[T]) Stream[T] { return merge("Merge", 0, slices.Clone(streams)) }

// Buffer runs s on its own goroutine, so that it can work up to n items ahead
// of the stages after it. As many again may be on their way into the next stage.
// Like [Capacity], an n under 128 also bounds the later queues.
func Buffer[T any](s Stream[T], n int) Stream[T] {
	check(n > 0, "Buffer", "need room for at least one item")
	buffered := merge("Buffer", n, []Stream[T]{s})
	buffered.node.readAhead.asked = n
	return buffered
}

func merge[T any](kind string, capacity int, streams []Stream[T]) Stream[T] {
	return bulkStream(declareJoin(kind, streams), func(st *stage, emit bulkEmit[T]) error {
		return join(st, st.scope, capacity, streams, emit)
	})
}

// declareJoin returns the node of a stage that reads all the streams.
func declareJoin[T any](kind string, streams []Stream[T]) *node {
	n := declare(kind, nodesOf(streams)...)
	n.queued = true
	if len(streams) > 1 {
		checkSharing(n)
	}
	return n
}

func nodesOf[T any](streams []Stream[T]) []*node {
	nodes := make([]*node, len(streams))
	for i, s := range streams {
		nodes[i] = s.node
	}
	return nodes
}

// join runs the streams within sc, and passes on what they produce.
func join[T any](st *stage, sc *scope, capacity int, streams []Stream[T], emit bulkEmit[T]) error {
	q := newQueue[T](st, len(streams))
	q.fill(sc, capacity, streams)
	return q.drain(emit)
}

// fill runs each stream on a new goroutine, as one of the queue's writers. With a
// capacity of zero, each has its own default.
func (q *queue[T]) fill(sc *scope, capacity int, streams []Stream[T]) {
	var mu sync.Mutex
	var first *tracedFailure
	var behind []int // the writers whose items must all come before that failure
	ended := make([]bool, len(streams))
	closeWriter := func(i int, failure error) {
		mu.Lock()
		defer mu.Unlock()
		if ended[i] = true; first == nil && failure != nil {
			first = trace(failure, streams[i].node)
			behind = first.passesThrough(nodesOf(streams))
		}
		if first == nil || slices.ContainsFunc(behind, func(j int) bool { return !ended[j] }) {
			q.closeWriter(nil)
		} else {
			q.closeWriter(first)
		}
	}
	for i, s := range streams {
		if s.runQueued != nil && sc.shareOf(s.node) == nil {
			s.runBulk = s.runQueued
		}
		var failure error
		write := q.writer(cmp.Or(capacity, s.node.queueSize()), sc.meterOf(s.node))
		sc.spawn(func() { failure = s.openBulk(sc, write) }, func() { closeWriter(i, failure) })
	}
}
