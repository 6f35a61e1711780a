package pipeline

// defaultCapacity is how far a queue lets its writer run ahead. Handing over
// many items for each goroutine switch is what makes queues cheap.
const defaultCapacity = 128

// A readAhead is what a stream tells later stages about how many of its items
// may wait in their queues. A limit of zero is no limit.
type readAhead struct {
	asked   int  // by the nearest Capacity or Buffer upstream
	batches int  // while the items are batches
	leased  bool // an item that waits here is one that another process cannot have
}

// merge adds a second input. What was asked for one input must not slow the other.
func (r *readAhead) merge(other readAhead) {
	if r.asked != 0 && (other.asked == 0 || other.asked > r.asked) {
		r.asked = other.asked
	}
	r.batches, r.leased = tighter(r.batches, other.batches), r.leased || other.leased
}

func tighter(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// queueSize is the capacity of a queue of the node's items.
func (n *node) queueSize() int {
	if n.readAhead.leased {
		return 1
	}
	return tighter(defaultCapacity, tighter(n.readAhead.asked, n.readAhead.batches))
}

// limitBatches marks a stage that makes batches of up to size items. Batches that
// leave on a timer must not queue at all: each would leave small, and then wait
// behind the others, where it could have gone on filling.
func (n *node) limitBatches(size int, timed bool) *node {
	n.readAhead.batches = max(1, defaultCapacity/size)
	if timed {
		n.readAhead.batches = 1
	}
	return n
}

// resetReadAhead marks a stage whose items may be quite unlike those of its input in
// size and number, so that the limits on those do not apply.
func (n *node) resetReadAhead() *node {
	n.readAhead.asked, n.readAhead.batches = 0, 0
	return n
}
