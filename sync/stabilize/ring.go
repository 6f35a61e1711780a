package stabilize

// RingNode is one node of Dijkstra's K-state token ring. With K at least the
// number of nodes, the ring comes to hold exactly one privilege under any
// scheduler, fair or not.
type RingNode struct {
	Root bool // true at exactly one node
	K    int
	X    int // in 0..K-1
}

// Enabled reports whether n holds a privilege, given its predecessor.
func (n RingNode) Enabled(prev RingNode) bool {
	return n.Root == (n.X == prev.X)
}

// Step returns n after it has used its privilege, if it holds one.
func (n RingNode) Step(prev RingNode) RingNode {
	if !n.Root {
		n.X = prev.X
	} else if n.Enabled(prev) {
		n.X = (n.X + 1) % n.K
	}
	return n
}
