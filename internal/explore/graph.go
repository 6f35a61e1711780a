package explore

import (
	"slices"

	"github.com/braid/braid/internal/scc"
)

// A Trace lists steps from the start, each as "process: step".
type Trace []string

// A Graph is every reachable state of a protocol.
type Graph[V comparable] struct {
	processes []Process[V]
	nodes     []*node[V] // breadth first, so the first match has the shortest trace
}

type node[V comparable] struct {
	state  State[V]
	parent *node[V] // on a shortest way from the start
	mover  int      // the process whose step leads here from parent

	next    [MaxProcesses]int  // the node that each process's step leads to, or blocked
	excused [MaxProcesses]bool // fairness asks nothing of the process here
}

const blocked = -1

// States returns every reachable state.
func (g *Graph[V]) States() []State[V] {
	states := make([]State[V], len(g.nodes))
	for i, n := range g.nodes {
		states[i] = n.state
	}
	return states
}

// Reach returns a shortest way to a bad state, if there is one.
func (g *Graph[V]) Reach(bad func(State[V]) bool) (Trace, bool) {
	for _, n := range g.nodes {
		if bad(n.state) {
			return g.trace(n), true
		}
	}
	return nil, false
}

// Trap returns a shortest way to a state from which a fair run can stay among
// bad states for ever, if there is one. That covers deadlock and starvation.
//
// Such a run ends up circling in one strongly connected component of bad states,
// and is fair if each process either moves within it or is excused somewhere in it.
func (g *Graph[V]) Trap(bad func(State[V]) bool) (Trace, bool) {
	component := g.components(bad)
	fairTo := make([][MaxProcesses]bool, len(g.nodes)+1) // by component, then process
	for i, n := range g.nodes {
		for who := range g.processes {
			if c := component[i]; c != 0 && (n.excused[who] || component[n.next[who]] == c) {
				fairTo[c][who] = true
			}
		}
	}
	for i, n := range g.nodes {
		if !slices.Contains(fairTo[component[i]][:len(g.processes)], false) {
			return g.trace(n), true
		}
	}
	return nil, false
}

// components returns the strongly connected component of each node, in the graph of
// bad states alone. It is 0 for a node that is not bad.
func (g *Graph[V]) components(bad func(State[V]) bool) []int {
	vertices := make([]*scc.Node, len(g.nodes))
	for i, n := range g.nodes {
		if bad(n.state) {
			vertices[i] = new(scc.Node)
		}
	}
	for i, n := range g.nodes {
		for _, j := range n.next[:len(g.processes)] {
			if vertices[i] != nil && j != blocked && vertices[j] != nil {
				vertices[i].Edges = append(vertices[i].Edges, vertices[j])
			}
		}
	}
	var search scc.Search
	component := make([]int, len(g.nodes))
	for i, v := range vertices {
		if v != nil {
			search.Visit(v)
			component[i] = v.Component
		}
	}
	return component
}

func (g *Graph[V]) trace(to *node[V]) (trace Trace) {
	for n := to; n.parent != nil; n = n.parent {
		trace = append(trace, g.processes[n.mover].Name+": "+n.parent.state.At[n.mover])
	}
	slices.Reverse(trace)
	return trace
}
