package pipeline

import (
	"fmt"
	"sync/atomic"
)

// A Pair is an item of [Zip].
type Pair[A, B any] struct {
	First  A
	Second B
}

// Zip pairs the n'th item of first with the n'th of second. The faster stream
// waits for the slower, so no item is replaced or piles up. Zip ends with the
// shorter stream, and aborts the other as [Take] does. A failure of either counts
// once the items before it have been paired. Zip panics if both streams depend on
// one other than a slice, since that could deadlock.
//
// An [Until] can leave accepted items without a partner. If one stream is a slice
// or an iterator, with at most sequential Maps after it, Zip goes on reading that
// until the other's items are paired. If any are left all the same, the sink
// returns an error that wraps [ErrUnfinished], after delivering every pair. What
// is left of a slice does not count, and nor do tracked items, which get that
// error themselves.
func Zip[A, B any](first Stream[A], second Stream[B]) Stream[Pair[A, B]] {
	n := declare("Zip", first.node, second.node).markCutting()
	check(first.node.within == nil || second.node.within == nil, "Zip",
		"both streams read the same branch of Tee or Route, and one could wait for the other forever")
	checkSharing(n)
	n.queued = true
	return newStream(n, func(st *stage, emit emitFunc[Pair[A, B]]) error {
		// An input that can be read on demand after a stop must not be the lead.
		if len(st.stops) > 0 && first.node.onDemand && !second.node.onDemand {
			zip(st, second, first, func(b B, a A, r Receipt) error { return emit(Pair[A, B]{a, b}, r) })
		} else {
			zip(st, first, second, func(a A, b B, r Receipt) error { return emit(Pair[A, B]{a, b}, r) })
		}
		return nil
	})
}

// A zipper is one run of a Zip. One input, the lead, runs on the stage's goroutine,
// and finds each of its items a partner in a queue. The other input fills that
// queue from a goroutine of its own.
//
// Once either input has ended and its items are paired, the zipper ends the one
// that is left. The lead may be blocked in its source then, so it is ended by
// whichever goroutine brings partnersLeft to zero.
type zipper[B any] struct {
	st          *stage
	lead, other *zipInput

	partners *queue[B]
	taken    chunk[B] // from partners
	next     int      // the index in taken of the next partner

	// partnersLeft is lowered for each pair, and raised by the length of the other
	// input when that ends. So it reaches zero only after that end.
	partnersLeft  atomic.Int64
	outOfPartners atomic.Bool

	// If the other input is an iterator, it goes on after a stop, but reads an item
	// only when the lead has asked for one.
	onDemand bool
	wanted   atomic.Int64  // how many partners the lead has asked for
	asked    chan struct{} // signalled when wanted grows
}

// zip runs a Zip, and passes the halves of each pair to emit.
func zip[A, B any](st *stage, lead Stream[A], other Stream[B], emit func(A, B, Receipt) error) {
	st = st.withoutActivity()
	sc, cutoff := st.withCutoff()
	z := &zipper[B]{st: st, lead: newZipInput(st, sc, lead.node), other: newZipInput(st, sc, other.node), partners: newQueue[B](st, 1)}
	defer z.partners.abandon()
	defer z.lead.abort()
	defer z.other.abort()
	z.startOther(sc, other)

	leadMeter := st.meterOf(lead.node)
	failure := lead.open(z.lead.scope, func(a A, r Receipt) error {
		if z.next == z.taken.len() && !z.takePartners(leadMeter) {
			z.lead.discard(1, []Receipt{r})
			z.runOutOfPartners()
			return z.lead.ctx.Err()
		}
		b, partner := z.taken.items[z.next], z.taken.receipt(z.next)
		z.next++
		st.meter.addQueued(-1)
		if z.partnersLeft.Add(-1) == 0 {
			z.runOutOfPartners()
		}
		if st.node.tracked {
			r = cutoff.pass(Join(r, partner))
		}
		err := emit(a, b, r)
		if err != nil {
			z.lead.abort()
		}
		return err
	})
	if failure != nil && z.lead.ctx.Err() == nil {
		st.raise(failure)
	}
	z.finish()
	cutoff.stageEnded(st)
}

// startOther runs the other input on a goroutine of its own.
func (z *zipper[B]) startOther(sc *scope, s Stream[B]) {
	in, size := z.other, s.node.queueSize()
	if len(in.zipStops) > 0 && !s.node.inMemory {
		size = 1 // after a stop, whatever is queued may be lost
	}
	if s.node.onDemand && in.drain != nil && len(z.st.stops) > 0 {
		in.stops = []<-chan struct{}{in.drain} // it outlasts a stop, for as long as partners are wanted
		z.onDemand, z.asked = !s.node.inMemory, make(chan struct{}, 1)
	}
	write := z.partners.writer(size, z.st.meterOf(s.node))
	var length int64
	var failure error
	sc.spawn(func() {
		z.awaitDemand(0)
		failure = s.openBulk(in.scope, func(c chunk[B]) (int, error) {
			length += int64(c.len())
			room, err := write(c)
			z.awaitDemand(length)
			return room, err
		})
	}, func() {
		z.partners.closeWriter(failure)
		if z.partnersLeft.Add(length) == 0 {
			z.runOutOfPartners()
		}
	})
}

// awaitDemand holds back an on-demand input that has given so many items, after a
// stop, until the lead wants another or the input is ended.
func (z *zipper[B]) awaitDemand(given int64) {
	for z.onDemand && anyClosed(z.st.stops) && z.wanted.Load() <= given {
		select {
		case <-z.asked:
		case <-z.other.drain:
			return
		case <-z.other.ctx.Done():
			return
		}
	}
}

// takePartners waits for more partners, and reports false if none will come.
func (z *zipper[B]) takePartners(leadMeter *meter) bool {
	if z.onDemand {
		z.wanted.Add(1) // partners come one at a time
		signal(z.asked)
	}
	leadMeter.block()
	z.taken, _ = z.partners.take()
	leadMeter.unblock()
	z.next = 0
	return z.taken.len() > 0
}

func (z *zipper[B]) runOutOfPartners() {
	z.outOfPartners.Store(true)
	z.lead.end()
}

// finish follows the end of the lead. It ends the other input, and reports its
// failure and the items that a stop has left without a partner.
func (z *zipper[B]) finish() {
	st := z.st
	z.other.end()
	draining := z.other.ctx.Err() == nil
	if !draining {
		z.partners.wake() // so that one take shows what has come, without waiting for more
	}
	z.other.discard(z.taken.len()-z.next, z.taken.slice(z.next, z.taken.len()).receipts)
	for {
		rest, open := z.partners.take()
		z.other.discard(rest.len(), rest.receipts)
		if !open || !draining {
			break
		}
	}
	// The other input's failure counts only if the Zip wanted to read that far.
	if err := z.partners.err(); err != nil && (draining || z.outOfPartners.Load()) && st.ctx.Err() == nil {
		st.raise(err)
	}
	if lost := z.lead.lost + z.other.lost; lost > 0 && st.ctx.Err() == nil {
		st.recordLate(st.blame(fmt.Errorf("the stop left %d without a partner: %w", lost, ErrUnfinished)))
	}
}
