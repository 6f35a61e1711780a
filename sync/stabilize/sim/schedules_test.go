package sim

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize"
)

// search follows every choice of move, from every choice of start.
func search(t *testing.T, state transcript, start, move func(Choose)) *stateGraph {
	outcomes := func(act func(Choose)) (states []string) {
		everyChoice(func(choose Choose) {
			act(choose)
			states = append(states, state.capture())
		})
		return states
	}
	g := explore(outcomes(start), func(from string) []string {
		return outcomes(func(choose Choose) {
			state.restore(from)
			move(choose)
		})
	})
	t.Logf("%d states", len(g.states))
	return g
}

// chosenStep is a synchronous step that any link may sit out, within MaxDelay.
func (n *Net[M, N]) chosenStep(choose Choose) {
	for i := range n.links {
		l := &n.links[i]
		canWait := len(l.queue) > 0 && n.now+1-l.queue[0].sent < n.MaxDelay
		l.heldUntil = n.now + bit(canWait && choose.flag())
	}
	n.Step()
}

// slowestRecovery searches every state of s, and every way to delay its
// messages by up to MaxDelay steps. It checks that no run leaves the legitimate
// states or stays out of them for ever, and returns the most steps that one takes.
func slowestRecovery[M any, N stabilize.Machine[M]](t *testing.T, s System, net *Net[M, N], state transcript) (steps int) {
	g := search(t, state, func(choose Choose) {
		for node := range s.Size() {
			s.Corrupt(node, choose)
		}
	}, net.chosenStep)

	legitimate := make([]bool, len(g.states))
	var late []int32 // the states from which a run can be illegitimate after so many steps
	for i := range g.states {
		state.restore(g.states[i])
		if legitimate[i] = s.Legitimate(); !legitimate[i] {
			late = append(late, int32(i))
		}
	}
	for ; len(late) > 0; steps++ {
		require.Less(t, steps, 100, "no convergence")
		var earlier []int32
		for _, i := range late {
			earlier = append(earlier, g.from[i]...)
		}
		slices.Sort(earlier)
		late = slices.Compact(earlier)
		require.False(t, slices.ContainsFunc(late, func(i int32) bool { return legitimate[i] }), "no closure")
	}
	return steps
}

func TestSmallestTreeStabilizesUnderEverySchedule(t *testing.T) {
	tree := NewTree(Complete(2), Options{Scheduler: Synchronous, Garbage: bit(*full)})
	tree.MaxDelay = 2
	steps := slowestRecovery(t, tree, tree.Net, func(s scribe) {
		for _, m := range tree.Nodes {
			s.tree(&m.State)
			s.timer(&m.State.Timer)
		}
		links(s, tree.Net, s.beat)
	})
	t.Logf("%d steps at most", steps)
	assert.LessOrEqual(t, steps, int(tree.period/Tick)+2*tree.MaxDelay, "one beat, there and back")
}

func TestSmallestElectionStabilizesUnderEverySchedule(t *testing.T) {
	const delay = 2
	e := NewElection(2, delay, Options{Scheduler: Synchronous, Garbage: bit(*full)})
	steps := slowestRecovery(t, e, e.Net, func(s scribe) {
		for _, m := range e.Nodes {
			number(s, &m.State.Leader)
			s.timer(&m.State.Timer, &m.State.Silence)
		}
		links(s, e.Net, func(m *stabilize.Alive) { number(s, &m.ID) })
	})
	t.Logf("%d steps at most", steps)
	assert.LessOrEqual(t, steps, 15*delay)
}

// The exclusion layer starts as it boots, since the two layers together have
// too many states. Its own are searched over a tree that is already right.
func TestSmallestNetworkStabilizesUnderEverySchedule(t *testing.T) {
	if !*full {
		t.Skip("needs -full")
	}
	const laps = 2
	n := NewNetwork(Complete(2), Load{1, 1}, Options{})
	n.delivered = nil
	state := transcript(func(s scribe) {
		for _, m := range n.Nodes {
			m.Tree.State.Timer, m.Exclusion.State.Timer = 0, 0
			if s.tree(&m.Tree.State) {
				m.Advance(0)
			}
			m.Exclusion.State.Lap %= laps
			s.exclusion(&m.Exclusion.State, true)
		}
		links(s, n.Net, func(p *stabilize.Packet) {
			p.Token.Lap %= laps
			s.packet(p)
		})
	})
	booted := state.capture()
	g := search(t, state, func(choose Choose) {
		state.restore(booted)
		for node, m := range n.Nodes {
			n.corruptTree(node, choose)
			m.Advance(0)
		}
	}, func(choose Choose) {
		node := choose(2)
		switch m := n.Nodes[node]; choose(4) {
		case 0:
			n.Deliver(1-node, node)
		case 1:
			use(m.Exclusion, n.load, n.rng)
		case 2: // a beat waits for the last one to arrive, or the states would be endless
			if !slices.ContainsFunc(n.InFlight(node, 1-node), func(p stabilize.Packet) bool { return p.Token.Kind == 0 }) {
				m.Tree.State.Timer = n.period
				m.Advance(0)
			}
		case 3:
			if controllerLost(&n.tokens) {
				m.Exclusion.Advance(n.timeout)
			}
		}
	})
	g.stabilizes(t, func(at string) bool {
		state.restore(at)
		return n.spans() && n.exact(n.Nodes[0].Exclusion)
	})
}

