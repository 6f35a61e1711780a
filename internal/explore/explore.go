// Package explore checks a protocol between two processes by visiting every
// state that any interleaving of their steps can reach.
package explore

import (
	"fmt"
	"slices"
)

// A Step is one atomic action on the shared variables V.
type Step[V comparable] struct {
	Name string         // unique in its process
	When func(V) bool   // if set, the process waits here until it holds
	Do   func(*V)       // if set, the effect
	Next func(V) string // if set, names the next step; "" is the one that follows

	// Optional means that the process may stay here for ever. Any other step is
	// taken in the end if it stays possible, which is weak fairness.
	Optional bool
}

// A Process runs its steps in order.
type Process[V comparable] struct {
	Name  string
	Steps []Step[V]
	Once  bool // stop after the last step, instead of starting again
}

// Finished is where a process is after its last step, if it runs once.
const Finished = "finished"

// A State is the variables, and the name of each process's next step.
type State[V comparable] struct {
	Vars V
	At   [2]string
}

// A Trace lists steps from the start, each as "process: step".
type Trace []string

// A Graph is every reachable state of a protocol.
type Graph[V comparable] struct {
	nodes []node[V] // breadth first, so the first match has the shortest trace
}

type node[V comparable] struct {
	state   State[V]
	trace   Trace
	next    [2]int  // by process; stuck if it cannot move
	excused [2]bool // fairness asks nothing of the process here
}

const stuck = -1

// Run explores a and b from the zero value of V.
func Run[V comparable](a, b Process[V]) *Graph[V] {
	start := State[V]{At: [2]string{a.Steps[0].Name, b.Steps[0].Name}}
	g := &Graph[V]{nodes: []node[V]{{state: start}}}
	index := map[State[V]]int{start: 0}
	for i := 0; i < len(g.nodes); i++ {
		for who, p := range [2]Process[V]{a, b} {
			from := g.nodes[i]
			to, step, ok := p.move(from.state, who)
			g.nodes[i].next[who], g.nodes[i].excused[who] = stuck, !ok || step.Optional
			if !ok {
				continue
			}
			if _, seen := index[to]; !seen {
				index[to] = len(g.nodes)
				g.nodes = append(g.nodes, node[V]{state: to, trace: append(slices.Clip(from.trace), p.Name+": "+step.Name)})
			}
			g.nodes[i].next[who] = index[to]
		}
	}
	return g
}

func (p Process[V]) move(s State[V], who int) (to State[V], step Step[V], ok bool) {
	if s.At[who] == Finished {
		return s, step, false
	}
	i := slices.IndexFunc(p.Steps, func(step Step[V]) bool { return step.Name == s.At[who] })
	if i < 0 {
		panic(fmt.Sprintf("explore: %s has no step %q", p.Name, s.At[who]))
	}
	step = p.Steps[i]
	if step.When != nil && !step.When(s.Vars) {
		return s, step, false
	}
	if step.Do != nil {
		step.Do(&s.Vars)
	}
	switch {
	case step.Next != nil && step.Next(s.Vars) != "":
		s.At[who] = step.Next(s.Vars)
	case p.Once && i == len(p.Steps)-1:
		s.At[who] = Finished
	default:
		s.At[who] = p.Steps[(i+1)%len(p.Steps)].Name
	}
	return s, step, true
}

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
			return n.trace, true
		}
	}
	return nil, false
}

// Trap returns a shortest way to a state from which a fair run can stay among
// bad states for ever, if there is one. That covers deadlock and starvation.
//
// Such a run ends up circling in one strongly connected set of bad states, and
// is fair if each process either moves within that set or is excused somewhere
// in it.
func (g *Graph[V]) Trap(bad func(State[V]) bool) (Trace, bool) {
	reaches := make([]map[int]bool, len(g.nodes))
	for i := range g.nodes {
		reaches[i] = map[int]bool{}
		g.flood(i, bad, reaches[i])
	}
	for i, n := range g.nodes {
		inSet := func(j int) bool { return reaches[i][j] && reaches[j][i] }
		var fair [2]bool
		for j, m := range g.nodes {
			for who := range fair {
				fair[who] = fair[who] || inSet(j) && (m.excused[who] || inSet(m.next[who]))
			}
		}
		if fair[0] && fair[1] {
			return n.trace, true
		}
	}
	return nil, false
}

// flood marks the nodes that i can reach through bad states alone.
func (g *Graph[V]) flood(i int, bad func(State[V]) bool, marked map[int]bool) {
	if i == stuck || marked[i] || !bad(g.nodes[i].state) {
		return
	}
	marked[i] = true
	for _, j := range g.nodes[i].next {
		g.flood(j, bad, marked)
	}
}
