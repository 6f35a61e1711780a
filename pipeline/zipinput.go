package pipeline

import (
	"context"
	"slices"
	"sync"
)

// A zipInput is the scope of one input of a Zip, and the means to end it.
//
// Normally an input that is left over is aborted. But an Until promises to deliver
// every item that a source has accepted, so after a stop the input is drained
// instead, and its items without a partner are counted as lost.
type zipInput struct {
	*scope
	abort context.CancelFunc
	once  sync.Once

	// Each of these lists the channels of some Untils.
	zipStops  []<-chan struct{} // all that affect the Zip: downstream of it, or in either input
	ownStops  []<-chan struct{} // those that stop all the sources of this input
	lossStops []<-chan struct{} // those after which an item of this input without a partner is lost

	// drain is a stop for this input alone. It is nil if there is no Until, or if
	// other stages read the same sources and would be stopped too.
	drain chan struct{}
	lost  int // items without a partner, except tracked ones, which are reported anyway
}

// newZipInput returns the input, within sc, that the stage n gives to the Zip st.
func newZipInput(st *stage, sc *scope, n *node) *zipInput {
	in := &zipInput{zipStops: slices.Concat(sc.stops, st.node.stopsUpstream), ownStops: slices.Concat(sc.stops, n.stops)}
	switch {
	case n.inMemory: // the caller still has the slice
	case n.onDemand: // it was read only for a pair, so the other input's stop loses nothing of it
		in.lossStops = slices.Concat(in.ownStops, n.stopsUpstream)
	default:
		in.lossStops = in.zipStops
	}
	if len(in.zipStops) > 0 && !hasOtherReaders(st.run, n) {
		in.drain = make(chan struct{})
		sc = sc.until(in.drain)
	}
	in.scope, in.abort = sc.withDeferral()
	return in
}

// end is called, from any goroutine, when there will be no more pairs.
func (in *zipInput) end() {
	in.once.Do(func() {
		switch {
		case in.drain != nil && anyClosed(in.lossStops):
			close(in.drain)
		case in.drain == nil && anyClosed(in.ownStops):
			// It is draining already.
		default:
			in.abort()
		}
	})
}

// discard notes that so many items, with those receipts, will get no partner.
func (in *zipInput) discard(items int, receipts []Receipt) {
	for _, r := range receipts {
		if !r.isZero() {
			items--
		}
	}
	if anyClosed(in.lossStops) {
		in.lost += items
	}
}
