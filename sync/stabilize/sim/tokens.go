package sim

import (
	"fmt"
	"iter"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// Load says what is shared, and how much a node asks for.
type Load struct {
	Units      int // l
	MaxRequest int // k
}

// tokens observes and corrupts the Exclusion inside each machine of a system.
//
// Such a system is legitimate from a checkpoint until the next fault, provided
// that its tokens stay exact and at most l units are in use.
type tokens struct {
	load     Load
	laps     uint64        // corrupt lap numbers are below this
	timeout  time.Duration // the root's
	members  iter.Seq2[int, *stabilize.Exclusion]
	inFlight iter.Seq[stabilize.Token]

	lap        uint64 // the root's, when last seen
	lapsEnded  int
	checkpoint int // the number of faults at the last checkpoint
}

// Laps returns how many laps the controller has completed.
func (t *tokens) Laps() int { return t.lapsEnded }

// Census counts the tokens, held and travelling.
func (t *tokens) Census() (c stabilize.Census) {
	for _, x := range t.members {
		held := x.Holding()
		c.Resources += held.Resources
		c.Priorities += held.Priorities
	}
	for token := range t.inFlight {
		switch token.Kind {
		case stabilize.Resource:
			c.Resources += int(token.Units)
		case stabilize.Pusher:
			c.Pushers++
		case stabilize.Priority:
			c.Priorities++
		}
	}
	return c
}

// InUse returns the units that nodes have been granted and have not released,
// whether or not the tokens behind them still exist.
func (t *tokens) InUse() (units int) {
	for _, x := range t.members {
		units += granted(x)
	}
	return units
}

func granted(x *stabilize.Exclusion) (units int) {
	for _, g := range x.State.Grants {
		units += g.Units
	}
	return units
}

// backed reports whether a node's grants have as many tokens as units.
func backed(x *stabilize.Exclusion) bool {
	return x.Holding().Resources-total(x.State.Held) == granted(x)
}

func (t *tokens) exact(root *stabilize.Exclusion) bool {
	return !root.State.Reset && t.InUse() <= t.load.Units &&
		t.Census() == stabilize.Census{Resources: t.load.Units, Pushers: 1, Priorities: 1}
}

// lapEnded reports whether the root has begun a lap since the last call.
func (t *tokens) lapEnded(root *stabilize.Exclusion) bool {
	if root.State.Lap == t.lap {
		return false
	}
	t.lap = root.State.Lap
	t.lapsEnded++
	return true
}

// atCheckpoint reports whether the lap that has just ended left everything in order.
func (t *tokens) atCheckpoint(root *stabilize.Exclusion, finished uint64) bool {
	for node, x := range t.members {
		s := &x.State
		if node != 0 && (s.NoLap || s.Lap != finished || s.Next != 0) {
			return false
		}
		if gathered := total(s.Held); gathered > 0 && gathered >= s.Need || !backed(x) {
			return false
		}
	}
	fresh := 0
	for token := range t.inFlight {
		if token.Kind == stabilize.Controller && token.Lap != finished {
			fresh++
		}
	}
	return fresh == 1 && t.exact(root)
}

// watch looks for a checkpoint. It is called after every delivery to the root.
func (t *tokens) watch(root *stabilize.Exclusion, faults int, ready func() bool) {
	if finished := t.lap; t.lapEnded(root) && t.checkpoint != faults && ready() && t.atCheckpoint(root, finished) {
		t.checkpoint = faults
	}
}

// corruptID names a grant that corruption made up.
const corruptID = 0

func (t *tokens) corruptExclusion(x *stabilize.Exclusion, root bool, choose Choose) {
	const out, requesting, in = 0, 1, 2
	ports, k := len(x.State.Held), t.load.MaxRequest
	s := stabilize.ExclusionState{Held: make([]int, ports), Priority: choose(ports+1) - 1, Next: choose(ports)}
	for range choose(k + 1) {
		s.Held[choose(ports)]++
	}
	switch choose(3) {
	case out:
	case requesting:
		s.Need = 1 + choose(k)
	case in:
		s.Grants = []stabilize.Grant{{ID: corruptID, Units: 1 + choose(k), Held: s.Held}}
		s.Held = make([]int, ports)
	}
	if root {
		s.Lap, s.Reset, s.Void = t.arbitraryLap(choose), choose.flag(), choose.flag()
		s.Crossed = stabilize.Census{Resources: choose(t.load.Units + 2), Pushers: choose(3), Priorities: choose(3)}
		s.Timer = time.Duration(choose(2)) * t.timeout // the two extremes
		t.lap = s.Lap
	} else if s.NoLap = choose.flag(); !s.NoLap {
		s.Lap = t.arbitraryLap(choose)
	}
	x.State = s
}

func (t *tokens) arbitraryLap(choose Choose) uint64 { return uint64(choose(int(t.laps))) }

func (t *tokens) arbitraryToken(choose Choose) stabilize.Token {
	token := stabilize.Token{Kind: stabilize.Resource + stabilize.Kind(choose(4))}
	switch token.Kind {
	case stabilize.Resource:
		token.Units = 1
	case stabilize.Controller:
		token.Units, token.Priorities = int32(choose(t.load.Units+2)), uint8(choose(3))
		token.Lap, token.Reset, token.Void = t.arbitraryLap(choose), choose.flag(), choose.flag()
	}
	return token
}

// fewestLaps is the smallest modulus that lets the root reach a lap number
// which is nowhere in a corrupted system.
func fewestLaps(nodes, garbage int) uint64 { return uint64(max(nodes-1, 1)*(2*garbage+1) + 1) }

// describeTokens gives the units in use in brackets, a waiting request as
// gathered/needed, and an exclamation mark for the priority token.
func describeTokens(x *stabilize.Exclusion) string {
	s := &x.State
	text := mark(len(s.Grants) > 0, fmt.Sprintf("[%d]", granted(x))) +
		mark(s.Need > 0, fmt.Sprintf("%d/%d", total(s.Held), s.Need)) +
		mark(s.Priority != stabilize.NoPort, "!")
	return text + mark(text == "", "-")
}

func total(counts []int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// members yields the Exclusion of each live node.
func members[M any, N stabilize.Machine[M]](n *Net[M, N], exclusion func(N) *stabilize.Exclusion) iter.Seq2[int, *stabilize.Exclusion] {
	return func(yield func(int, *stabilize.Exclusion) bool) {
		for node, m := range n.Nodes {
			if !n.crashed[node] && !yield(node, exclusion(m)) {
				return
			}
		}
	}
}

// inFlight yields the token in each travelling message.
func inFlight[M any, N stabilize.Machine[M]](n *Net[M, N], token func(M) stabilize.Token) iter.Seq[stabilize.Token] {
	return func(yield func(stabilize.Token) bool) {
		for _, m := range n.messages() {
			if !yield(token(m)) {
				return
			}
		}
	}
}
