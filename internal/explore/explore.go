// Package explore checks a protocol among a few processes by visiting every state
// that any interleaving of their steps can reach.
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

// MaxProcesses is how many processes a protocol may have.
const MaxProcesses = 6

// A State is the variables, and the name of each process's next step.
type State[V comparable] struct {
	Vars V
	At   [MaxProcesses]string
}

// Run explores the processes from the zero value of V.
func Run[V comparable](processes ...Process[V]) *Graph[V] {
	var start State[V]
	for who, p := range processes {
		start.At[who] = p.Steps[0].Name
	}
	g := &Graph[V]{processes: processes, nodes: []*node[V]{{state: start}}}
	index := map[State[V]]int{start: 0}
	for i := 0; i < len(g.nodes); i++ {
		from := g.nodes[i]
		for who, p := range processes {
			to, step, ok := p.move(from.state, who)
			from.next[who], from.excused[who] = blocked, !ok || step.Optional
			if !ok {
				continue
			}
			j, seen := index[to]
			if !seen {
				j, index[to] = len(g.nodes), len(g.nodes)
				g.nodes = append(g.nodes, &node[V]{state: to, parent: from, mover: who})
			}
			from.next[who] = j
		}
	}
	return g
}

// move takes the next step of p, which is process number who, if it can.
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
