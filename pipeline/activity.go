package pipeline

import (
	"slices"
	"sync"
	"sync/atomic"
)

// An activity detects when nothing is moving in a loop, so that the loop can flush
// its batches and then end. It counts holds, not items, so stages are free to drop,
// multiply and combine those. The stages after a lease source have one too.
//
// Every moving item is covered by a hold: a queue keeps one while it or its
// reader has items, and an item enters the next queue before the previous one
// lets go. The only other items are at rest in a Holder, whose flusher is then
// marked as pending. When the last hold is released, it passes to the pending
// flusher furthest upstream. If there is none, the loop is idle.
type activity struct {
	outer  *activity // of the enclosing loop; held while this one is
	onIdle func()

	mu       sync.Mutex // taken after a queue's, and before outer's
	holds    int
	flushers []*flusher // upstream first
}

// A flusher is a stage of a loop's body that may keep items back.
type flusher struct {
	depth   int
	pending atomic.Bool
	flush   func() // asks the stage to flush and then release that hold
}

func (a *activity) register(f *flusher) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i, _ := slices.BinarySearchFunc(a.flushers, f, func(x, y *flusher) int { return x.depth - y.depth })
	a.flushers = slices.Insert(a.flushers, i, f)
}

// hold and release do nothing on a nil activity, which is that of a stage outside any loop.
func (a *activity) hold() {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.holds++; a.holds == 1 {
		a.outer.hold()
	}
}

// release must be called with no queue locked.
func (a *activity) release() {
	if a == nil {
		return
	}
	a.mu.Lock()
	if a.holds == 1 {
		for _, f := range a.flushers {
			if f.pending.Swap(false) {
				a.mu.Unlock()
				f.flush()
				return
			}
		}
	}
	a.holds--
	idle := a.holds == 0
	a.mu.Unlock()
	if idle {
		a.onIdle()
		a.outer.release()
	}
}

// ifIdle calls f if the loop is idle, and keeps it so during the call.
func (a *activity) ifIdle(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.holds == 0 {
		f()
	}
}
