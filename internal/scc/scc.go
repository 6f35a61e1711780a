// Package scc finds the strongly connected components of a directed graph, by
// Tarjan's algorithm.
package scc

// A Node is a vertex of the graph.
type Node struct {
	Edges []*Node

	// Component is shared by the nodes that all reach one another. It is 0 until a
	// [Search] has reached the node.
	Component int

	index int // in the order of visits, from 1
	low   int // the least index of an unfinished node that it is known to reach
}

// A Search numbers the components of one graph. The zero value is ready for use.
type Search struct {
	visited    int
	unfinished []*Node
}

// Visit sets the Component of n and of all that it reaches, unless that is done.
func (s *Search) Visit(n *Node) {
	if n.index != 0 {
		return
	}
	s.visited++
	n.index, n.low = s.visited, s.visited
	at := len(s.unfinished)
	s.unfinished = append(s.unfinished, n)
	for _, next := range n.Edges {
		if s.Visit(next); next.Component == 0 {
			n.low = min(n.low, next.low)
		}
	}
	if n.low == n.index {
		for _, member := range s.unfinished[at:] {
			member.Component = n.index
		}
		s.unfinished = s.unfinished[:at]
	}
}
