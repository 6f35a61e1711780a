package inspect

// A node is a vertex of a directed graph.
type node struct {
	edges []*node

	index     int // in the order of visits, from 1
	low       int // the least index of an unfinished node that it is known to reach
	component int // shared by the nodes that all reach one another; 0 until finished
}

// A componentSearch finds strongly connected components, by Tarjan's algorithm.
type componentSearch struct {
	visited    int
	unfinished []*node
}

// visit sets the component of n and of all that it reaches, unless that is done.
func (s *componentSearch) visit(n *node) {
	if n.index != 0 {
		return
	}
	s.visited++
	n.index, n.low = s.visited, s.visited
	at := len(s.unfinished)
	s.unfinished = append(s.unfinished, n)
	for _, next := range n.edges {
		if s.visit(next); next.component == 0 {
			n.low = min(n.low, next.low)
		}
	}
	if n.low == n.index {
		for _, member := range s.unfinished[at:] {
			member.component = n.index
		}
		s.unfinished = s.unfinished[:at]
	}
}
