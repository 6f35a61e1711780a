package pipeline

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A circuit knows whether anything is moving in a loop. It counts holds, not
// items, so stages are free to drop, multiply and combine those.
//
// Every moving item is covered by a hold: a link keeps one while it or its
// reader has items, and an item enters the next link before the previous one
// lets go. The only other items are at rest in a processor, which has then
// marked its depot as stocked. When the last hold is released, it passes to the
// stocked depot furthest upstream, which flushes. If there is none, the loop is
// quiet.
type circuit struct {
	outer   *circuit // held while this one is
	onQuiet func()

	mu     sync.Mutex // taken after a link's, and before outer's
	holds  int
	depots []*depot // upstream first
}

// A depot is a stage of a loop's body that may keep items back.
type depot struct {
	depth   int
	stocked atomic.Bool
	flush   func() // asks the stage to flush and then release the circuit
}

func (c *circuit) register(d *depot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i, _ := slices.BinarySearchFunc(c.depots, d, func(a, b *depot) int { return a.depth - b.depth })
	c.depots = slices.Insert(c.depots, i, d)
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

// release must be called with no link locked.
func (c *circuit) release() {
	if c == nil {
		return
	}
	c.mu.Lock()
	if c.holds == 1 {
		for _, d := range c.depots {
			if d.stocked.Swap(false) {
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

// A circle is the engine of every loop: a body between a queue, which feeds it,
// and a last stage, which feeds the queue.
type circle[T, O any] struct {
	port *port
	body Stream[O]
	tail *node
}

// newCircle declares a loop whose queue is the stage head.
func newCircle[T, O any](kind string, head *node, body func(Stream[T]) Stream[O]) circle[T, O] {
	head.queued = true
	p, out := build(kind, head, true, body)
	tail := declare(kind, out.node)
	tail.feeds = p
	return circle[T, O]{p, out, tail}
}

// head returns the stage of the queue, within a new circuit.
func (c circle[T, O]) head(tail *stage) *stage {
	inner := *tail.scope
	inner.circuit = &circuit{outer: tail.circuit}
	return inner.stage(c.port.node)
}

// connect returns the scope in which the body reads from queue.
func (c circle[T, O]) connect(head *stage, queue feed[T]) *scope {
	if c.port.reads == 1 {
		return bind(head.scope, c.port, queue)
	}
	return fanOut(head, []*port{c.port}, nil, queue)
}
