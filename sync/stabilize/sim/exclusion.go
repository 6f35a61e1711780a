package sim

import (
	"math/rand/v2"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// Exclusion is k-out-of-l exclusion on a fixed tree, with a user at each node
// who keeps requesting and releasing.
//
// A checkpoint is the end of a lap that leaves exactly the right tokens, and
// no stale controller that could be taken for a later one. The system is
// legitimate from a checkpoint until the next fault, for as long as no token
// is created or lost, there is no reset, and at most l units are in use.
type Exclusion struct {
	*Net[stabilize.Token, *stabilize.Exclusion]
	tokens
}

// NewExclusion returns freshly booted nodes on a tree in which port 0 leads to
// the parent. Lap numbers have the given modulus: 0 means 2^64.
func NewExclusion(tree Graph, load Load, laps uint64, o Options) *Exclusion {
	e := &Exclusion{tokens: tokens{load: load, laps: laps, timeout: lapTimeout(tree, load, o)}}
	if laps == 0 {
		e.laps = fewestLaps(len(tree), o.Garbage)
	}
	boots := newRand(o.Seed, bootStream)
	e.Net = NewNet(tree, o, func(node int, send stabilize.Send[stabilize.Token]) *stabilize.Exclusion {
		cfg := stabilize.ExclusionConfig{Root: node == 0, Units: load.Units, Timeout: e.timeout, FirstLap: boots.Uint64(), Laps: laps}
		if laps != 0 {
			cfg.FirstLap %= laps
		}
		return stabilize.NewExclusion(cfg, len(tree[node]), singly(send))
	})
	e.lap = e.Nodes[0].State.Lap
	e.members = members(e.Net, func(x *stabilize.Exclusion) *stabilize.Exclusion { return x })
	e.inFlight = inFlight(e.Net, func(t stabilize.Token) stabilize.Token { return t })
	e.delivered = func(node int) {
		if node == 0 {
			e.watch(e.Nodes[0], e.faults, func() bool { return true })
		}
	}
	return e
}

// Step lets one user act, and then the scheduler.
func (e *Exclusion) Step() {
	if node := e.rng.IntN(e.Size()); !e.crashed[node] {
		use(e.Nodes[node], e.load, e.rng)
	}
	e.Net.Step()
}

// Corrupt implements [System].
func (e *Exclusion) Corrupt(node int, choose Choose) {
	e.corruptExclusion(e.Nodes[node], node == 0, choose)
	e.litter(node, choose, func() stabilize.Token { return e.arbitraryToken(choose) })
}

// Legitimate implements [System].
func (e *Exclusion) Legitimate() bool { return e.checkpoint == e.faults && e.exact(e.Nodes[0]) }

// Describe gives the units in use in brackets, a waiting request as
// gathered/needed, and an exclamation mark for the priority token.
func (e *Exclusion) Describe(node int) string { return describeTokens(e.Nodes[node]) }

// Network is k-out-of-l exclusion over a spanning tree. It is legitimate when
// the tree is, reaches every live node, and carries a legitimate [Exclusion].
type Network struct {
	*Net[stabilize.Packet, *stabilize.Network]
	spanning[stabilize.Packet, *stabilize.Network]
	tokens
}

// NewNetwork returns freshly booted nodes on g.
func NewNetwork(g Graph, load Load, o Options) *Network {
	n := &Network{tokens: tokens{load: load, laps: fewestLaps(len(g), o.Garbage), timeout: lapTimeout(g, load, o)}}
	period, boots := beatPeriod(g, o), newRand(o.Seed, bootStream)
	n.Net = NewNet(g, o, func(node int, send stabilize.Send[stabilize.Packet]) *stabilize.Network {
		return stabilize.NewNetwork(
			stabilize.TreeConfig{Root: node == 0, MaxNodes: len(g), Period: period},
			stabilize.ExclusionConfig{Root: node == 0, Units: load.Units, Timeout: n.timeout, FirstLap: boots.Uint64()},
			send)
	})
	n.spanning = spanning[stabilize.Packet, *stabilize.Network]{
		net: n.Net, period: period, beat: packetBeat,
		tree: func(m *stabilize.Network) *stabilize.Tree { return m.Tree },
	}
	n.members = members(n.Net, func(m *stabilize.Network) *stabilize.Exclusion { return m.Exclusion })
	n.inFlight = inFlight(n.Net, func(p stabilize.Packet) stabilize.Token { return p.Token })
	n.delivered = func(node int) {
		if node == 0 {
			n.watch(n.Nodes[0].Exclusion, n.faults, n.confined)
		}
	}
	return n
}

// Step lets one user act, and then the scheduler.
func (n *Network) Step() {
	if node := n.rng.IntN(n.Size()); !n.crashed[node] {
		use(n.Nodes[node].Exclusion, n.load, n.rng)
	}
	n.Net.Step()
}

// Corrupt implements [System].
func (n *Network) Corrupt(node int, choose Choose) {
	n.corruptTree(node, choose)
	n.Nodes[node].Advance(0) // to give the exclusion the corrupt tree's ports
	n.corruptExclusion(n.Nodes[node].Exclusion, node == 0, choose)
	n.litter(node, choose, func() stabilize.Packet { return arbitraryPacket(&n.spanning, &n.tokens, choose) })
}

// Legitimate implements [System].
func (n *Network) Legitimate() bool {
	return n.checkpoint == n.faults && n.spans() && n.exact(n.Nodes[0].Exclusion)
}

// Describe joins the descriptions of [Tree] and [Exclusion].
func (n *Network) Describe(node int) string {
	return n.describeTree(node) + " " + describeTokens(n.Nodes[node].Exclusion)
}

func packetBeat(p stabilize.Packet) (stabilize.Beat, bool) { return p.Beat, p.Token.Kind == 0 }

func arbitraryPacket[M any, N stabilize.Machine[M]](s *spanning[M, N], t *tokens, choose Choose) stabilize.Packet {
	if choose.flag() {
		return stabilize.Packet{Beat: s.arbitraryBeat(choose)}
	}
	return stabilize.Packet{Token: t.arbitraryToken(choose)}
}

// use makes a node's next move: a release if it can, and otherwise a request.
func use(x *stabilize.Exclusion, load Load, rng *rand.Rand) {
	if s := &x.State; len(s.Grants) > 0 {
		x.Release(s.Grants[0].ID)
	} else if s.Need == 0 {
		x.Request(1 + rng.IntN(load.MaxRequest))
	}
}

// singly sends each resource token as a message of its own, which gives the
// scheduler the most orders to try.
func singly(send stabilize.Send[stabilize.Token]) stabilize.Send[stabilize.Token] {
	return func(port int, t stabilize.Token) {
		for ; t.Kind == stabilize.Resource && t.Units > 1; t.Units-- {
			send(port, stabilize.Token{Kind: stabilize.Resource, Units: 1})
		}
		send(port, t)
	}
}

// lapTimeout is above the usual time that the controller takes to come back.
func lapTimeout(g Graph, load Load, o Options) time.Duration {
	if o.Scheduler == Central {
		return ticks(4 * len(g) * (load.Units + 3))
	}
	return ticks(8 * (len(g) + load.Units))
}
