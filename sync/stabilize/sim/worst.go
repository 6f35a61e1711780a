package sim

import (
	"errors"
	"fmt"
	"math/bits"
)

// ErrDiverges means that some schedule keeps a ring illegitimate for ever.
var ErrDiverges = errors.New("sim: the ring can stay illegitimate for ever")

// maxRingStates admits 8 nodes with K = 9.
const maxRingStates = 5_000_000

// WorstRing returns the most steps that a ring of n nodes counting modulo k
// can take to become legitimate, over every state and every choice open to the
// scheduler. It refuses rings of more than about 8 nodes.
func WorstRing(n, k int, s Scheduler) (int, error) {
	if n < 2 || k < 1 {
		return 0, fmt.Errorf("sim: a ring needs at least 2 nodes and 1 value, not %d and %d", n, k)
	}
	// Adding a constant to every node changes nothing, so node 0 is held at 0.
	states := 1
	for range n - 1 {
		if n > maxRingNodes || states > maxRingStates/k {
			return 0, fmt.Errorf("sim: %d nodes with K = %d have too many states to try them all; 8 nodes with K = 9 is the limit", n, k)
		}
		states *= k
	}
	search := ringSearch{ring: NewRing(n, k, Options{Scheduler: s}), k: k, memo: make([]int32, states)}
	worst := 0
	for state := range states {
		worst = max(worst, search.longest(state))
		if search.diverges {
			return 0, ErrDiverges
		}
	}
	return worst, nil
}

const maxRingNodes = 12

// ringSearch finds longest paths. A state is the values of nodes 1 to n-1, as
// the digits of a number in base k.
type ringSearch struct {
	ring     *Ring
	k        int
	memo     []int32 // 0 if unseen, -1 while on the path, then the length plus 1
	diverges bool
}

func (r *ringSearch) longest(state int) int {
	if known := r.memo[state]; known != 0 || r.diverges {
		r.diverges = r.diverges || known < 0
		return int(known) - 1
	}
	r.memo[state] = -1

	nodes := r.ring.Nodes
	for i, rest := 1, state; i < len(nodes); i, rest = i+1, rest/r.k {
		nodes[i].X = rest % r.k
	}
	var before, after [maxRingNodes]int
	var enabled uint
	for i, n := range nodes {
		before[i], after[i] = n.X, n.Step(r.ring.reads(i)).X
		if n.Enabled(r.ring.reads(i)) {
			enabled |= 1 << i
		}
	}

	length := 0
	for movers := enabled; movers != 0 && bits.OnesCount(enabled) > 1; movers = (movers - 1) & enabled {
		if r.allows(movers, enabled) {
			length = max(length, 1+r.longest(r.encode(&before, &after, movers)))
		}
	}
	r.memo[state] = int32(length + 1)
	return length
}

func (r *ringSearch) allows(movers, enabled uint) bool {
	switch r.ring.opts.Scheduler {
	case Central:
		return bits.OnesCount(movers) == 1
	case Synchronous:
		return movers == enabled
	default:
		return true
	}
}

// encode returns the state in which movers have moved, shifted to put node 0 at 0.
func (r *ringSearch) encode(before, after *[maxRingNodes]int, movers uint) (state int) {
	shift := 0
	if movers&1 != 0 {
		shift = after[0]
	}
	for i := len(r.ring.Nodes) - 1; i > 0; i-- {
		x := before[i]
		if movers&(1<<i) != 0 {
			x = after[i]
		}
		if x -= shift; x < 0 {
			x += r.k
		}
		state = state*r.k + x
	}
	return state
}
