package stabilize

import (
	"slices"
	"time"
)

// ElectionPatience is how many periods of silence a follower sits through
// before it names itself leader.
const ElectionPatience = 8

// Alive is the message by which a node claims to be the leader.
type Alive struct{ ID uint64 }

// ElectionConfig describes one node of an [Election].
type ElectionConfig struct {
	ID uint64 // unique among the nodes
	// Period is the time between a leader's messages, and the longest that a
	// message may take to arrive.
	Period time.Duration
	// Changed, if set, is called whenever the node names a different leader.
	Changed func(leader uint64)
}

// ElectionState is all that an [Election] remembers.
type ElectionState struct {
	Leader  uint64
	Timer   time.Duration // since the last turn to send
	Silence time.Duration // since the last Alive
}

// Election is one node of the robust leader election of Delporte-Gallet,
// Devismes and Fauconnier. On a complete network with timely links, all live
// nodes come to name the same live node, and then only that node sends.
//
// The winner need not have the smallest ID. Until the nodes agree, and on each
// side of a partition, there can be several leaders: this is not a lock.
type Election struct {
	State ElectionState
	cfg   ElectionConfig
	send  Send[Alive]
	ports []int
}

// NewElection returns a node that names itself until it hears of a better leader.
func NewElection(cfg ElectionConfig, send Send[Alive]) *Election {
	must(cfg.Period > 0, "Period must be positive")
	return &Election{State: ElectionState{Leader: cfg.ID}, cfg: cfg, send: send}
}

// Connect implements [Machine].
func (e *Election) Connect(port int) { e.ports = append(e.ports, port) }

// Disconnect implements [Machine].
func (e *Election) Disconnect(port int) {
	e.ports = slices.DeleteFunc(e.ports, func(p int) bool { return p == port })
}

// Receive implements [Machine].
func (e *Election) Receive(_ int, m Alive) {
	e.State.Silence = 0
	if e.State.Leader != e.cfg.ID || m.ID < e.cfg.ID {
		e.follow(m.ID)
	}
}

// Advance implements [Machine].
func (e *Election) Advance(elapsed time.Duration) {
	s := &e.State
	if due(&s.Timer, elapsed, e.cfg.Period) && s.Leader == e.cfg.ID {
		for _, port := range e.ports {
			e.send(port, Alive{e.cfg.ID})
		}
	}
	if s.Silence += elapsed; s.Silence > ElectionPatience*e.cfg.Period {
		s.Silence = 0
		e.follow(e.cfg.ID)
	}
}

func (e *Election) follow(leader uint64) {
	changed := leader != e.State.Leader
	e.State.Leader = leader
	if changed && e.cfg.Changed != nil {
		e.cfg.Changed(leader)
	}
}
