package sim

import (
	"fmt"

	"github.com/braid/braid/sync/stabilize"
)

// reader is a node that moves by reading one other node.
type reader[N any] interface {
	Enabled(other N) bool
	Step(other N) N
}

// memory schedules nodes that share memory. All the nodes that move in a step
// read the state from before it.
type memory[N reader[N]] struct {
	base
	Nodes  []N
	reads  func(node int) N
	movers []int
	moved  []N
}

// Size implements [System].
func (m *memory[N]) Size() int { return len(m.Nodes) }

// Step implements [System].
func (m *memory[N]) Step() {
	movers := m.opts.Scheduler.pick(m.rng, m.enabled())
	m.moved = m.moved[:0]
	for _, i := range movers {
		m.moved = append(m.moved, m.Nodes[i].Step(m.reads(i)))
	}
	for k, i := range movers {
		m.Nodes[i] = m.moved[k]
	}
}

// enabled returns the nodes that can move, in memory that the next call reuses.
func (m *memory[N]) enabled() []int {
	m.movers = m.movers[:0]
	for i, n := range m.Nodes {
		if n.Enabled(m.reads(i)) {
			m.movers = append(m.movers, i)
		}
	}
	return m.movers
}

// Ring is Dijkstra's K-state ring. It is legitimate with exactly one privilege.
type Ring struct{ memory[stabilize.RingNode] }

// NewRing returns a legitimate ring of n nodes that count modulo k.
func NewRing(n, k int, o Options) *Ring {
	r := &Ring{}
	r.base = newBase(o)
	for i := range n {
		r.Nodes = append(r.Nodes, stabilize.RingNode{Root: i == 0, K: k})
	}
	r.reads = func(i int) stabilize.RingNode { return r.Nodes[(i+n-1)%n] }
	return r
}

// Corrupt implements [System].
func (r *Ring) Corrupt(node int, choose Choose) { r.Nodes[node].X = choose(r.Nodes[node].K) }

// Legitimate implements [System].
func (r *Ring) Legitimate() bool { return len(r.enabled()) == 1 }

// Describe gives the node's value, and a star if it is privileged.
func (r *Ring) Describe(node int) string {
	n := r.Nodes[node]
	return fmt.Sprint(n.X) + mark(n.Enabled(r.reads(node)), "*")
}

// Set is the maximal independent set. It is legitimate when no two dominators
// are adjacent, and every other node is reading one that beats it.
type Set struct {
	memory[stabilize.SetNode]
	graph Graph
}

// NewSet returns nodes on g, coloured by their number and all outside the set.
func NewSet(g Graph, o Options) *Set {
	s := &Set{graph: g}
	s.base = newBase(o)
	for i, neighbors := range g {
		s.Nodes = append(s.Nodes, stabilize.SetNode{Color: i, Degree: len(neighbors)})
	}
	s.reads = func(i int) stabilize.SetNode {
		if len(g[i]) == 0 {
			return s.Nodes[i]
		}
		return s.Nodes[g[i][s.Nodes[i].Cursor]]
	}
	return s
}

// Corrupt implements [System].
func (s *Set) Corrupt(node int, choose Choose) {
	n := &s.Nodes[node]
	n.Dominator, n.Cursor = choose.flag(), choose(max(n.Degree, 1))
}

// Legitimate implements [System].
func (s *Set) Legitimate() bool {
	for i, n := range s.Nodes {
		if !n.Dominator && !n.Beaten(s.reads(i)) {
			return false
		}
		for _, j := range s.graph[i] {
			if n.Dominator && s.Nodes[j].Dominator {
				return false
			}
		}
	}
	return true
}

// Describe gives "in" for a dominator, and otherwise the node that it is reading.
func (s *Set) Describe(node int) string {
	if s.Nodes[node].Dominator {
		return "in"
	}
	return fmt.Sprint(">", s.reads(node).Color)
}

func mark(on bool, text string) string {
	if on {
		return text
	}
	return ""
}
