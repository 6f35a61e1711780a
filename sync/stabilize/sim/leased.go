package sim

import (
	"slices"
	"time"

	"github.com/braid/braid/sync/stabilize"
)

// Leased is the machine behind package treesem. Its users hold several leases
// at once, cancel requests, and go on using a lost lease for a while.
//
// It is legitimate when it would be as a [Network], every node is in the
// root's epoch, and no lease has been lost since the checkpoint.
type Leased struct {
	*Net[stabilize.LeasePacket, *stabilize.Leased]
	spanning[stabilize.LeasePacket, *stabilize.Leased]
	tokens

	// Idle stops the users from doing anything.
	Idle bool
	// StopTime is the steps for which a user goes on with a lease that it knows
	// is lost, not counting those in which it is paused. It starts as half a TTL.
	StopTime int
	// Grants and Lost count the leases that have begun, and ended unreleased.
	Grants, Lost int
	// Peak is the most units that were ever in use at once, by the users' own
	// books: from a grant until its release, its user's crash, or StopTime
	// after its loss.
	Peak int

	cfg       stabilize.LeasedConfig
	uses      []leaseUse
	hoards    []bool                    // for each node, whether its user keeps leases until they are lost
	leaving   map[*stabilize.Leased]int // the step at which each stops waiting for its neighbours
	lostAt    int                       // Lost, at the last checkpoint
	soundLaps int                       // in a row
	soundAsOf int                       // the number of faults before them
}

type leaseUse struct {
	machine     *stabilize.Leased
	node, units int
	id          uint64
	stopsAt     int  // a step, or 0 while the lease is live
	left        bool // its node has left, and the user runs on without it
}

// NewLeased returns freshly booted nodes on g. Messages take 1 or 2 steps.
func NewLeased(g Graph, load Load, o Options) *Leased {
	l := &Leased{cfg: stabilize.LeasedConfig{MaxNodes: len(g), Units: load.Units, TTL: ticks(32 * len(g))}}
	l.tokens = tokens{load: load, laps: fewestLaps(len(g), o.Garbage), timeout: l.cfg.TTL / 4}
	boots := newRand(o.Seed, bootStream)
	l.Net = NewNet(g, o, func(node int, send stabilize.Send[stabilize.LeasePacket]) *stabilize.Leased {
		cfg := l.cfg
		cfg.Root, cfg.FirstLap = node == 0, boots.Uint64()
		cfg.Granted = func(id uint64) int { return l.begin(node, id) }
		cfg.Lost = func(id uint64) { l.lose(node, id) }
		return stabilize.NewLeased(cfg, send)
	})
	l.MaxDelay, l.hoards = 2, make([]bool, len(g))
	l.StopTime, l.leaving = l.TTL()/2, map[*stabilize.Leased]int{}
	l.spanning = spanning[stabilize.LeasePacket, *stabilize.Leased]{
		net: l.Net, period: l.cfg.Period(),
		tree: func(m *stabilize.Leased) *stabilize.Tree { return m.Tree },
		beat: func(p stabilize.LeasePacket) (stabilize.Beat, bool) { return packetBeat(p.Packet) },
	}
	l.members = members(l.Net, func(m *stabilize.Leased) *stabilize.Exclusion { return m.Exclusion })
	onLinks := inFlight(l.Net, func(p stabilize.LeasePacket) stabilize.Token { return p.Token })
	l.inFlight = func(yield func(stabilize.Token) bool) {
		slices.Values(slices.AppendSeq(slices.Clone(l.Nodes[0].State.Parked), onLinks))(yield)
	}
	return l
}

// TTL returns the nodes' TTL, in steps.
func (l *Leased) TTL() int { return int(l.cfg.TTL / Tick) }

// Pause is as for a [Net], and holds up the node's users too.
func (l *Leased) Pause(node, steps int) {
	from := max(l.pauses[node].until, l.now)
	l.Net.Pause(node, steps)
	for i, u := range l.uses {
		if u.machine == l.Nodes[node] && u.stopsAt > l.now {
			l.uses[i].stopsAt += l.pauses[node].until - from
		}
	}
}

// Leave has a node that is running leave in good order. It counts as crashed
// from when it has left and its messages have arrived, or else after a TTL.
func (l *Leased) Leave(node int) {
	if !l.running(node) {
		return
	}
	m := l.Nodes[node]
	l.faults++
	l.leaving[m] = l.now + l.TTL()
	m.Leave()
	for i, u := range l.uses {
		l.uses[i].left = u.left || u.machine == m
	}
}

func (l *Leased) running(node int) bool {
	_, leaving := l.leaving[l.Nodes[node]]
	return !l.crashed[node] && !l.Paused(node) && !leaving
}

func (l *Leased) finishLeaving() {
	for node, m := range l.Nodes {
		deadline, leaving := l.leaving[m]
		if !leaving {
			continue
		}
		sending := slices.ContainsFunc(l.graph[node], func(peer int) bool { return len(l.between(node, peer).queue) > 0 })
		if m.Left() && !sending || l.now >= deadline {
			l.Crash(node)
			delete(l.leaving, m)
		}
	}
}

