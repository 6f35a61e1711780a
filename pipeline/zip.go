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

// A zipper is one run of a Zip. The lead runs on the stage's goroutine, and finds
// each of its items a partner in a queue that the other input fills.
//
// Once either input has ended and its items are paired, the one that is left is
// ended too: see zipInput.end. The lead may be silent then, so whichever
// goroutine brings unpaired to zero ends it.
type zipper[B any] struct {
	st          *stage
	lead, other *zipInput

	partners *queue[B]
	taken    chunk[B]
	next     int // in taken

	unpaired  atomic.Int64 // the length of other, once it has ended, less the pairs made
	exhausted atomic.Bool  // other has ended, and has no partner left to give

	// After a stop, an other that is read on demand gives only what is wanted.
	onDemand bool
	wanted   atomic.Int64 // how many partners the lead has asked for
	asked    chan struct{}
}

func zip[A, B any](st *stage, lead Stream[A], other Stream[B], emit func(A, B, Receipt) error) {
	st = st.withoutCircuit()
	sc, cutoff := st.withCutoff()
	z := &zipper[B]{st: st, lead: newZipInput(st, sc, lead.node), other: newZipInput(st, sc, other.node), partners: newQueue[B](st, 1)}
	defer z.partners.abandon()
	defer z.lead.abort()
	defer z.other.abort()
	z.start(sc, other)

	blocked := st.meterOf(lead.node)
	failure := lead.open(z.lead.scope, func(a A, r Receipt) error {
		if z.next == z.taken.len() && !z.takePartners(blocked) {
			z.lead.strand(1, []Receipt{r})
			z.exhaust()
			return z.lead.ctx.Err()
		}
		b, partner := z.taken.items[z.next], z.taken.receipt(z.next)
		z.next++
		st.meter.addQueued(-1)
		if z.unpaired.Add(-1) == 0 {
			z.exhaust()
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

// start runs the other input on a goroutine of its own.
func (z *zipper[B]) start(sc *scope, s Stream[B]) {
	in, size := z.other, s.node.queueSize()
	if len(in.stopsOfZip) > 0 && !s.node.inMemory {
		size = 1 // a stop strands whatever has no partner yet
	}
	if s.node.onDemand && in.halt != nil && len(z.st.stops) > 0 {
		in.stops = []<-chan struct{}{in.halt} // it outlasts a stop, for as long as partners are wanted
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
		if z.unpaired.Add(length) == 0 {
			z.exhaust()
		}
	})
}

func (z *zipper[B]) awaitDemand(given int64) {
	for z.onDemand && anyClosed(z.st.stops) && z.wanted.Load() <= given {
		select {
		case <-z.asked:
		case <-z.other.halt:
			return
		case <-z.other.ctx.Done():
			return
		}
	}
}

func (z *zipper[B]) takePartners(blocked *meter) bool {
	if z.onDemand {
		z.wanted.Add(1) // partners come one at a time
		signal(z.asked)
	}
	blocked.block()
	z.taken, _ = z.partners.take()
	blocked.unblock()
	z.next = 0
	return z.taken.len() > 0
}

func (z *zipper[B]) exhaust() {
	z.exhausted.Store(true)
	z.lead.end()
}

// finish follows the end of the lead. It ends the other input, and reports its
// failure and the items that a stop has stranded.
func (z *zipper[B]) finish() {
	st := z.st
	z.other.end()
	draining := z.other.ctx.Err() == nil
	if !draining {
		z.partners.wake() // so that one take shows what has come, without waiting for more
	}
	z.other.strand(z.taken.len()-z.next, z.taken.slice(z.next, z.taken.len()).receipts)
	for open := true; open; open = open && draining {
		z.taken, open = z.partners.take()
		z.other.strand(z.taken.len(), z.taken.receipts)
	}
	if err := z.partners.err(); err != nil && (draining || z.exhausted.Load()) && st.ctx.Err() == nil {
		st.raise(err)
	}
	if lost := z.lead.stranded + z.other.stranded; lost > 0 && st.ctx.Err() == nil {
		st.recordLate(st.blame(fmt.Errorf("the stop left %d without a partner: %w", lost, ErrUnfinished)))
	}
}

// A zipInput is the scope of one input of a Zip, and the means to end it.
type zipInput struct {
	*scope
	abort context.CancelFunc
	once  sync.Once

	stopsOfZip []<-chan struct{} // downstream of the Zip, or upstream in either input
	stopsAll   []<-chan struct{} // those that apply to all this input's sources
	halt       chan struct{}     // one more that does; nil if other stages read them too

	loses    []<-chan struct{} // the stops after which an item without a partner is a loss
	stranded int               // how many such items there are, tracked ones aside
}

func newZipInput(st *stage, sc *scope, n *node) *zipInput {
	in := &zipInput{stopsOfZip: slices.Concat(sc.stops, st.node.stopsUpstream), stopsAll: slices.Concat(sc.stops, n.stops)}
	switch {
	case n.inMemory:
	case n.onDemand: // which has accepted nothing for the sake of a stop that is not its own
		in.loses = slices.Concat(in.stopsAll, n.stopsUpstream)
	default:
		in.loses = in.stopsOfZip
	}
	if len(in.stopsOfZip) > 0 && !hasOtherReaders(st.run, n) {
		in.halt = make(chan struct{})
		sc = sc.until(in.halt)
	}
	in.scope, in.abort = sc.deferring()
	return in
}

// end is called when there will be no more pairs. After a stop, the items that
// the input has accepted must be counted, so it is drained if it can be stopped.
func (in *zipInput) end() {
	in.once.Do(func() {
		switch {
		case in.halt != nil && anyClosed(in.loses):
			close(in.halt)
		case in.halt != nil || !anyClosed(in.stopsAll):
			in.abort()
		}
	})
}

// strand counts so many items, of which the first have those receipts.
func (in *zipInput) strand(items int, receipts []Receipt) {
	for _, r := range receipts {
		if !r.isZero() {
			items--
		}
	}
	if anyClosed(in.loses) {
		in.stranded += items
	}
}