// renumber makes the lap numbers small. It keeps their order, and which of them
// are equal or consecutive, which is all that the machines look at.
func renumber(l *Leased) {
	var laps []*uint64
	token := func(t *stabilize.Token) {
		if t.Kind == stabilize.Controller {
			laps = append(laps, &t.Lap)
		}
	}
	root, leaf := l.Nodes[0], l.Nodes[1]
	if leaf.Exclusion.State.NoLap {
		leaf.Exclusion.State.Lap = leaf.State.Lap
	}
	laps = append(laps, &root.Exclusion.State.Lap, &root.State.Epoch, &root.State.Floor, &leaf.Exclusion.State.Lap, &leaf.State.Epoch, &leaf.State.Lap)
	laps = append(laps, &leaf.State.Floor)
	for i, f := range root.State.Shortfalls {
		if f.From != f.To {
			laps = append(laps, &root.State.Shortfalls[i].From, &root.State.Shortfalls[i].To)
		}
	}
	for i := range root.State.Parked {
		token(&root.State.Parked[i])
	}
	for _, link := range l.links {
		for i := range link.queue {
			if p := &link.queue[i].message; p.Token.Kind != 0 {
				token(&p.Token)
				laps = append(laps, &p.Epoch, &p.Floor)
			}
		}
	}
	latest, renamed := root.Exclusion.State.Lap, uint64(100)
	slices.SortFunc(laps, func(a, b *uint64) int { return cmp.Compare(latest-*a, latest-*b) })
	for _, lap := range laps {
		renamed -= min(latest-*lap, 2)
		latest, *lap = *lap, renamed
	}
}

// Leased has too many timers to start from every state. This starts from a
// system at rest, and lets one fault strike at any moment. A cut lasts any time.
func TestSmallestLeasedIsSafeAndRecoversUnderEverySchedule(t *testing.T) {
	if !*full {
		t.Skip("needs -full")
	}
	t.Run("root restart", func(t *testing.T) { searchLeased(t, func(l *Leased) { l.Restart(0) }) })
	t.Run("leaf restart", func(t *testing.T) { searchLeased(t, func(l *Leased) { l.Restart(1) }) })
	t.Run("cut", func(t *testing.T) { searchLeased(t, func(l *Leased) { l.Cut(0, 1) }) })
}

func searchLeased(t *testing.T, fault func(*Leased)) {
	l := NewLeased(Complete(2), Load{1, 1}, Options{Scheduler: Synchronous})
	l.Idle, l.cfg.TTL = true, ticks(24)
	l.Restart(0)
	l.Restart(1)
	var struck bool
	var stopping int // steps for which a lost lease is still in use
	state := transcript(func(s scribe) {
		for _, m := range l.Nodes {
			v := &m.State
			retreed, ports := s.tree(&m.Tree.State), slices.Clone(v.Ports)
			list(s, &ports, func(port *int) { number(s, port) })
			if retreed || !slices.Equal(ports, v.Ports) {
				rewire(m, ports)
			}
			s.exclusion(&m.Exclusion.State, true)
			number(s, &v.Epoch, &v.Lap, &v.Floor)
			number(s, &v.Want)
			number(s, &v.Told)
			s.flag(&v.Confirmed, &v.Miscounted, &v.Surplus)
			s.timer(&m.Tree.State.Timer, &m.Exclusion.State.Timer, &v.SinceLap, &v.Valid, &v.Rest, &v.Wait, &v.Doubt, &v.Pause)
			list(s, &v.Demands, func(d *stabilize.Demand) { number(s, d) })
			list(s, &v.Parked, s.token)
			list(s, &v.Shortfalls, func(f *stabilize.Shortfall) {
				number(s, &f.Units)
				number(s, &f.From, &f.To)
				s.timer(&f.Wait)
				s.flag(&f.Boot)
			})
		}
		links(s, l.Net, func(p *stabilize.LeasePacket) {
			s.packet(&p.Packet)
			number(s, &p.Epoch, &p.Floor)
			number(s, &p.Demand)
			number(s, &p.Notice)
			s.timer(&p.Rest)
		})
		s.flag(&struck)
		number(s, &stopping)
	})
	g := search(t, state, func(Choose) {
		for len(l.Nodes[0].State.Shortfalls) > 0 {
			l.Step()
		}
		renumber(l)
	}, func(choose Choose) {
		l.uses, l.Lost = nil, 0
		for _, m := range l.Nodes {
			if grants := m.Exclusion.State.Grants; len(grants) > 0 && choose.flag() {
				m.Release(grants[0].ID)
			} else if len(grants) == 0 && m.State.Want == 0 && choose.flag() {
				m.Request(1)
			}
		}
		if l.links[0].cut && choose.flag() {
			l.Mend(0, 1)
		} else if !struck && choose.flag() {
			struck = true
			fault(l)
		}
		l.chosenStep(choose)
		stopping = max(stopping-1, l.Lost*2*l.TTL()) // a pause, and a stop
		renumber(l)
	})
	g.stabilizes(t, func(at string) bool {
		state.restore(at)
		require.LessOrEqual(t, l.InUse()+bit(stopping > 0), 1)
		return l.exact(l.Nodes[0].Exclusion)
	})
}

// rewire brings what a node of two derives from its tree and its Ports into line
// with them. It leaves the rest of the state, and the links, in disorder.
func rewire(m *stabilize.Leased, ports []int) {
	follow := func(neighbors []stabilize.Neighbor) {
		m.Tree.State.Neighbors, m.State.Parked, m.Exclusion.State.Timer = neighbors, nil, 0
		m.Advance(0)
	}
	neighbors := m.Tree.State.Neighbors
	if m.State.Ports = nil; m.Tree.State.Distance == 0 { // the root's Ports can lag behind its tree
		follow([]stabilize.Neighbor{{Beat: stabilize.Beat{Parent: len(ports) > 1}}})
	}
	follow(neighbors)
}