// Step lets one user act, and then the scheduler.
func (l *Leased) Step() {
	if node := l.rng.IntN(l.Size()); l.running(node) && !l.Idle {
		l.act(node)
	}
	l.Net.Step()
	l.finishLeaving()
	if l.soundAsOf != l.faults {
		l.soundLaps, l.soundAsOf = 0, l.faults
	}
	if l.lapEnded(l.Nodes[0].Exclusion) && l.checkpoint != l.faults {
		// Laps end inside the root, where no observer can stop the clock. So
		// a checkpoint here is a run of laps that each left things in order.
		const enough = 4
		if l.soundLaps++; !l.sound() {
			l.soundLaps = 0
		} else if l.soundLaps >= enough {
			l.checkpoint, l.lostAt = l.faults, l.Lost
		}
	}
}

func (l *Leased) act(node int) {
	m := l.Nodes[node]
	grants := m.Exclusion.State.Grants
	switch roll := l.rng.IntN(16); {
	case roll < 4 && len(grants) > 0 && !l.hoards[node]:
		id := grants[l.rng.IntN(len(grants))].ID
		l.uses = slices.DeleteFunc(l.uses, func(u leaseUse) bool { return u.machine == m && u.id == id })
		m.Release(id)
	case roll == 4:
		m.Cancel()
	case roll > 8 && m.State.Want == 0:
		m.Request(1 + l.rng.IntN(l.load.MaxRequest))
	}
}

func (l *Leased) begin(node int, id uint64) (next int) {
	m := l.Nodes[node]
	grants := m.Exclusion.State.Grants
	l.uses = slices.DeleteFunc(l.uses, func(u leaseUse) bool {
		return l.died(u) || u.stopsAt != 0 && u.stopsAt <= l.now
	})
	l.uses = append(l.uses, leaseUse{machine: m, node: node, id: id, units: grants[len(grants)-1].Units})
	inUse := 0
	for _, u := range l.uses {
		inUse += u.units
	}
	l.Grants++
	l.Peak = max(l.Peak, inUse)
	if l.Idle || l.rng.IntN(4) > 0 {
		return 0
	}
	return 1 + l.rng.IntN(l.load.MaxRequest)
}

func (l *Leased) died(u leaseUse) bool {
	return !u.left && (l.crashed[u.node] || l.Nodes[u.node] != u.machine)
}

func (l *Leased) lose(node int, id uint64) {
	l.Lost++
	for i, u := range l.uses {
		if u.machine == l.Nodes[node] && u.id == id {
			l.uses[i].stopsAt = l.now + l.StopTime
		}
	}
}

// Corrupt implements [System].
func (l *Leased) Corrupt(node int, choose Choose) {
	m, ttl := l.Nodes[node], l.cfg.TTL
	l.corruptTree(node, choose)
	m.State.Ports = nil
	m.Advance(0) // to give the exclusion the corrupt tree's ports
	l.corruptExclusion(m.Exclusion, node == 0, choose)
	l.uses = slices.DeleteFunc(l.uses, func(u leaseUse) bool { return u.machine == m })

	lap := func() uint64 { return l.arbitraryLap(choose) }
	demand := func() stabilize.Demand { return stabilize.Demand(choose(8)) }
	timer := func(limit time.Duration) time.Duration { return choose.timer(limit + Tick) }
	units := func() int { return choose(l.load.Units + 2) }
	s := stabilize.LeasedState{
		Epoch: lap(), Floor: lap(), Rest: timer(l.period), Ports: m.State.Ports,
		Want: choose(l.load.MaxRequest + 1), Waited: choose(4), Hurried: choose.flag(),
	}
	for range s.Ports {
		s.Demands = append(s.Demands, demand())
	}
	if node == 0 {
		s.Wait, s.Doubt, s.Pause = timer(l.cfg.Quarantine()), timer(l.period), timer(l.period)
		s.Miscounted, s.Surplus = choose.flag(), choose.flag()
		for range choose(3) {
			s.Shortfalls = append(s.Shortfalls, stabilize.Shortfall{
				Units: units(), Wait: timer(l.cfg.Quarantine()), From: lap(), To: lap(), Boot: choose.flag(),
			})
		}
		for range choose(l.opts.Garbage + 1) {
			s.Parked = append(s.Parked, l.arbitraryToken(choose))
		}
	} else {
		s.Lap, s.SinceLap, s.Valid, s.Confirmed = lap(), timer(2*ttl), timer(2*ttl), choose.flag()
		s.Told, s.Handover = demand(), units()
	}
	m.State = s
	l.litter(node, choose, func() stabilize.LeasePacket {
		p := stabilize.LeasePacket{
			Packet: arbitraryPacket(&l.spanning, &l.tokens, choose),
			Epoch:  lap(), Floor: lap(), Rest: timer(l.period), Demand: demand(),
		}
		if p.Beat.Parent = choose.flag(); p.Token.Kind == 0 {
			p.Notice, p.Token.Units = stabilize.Notice(choose(int(stabilize.LeavingAck)+1)), int32(units())
		}
		return p
	})
}

// Legitimate implements [System].
func (l *Leased) Legitimate() bool {
	return l.checkpoint == l.faults && l.Lost == l.lostAt && l.sound()
}

func (l *Leased) sound() bool {
	root := l.Nodes[0]
	for node, m := range l.Nodes {
		current := node == 0 || m.State.Epoch == root.State.Epoch && m.State.Confirmed
		if !l.crashed[node] && (!current || !backed(m.Exclusion)) {
			return false
		}
	}
	return !l.crashed[0] && !root.State.Miscounted && len(root.State.Shortfalls) == 0 && l.confined() && l.exact(root.Exclusion)
}

// Describe is as for a [Network].
func (l *Leased) Describe(node int) string {
	return l.describeTree(node) + " " + describeTokens(l.Nodes[node].Exclusion)
}
