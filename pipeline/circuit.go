package pipeline

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A circuit knows whether anything is moving in a loop. It counts holds, not
// items, so stages are free to drop, multiply and combine those.
//
// Every moving item is covered by a hold: a queue keeps one while it or its
// reader has items, and an item enters the next queue before the previous one
// lets go. The only other items are at rest in a Holder, whose flusher is then
// marked as pending. When the last hold is released, it passes to the pending
// flusher furthest upstream. If there is none, the loop is quiet.
type circuit struct {
	outer   *circuit // held while this one is
	onQuiet func()

	mu       sync.Mutex // taken after a queue's, and before outer's
	holds    int
	flushers []*flusher // upstream first
}

// A flusher is a stage of a loop's body that may keep items back.
type flusher struct {
	depth   int
	pending atomic.Bool
	flush   func() // asks the stage to flush and then release the circuit
}

func (c *circuit) register(d *flusher) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i, _ := slices.BinarySearchFunc(c.flushers, d, func(a, b *flusher) int { return a.depth - b.depth })
	c.flushers = slices.Insert(c.flushers, i, d)
}

// hold and release do nothing on a nil circuit, which is that of a stage outside any loop.
func (c *circuit) hold() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holds++; c.holds == 1 {
		c.outer.hold()
	}
}

// release must be called with no queue locked.
func (c *circuit) release() {
	if c == nil {
		return
	}
	c.mu.Lock()
	if c.holds == 1 {
		for _, d := range c.flushers {
			if d.pending.Swap(false) {
				c.mu.Unlock()
				d.flush()
				return
			}
		}
	}
	c.holds--
	quiet := c.holds == 0
	c.mu.Unlock()
	if quiet {
		c.onQuiet()
		c.outer.release()
	}
}

// ifQuiet calls f if the loop is quiet, and keeps it so during the call.
func (c *circuit) ifQuiet(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holds == 0 {
		f()
	}
}
