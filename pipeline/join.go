package pipeline

import (
	"context"
	"slices"
	"sync/atomic"
)

// Merge returns the items of all the streams as they come, and ends when they
// all have. Each stream runs on its own goroutine and keeps its order.
func Merge[T any](streams ...Stream[T]) Stream[T] {
	return merge("Merge", defaultCapacity, slices.Clone(streams))
}

// Buffer runs s on its own goroutine, so that it can work up to n items ahead
// of the stages after it. As many again may be on their way into the next stage.
func Buffer[T any](s Stream[T], n int) Stream[T] {
	insist(n > 0, "Buffer", "need room for at least one item")
	return merge("Buffer", n, []Stream[T]{s})
}

func merge[T any](kind string, capacity int, streams []Stream[T]) Stream[T] {
	inputs := make([]*node, len(streams))
	for i, s := range streams {
		inputs[i] = s.node
	}
	n := declare(kind, inputs...)
	n.queued = true
	return pouring(n, func(st *stage, to inlet[T]) { join(st, st.scope, capacity, streams, to) })
}

// join runs the streams within sc, and pours out what they produce.
func join[T any](st *stage, sc *scope, capacity int, streams []Stream[T], to inlet[T]) {
	l := newLink[T](st, capacity, len(streams))
	for _, s := range streams {
		l.fill(sc, s)
	}
	l.drain(to)
}

// A Pair is an item of [Zip].
type Pair[A, B any] struct {
	First  A
	Second B
}

// Zip pairs the n'th item of first with the n'th of second. The faster stream
// waits for the slower, so no item is replaced or piles up. Zip ends with the
// shorter stream, and aborts the other as [Take] does.
//
// A stop cannot deliver an item that has no partner. Under [Until], Zip
// therefore reads at most one item of either stream ahead of the other.
func Zip[A, B any](first Stream[A], second Stream[B]) Stream[Pair[A, B]] {
	n := declare("Zip", first.node, second.node).notInLoop()
	insist(first.node.within == nil || second.node.within == nil, "Zip",
		"both streams read the same branch, and one could wait for the other forever")
	n.queued = true
	return newStream(n, func(st *stage, emit func(Pair[A, B]) error) {
		upstream, enough := st.narrow()
		ahead := defaultCapacity
		if len(st.stops) > 0 {
			ahead = 1 // a stop strands whatever has no partner yet
		}
		seconds := newLink[B](st, ahead, 1)
		defer seconds.abandon()
		defer enough()

		// unpaired is the length of second, once it has ended, less the pairs
		// made. Whoever brings it to zero ends first, which may be silent.
		var unpaired atomic.Int64
		var length int64
		put := seconds.inlet(st.meterOf(second.node))
		st.spawn(func() {
			second.pourInto(upstream, func(items []B) (int, error) {
				length += int64(len(items))
				return put(items)
			})
		}, func() {
			if unpaired.Add(length) == 0 {
				enough()
			}
			seconds.closeWriter()
		})

		var waiting []B
		reader := st.meterOf(first.node)
		first.open(upstream, func(a A) error {
			if len(waiting) == 0 {
				reader.block()
				waiting, _ = seconds.take()
				reader.unblock()
			}
			if len(waiting) == 0 {
				return context.Canceled // second has ended, and called enough
			}
			b := waiting[0]
			waiting = waiting[1:]
			st.meter.addQueued(-1)
			if unpaired.Add(-1) == 0 {
				enough()
			}
			if emit(Pair[A, B]{a, b}) != nil {
				enough()
			}
			return upstream.ctx.Err()
		})
	})
}
