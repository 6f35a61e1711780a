package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// A Pair is an item of [Zip].
type Pair[A, B any] struct {
	First  A
	Second B
}

// Zip pairs the n'th item of first with the n'th of second. The faster stream
// waits for the slower, so no item is replaced or piles up. Zip ends with the
// shorter stream, and aborts the other as [Take] does. It panics if both depend
// on one stream other than a slice, since that could deadlock.
//
// An [Until] can leave accepted items without a partner. If one stream is a slice
// or an iterator, with at most sequential Maps after it, Zip reads just enough of
// it to pair them all. Otherwise the sink returns an error that wraps
// [ErrUnfinished], after delivering every pair, unless those items are tracked
// and get that error themselves.
func Zip[A, B any](first Stream[A], second Stream[B]) Stream[Pair[A, B]] {
	n := declare("Zip", first.node, second.node).cutting()
	check(first.node.within == nil || second.node.within == nil, "Zip",
		"both streams read the same branch of Tee or Route, and one could wait for the other forever")
	checkSharing(n)
	n.queued = true
	return newStream(n, func(st *stage, emit emitFunc[Pair[A, B]]) error {
		if len(st.stops) > 0 && first.node.onDemand && !second.node.onDemand {
			zip(st, second, first, func(b B, a A, r Receipt) error { return emit(Pair[A, B]{a, b}, r) })
		} else {
			zip(st, first, second, func(a A, b B, r Receipt) error { return emit(Pair[A, B]{a, b}, r) })
		}
		return nil
	})
}

// zip runs lead on this goroutine, and finds each of its items a partner in a
// queue that other fills.
func zip[A, B any](st *stage, lead Stream[A], other Stream[B], emit func(A, B, Receipt) error) {
	st = st.withoutCircuit()
	sc, cutoff := st.withCutoff()
	leading, following := newZipInput(sc, lead.node), newZipInput(sc, other.node)
	partners := newQueue[B](st, 1)
	defer partners.abandon()
	defer leading.abort()
	defer following.abort()

	// unpaired is the length of other, once it has ended, less the pairs made.
	// Whoever brings it to zero ends lead, which may be silent.
	var unpaired atomic.Int64
	var exhausted atomic.Bool
	exhaust := func() {
		exhausted.Store(true)
		leading.end()
	}
	var length int64
	var failure error
	write, request := supply(st, following, other, partners, &length)
	sc.spawn(func() { failure = write() }, func() {
		partners.closeWriter(failure)
		if unpaired.Add(length) == 0 {
			exhaust()
		}
	})

	var waiting chunk[B]
	next, blocked := 0, st.meterOf(lead.node)
	leadFailure := lead.open(leading.scope, func(a A, r Receipt) error {
		if next == waiting.len() {
			request()
			blocked.block()
			waiting, _ = partners.take()
			blocked.unblock()
			if next = 0; waiting.len() == 0 {
				exhaust()
				leading.strand(r)
				return leading.ctx.Err()
			}
		}
		b, partner := waiting.items[next], waiting.receipt(next)
		next++
		st.meter.addQueued(-1)
		if unpaired.Add(-1) == 0 {
			exhaust()
		}
		if st.node.tracked {
			r = cutoff.pass(Join(r, partner))
		}
		err := emit(a, b, r)
		if err != nil {
			leading.abort()
		}
		return err
	})

	if leadFailure != nil && leading.ctx.Err() == nil {
		st.raise(leadFailure)
	}
	if following.end(); following.ctx.Err() == nil { // it has been stopped instead of aborted
		for open := true; open; next = 0 {
			for ; next < waiting.len(); next++ {
				following.strand(waiting.receipt(next))
			}
			waiting, open = partners.take()
		}
		exhausted.Store(true)
	}
	if err := partners.err(); err != nil && exhausted.Load() && st.ctx.Err() == nil {
		st.raise(err)
	}
	if lost := leading.stranded + following.stranded; lost > 0 && st.ctx.Err() == nil {
		st.recordLate(st.blame(fmt.Errorf("the stop left %d without a partner: %w", lost, ErrUnfinished)))
	}
	cutoff.stageEnded(st)
}

// supply returns the function that writes the items of s to partners and counts
// them in length, and one that asks it for more.
func supply[B any](st *stage, in *zipInput, s Stream[B], partners *queue[B], length *int64) (write func() error, request func()) {
	size := s.node.queueSize()
	if len(in.causes) > 0 && !s.node.inMemory {
		size = 1 // a stop strands whatever has no partner yet
	}
	put := partners.writer(size, st.meterOf(s.node))
	count := func(c chunk[B]) (int, error) {
		*length += int64(c.len())
		return put(c)
	}
	if s.node.onDemand && len(st.stops) > 0 {
		in.stops = []<-chan struct{}{in.halt} // it outlasts the stop, for as long as partners are needed
	}
	if s.node.inMemory {
		in.causes = nil // what is left of a slice is not lost
	}
	if !s.node.onDemand || len(st.stops) == 0 || s.node.inMemory {
		return func() error { return s.openBulk(in.scope, count) }, func() {}
	}

	requests := make(chan struct{}, 1)
	await := func() {
		select {
		case <-requests:
		case <-in.halt:
		case <-in.ctx.Done():
		}
	}
	write = func() error {
		if st.shareOf(s.node) == nil { // else other readers are waiting for this one to open it
			await()
		}
		return s.openBulk(in.scope, func(c chunk[B]) (int, error) {
			_, err := count(c)
			await()
			return 1, err
		})
	}
	return write, func() {
		select {
		case requests <- struct{}{}:
		default:
		}
	}
}

// A zipInput is the scope of one input of a Zip, and the means to end it.
type zipInput struct {
	*scope
	abort    context.CancelFunc
	causes   []<-chan struct{} // every stop that applies to any of its sources
	halt     chan struct{}     // a stop for all of them
	once     sync.Once
	stranded int // untracked items that a stop has left without a partner
}

func newZipInput(sc *scope, n *node) *zipInput {
	in := &zipInput{causes: slices.Concat(sc.stops, n.stops, n.stopsUpstream), halt: make(chan struct{})}
	if len(in.causes) > 0 {
		sc = sc.until(in.halt)
	}
	in.scope, in.abort = sc.deferring()
	return in
}

// end is called when there will be no more pairs. After a stop, the items that
// the input has accepted must be counted, so it is drained instead of aborted.
func (in *zipInput) end() {
	in.once.Do(func() {
		if anyClosed(in.causes) {
			close(in.halt)
		} else {
			in.abort()
		}
	})
}

func (in *zipInput) strand(r Receipt) {
	if r.isZero() && in.ctx.Err() == nil {
		in.stranded++
	}
}
