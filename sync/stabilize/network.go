package stabilize

import (
	"slices"
	"time"
)

// Packet is the message of a [Network]: a Token or, if that has no Kind, a Beat.
type Packet struct {
	Beat  Beat
	Token Token
}

// Network is one node of k-out-of-l exclusion on any connected network with a
// root. It runs an [Exclusion] over the links that a [Tree] picks. When those
// change it erases its tokens, and leaves the controller to repair the rest.
//
// Requests go to the Exclusion; links, messages and time go to the Network.
type Network struct {
	Tree      *Tree
	Exclusion *Exclusion
	wiring    wiring
}

// NewNetwork returns a node with no links. It panics if the two
// configurations disagree about Root.
func NewNetwork(tree TreeConfig, exclusion ExclusionConfig, send Send[Packet]) *Network {
	must(tree.Root == exclusion.Root, "the tree and the exclusion must have the same root")
	n := &Network{}
	n.Tree = NewTree(tree, func(port int, b Beat) { send(port, Packet{Beat: b}) })
	n.Exclusion = NewExclusion(exclusion, 0, func(i int, t Token) { send(n.wiring[i], Packet{Token: t}) })
	return n
}

// Connect implements [Machine].
func (n *Network) Connect(port int) { n.Tree.Connect(port) }

// Disconnect implements [Machine].
func (n *Network) Disconnect(port int) {
	n.Tree.Disconnect(port)
	n.followTree()
}

// Receive implements [Machine].
func (n *Network) Receive(port int, p Packet) {
	if p.Token.Kind != 0 {
		n.Exclusion.Receive(slices.Index(n.wiring, port), p.Token)
		return
	}
	n.Tree.Receive(port, p.Beat)
	n.followTree()
}

// Advance implements [Machine].
func (n *Network) Advance(elapsed time.Duration) {
	n.Tree.Advance(elapsed)
	n.followTree()
	n.Exclusion.Advance(elapsed)
}

func (n *Network) followTree() {
	if n.wiring.follow(n.Tree) {
		n.Exclusion.erase()
		n.Exclusion.rewire(len(n.wiring))
	}
}
