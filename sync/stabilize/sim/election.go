package sim

import (
	"fmt"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// Election is leader election on a complete network, with node numbers as IDs.
// It is legitimate when all live nodes name one live node, only that node's
// messages are in flight, and no follower can time out before the next arrives.
type Election struct {
	*Net[stabilize.Alive, *stabilize.Election]
	period time.Duration
}

// NewElection returns n nodes whose messages take 1 to delay steps.
func NewElection(n, delay int, o Options) *Election {
	e := &Election{period: ticks(delay)}
	e.Net = NewNet(Complete(n), o, func(node int, send stabilize.Send[stabilize.Alive]) *stabilize.Election {
		return stabilize.NewElection(stabilize.ElectionConfig{ID: uint64(node), Period: e.period}, send)
	})
	e.MaxDelay = delay
	return e
}

// Corrupt implements [System]. Its IDs include one that no node has.
func (e *Election) Corrupt(node int, choose Choose) {
	id := func() uint64 { return uint64(choose(e.Size() + 1)) }
	e.Nodes[node].State = stabilize.ElectionState{
		Leader:  id(),
		Timer:   choose.timer(e.period),
		Silence: choose.timer(stabilize.ElectionPatience*e.period + Tick),
	}
	e.litter(node, choose, func() stabilize.Alive { return stabilize.Alive{ID: id()} })
}

// Leader returns the live node that all live nodes name, if there is one.
func (e *Election) Leader() (leader int, ok bool) {
	for node, m := range e.Nodes {
		if e.crashed[node] {
			continue
		}
		if ok && m.State.Leader != uint64(leader) || m.State.Leader >= uint64(e.Size()) {
			return 0, false
		}
		leader, ok = int(m.State.Leader), true
	}
	return leader, ok && !e.crashed[leader]
}

// Legitimate implements [System].
func (e *Election) Legitimate() bool {
	leader, ok := e.Leader()
	if !ok {
		return false
	}
	for _, m := range e.messages() {
		if m.ID != uint64(leader) {
			return false
		}
	}
	for _, node := range e.graph[leader] {
		nextSent := e.period - e.Nodes[leader].State.Timer
		if queue := e.between(leader, node).queue; len(queue) > 0 {
			nextSent = ticks(queue[0].sent - e.now)
		}
		longest := e.Nodes[node].State.Silence + nextSent + e.period
		if !e.crashed[node] && longest > stabilize.ElectionPatience*e.period {
			return false
		}
	}
	return true
}

// Describe gives the leader that the node names, and a star if that is itself.
func (e *Election) Describe(node int) string {
	leader := e.Nodes[node].State.Leader
	return fmt.Sprint(leader) + mark(leader == uint64(node), "*")
}
