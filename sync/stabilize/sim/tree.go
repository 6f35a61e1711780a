package sim

import (
	"fmt"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// Tree is the breadth-first spanning tree. It is legitimate when every node
// has its true distance and parent, and every stored or travelling beat is right.
type Tree struct {
	*Net[stabilize.Beat, *stabilize.Tree]
	spanning[stabilize.Beat, *stabilize.Tree]
}

// NewTree returns freshly booted nodes on g.
func NewTree(g Graph, o Options) *Tree {
	period := beatPeriod(g, o)
	net := NewNet(g, o, func(node int, send stabilize.Send[stabilize.Beat]) *stabilize.Tree {
		return stabilize.NewTree(stabilize.TreeConfig{Root: node == 0, MaxNodes: len(g), Period: period}, send)
	})
	if o.Scheduler == Synchronous {
		net.MaxDelay = 1 // lockstep
	}
	return &Tree{net, spanning[stabilize.Beat, *stabilize.Tree]{
		net: net, period: period,
		tree: func(t *stabilize.Tree) *stabilize.Tree { return t },
		beat: func(b stabilize.Beat) (stabilize.Beat, bool) { return b, true },
	}}
}

// Corrupt implements [System].
func (t *Tree) Corrupt(node int, choose Choose) {
	t.corruptTree(node, choose)
	t.litter(node, choose, func() stabilize.Beat { return t.arbitraryBeat(choose) })
}

// Legitimate implements [System].
func (t *Tree) Legitimate() bool { return t.spans() }

// Describe gives the node's distance, and its parent after a caret.
func (t *Tree) Describe(node int) string { return t.describeTree(node) }

// beatPeriod is slow enough for the scheduler to keep up with the beats.
func beatPeriod(g Graph, o Options) time.Duration {
	if o.Scheduler != Central {
		return ticks(8)
	}
	ports := 1
	for _, neighbors := range g {
		ports += len(neighbors)
	}
	return ticks(4 * ports)
}

// spanning observes the Tree inside each machine of a Net.
type spanning[M any, N stabilize.Machine[M]] struct {
	net    *Net[M, N]
	period time.Duration
	tree   func(N) *stabilize.Tree
	beat   func(M) (stabilize.Beat, bool)

	// The true tree, as of a number of faults.
	distance, parent []int
	asOf             int
}

func (s *spanning[M, N]) arbitraryBeat(choose Choose) stabilize.Beat {
	return stabilize.Beat{Distance: int32(choose(s.net.Size() + 1)), Parent: choose.flag()}
}

func (s *spanning[M, N]) corruptTree(node int, choose Choose) {
	t := &s.tree(s.net.Nodes[node]).State
	t.Distance, t.Parent = choose(s.net.Size()+1), stabilize.NoPort
	t.Timer = ticks(choose(2)) * (s.period/Tick - 1) // the two extremes
	if i := choose(len(t.Neighbors) + 1); i < len(t.Neighbors) && node != 0 {
		t.Parent = t.Neighbors[i].Port
	}
	for i := range t.Neighbors {
		t.Neighbors[i].Beat = s.arbitraryBeat(choose)
	}
}

// survey finds the true tree over the links that are up.
func (s *spanning[M, N]) survey() {
	n := s.net
	s.distance, s.parent, s.asOf = make([]int, n.Size()), make([]int, n.Size()), n.faults
	for node := range s.distance {
		s.distance[node], s.parent[node] = n.Size(), stabilize.NoPort
	}
	s.distance[0] = 0
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		for port, peer := range n.graph[node] {
			switch {
			case !n.links[n.first[node]+port].up:
			case s.distance[peer] == n.Size():
				s.distance[peer] = s.distance[node] + 1
				queue = append(queue, peer)
			case s.distance[peer] < s.distance[node] && s.parent[node] == stabilize.NoPort:
				s.parent[node] = port
			}
		}
	}
}

func (s *spanning[M, N]) spans() bool {
	n := s.net
	if s.asOf != n.faults {
		s.survey()
	}
	trueBeat := func(from, to int) stabilize.Beat {
		port := s.parent[from]
		return stabilize.Beat{Distance: int32(s.distance[from]), Parent: port != stabilize.NoPort && n.graph[from][port] == to}
	}
	for node, m := range n.Nodes {
		if n.crashed[node] {
			continue
		}
		t := &s.tree(m).State
		if t.Distance != s.distance[node] || t.Parent != s.parent[node] {
			return false
		}
		for _, heard := range t.Neighbors {
			if heard.Beat != trueBeat(n.graph[node][heard.Port], node) {
				return false
			}
		}
	}
	for l, m := range n.messages() {
		if b, ok := s.beat(m); ok && b != trueBeat(l.from, l.to) {
			return false
		}
	}
	return true
}

// confined reports whether the tree is right, and only beats travel off it.
func (s *spanning[M, N]) confined() bool {
	if !s.spans() {
		return false
	}
	for l, m := range s.net.messages() {
		back := s.net.between(l.to, l.from)
		if _, beat := s.beat(m); !beat && s.parent[l.to] != l.port && s.parent[l.from] != back.port {
			return false
		}
	}
	return true
}

func (s *spanning[M, N]) describeTree(node int) string {
	t := &s.tree(s.net.Nodes[node]).State
	if t.Parent == stabilize.NoPort {
		return fmt.Sprint(t.Distance)
	}
	return fmt.Sprintf("%d^%d", t.Distance, s.net.graph[node][t.Parent])
}
