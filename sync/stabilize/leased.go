package stabilize

import (
	"slices"
	"time"
)

// LeasePacket is the message of a [Leased] node.
type LeasePacket struct {
	Packet
	Epoch   uint64 // the token's
	Demand  Demand // towards the root: what the sender's subtree is waiting for
	Rewired bool   // towards the root: the tree has changed, so start a new lap
}

// LeasedConfig describes one node of a [Leased] network. All the nodes must
// agree on MaxNodes, Units and TTL.
type LeasedConfig struct {
	Root     bool
	MaxNodes int // as in TreeConfig
	Units    int
	// TTL is how long a lease outlives its last renewal. A lap of the tree
	// must take well under a quarter of it.
	TTL time.Duration
	// FirstLap must be random, and fresh at every boot of the root.
	FirstLap uint64
	// Granted is as in ExclusionConfig.
	Granted func(id uint64) (next int)
	// Lost, if set, is called when a lease ends without having been released.
	// Its user then has TTL to stop, less any drift between clocks.
	Lost func(id uint64)
}

// Period is the time between beats, and between the laps of an idle system.
// Call Advance at least twice as often, and before every other event.
func (c LeasedConfig) Period() time.Duration { return min(c.TTL/8, 200*time.Millisecond) }

// LeasedState is what a [Leased] node remembers, beside its Tree and Exclusion.
type LeasedState struct {
	Epoch   uint64   // the number of the epoch's first lap
	Want    int      // the size of the waiting request, or 0
	Demands []Demand // what each tree port last reported

	// For every node but the root.
	Lap       uint64        // of the last controller from the parent
	SinceLap  time.Duration // since it came, up to TTL
	Valid     time.Duration // until this node's leases lapse
	Confirmed bool          // Valid was earned in this epoch, so new leases may start
	Told      Demand        // what the parent last heard

	// For the root.
	Supply int           // the resource tokens that this epoch should have
	Floor  uint64        // tokens of epochs before this one have been replaced
	Wait   time.Duration // until missing tokens may be replaced
	Calm   time.Duration // until counts are trusted, after the tree has changed
	Pause  time.Duration // until the next idle lap
	Parked []Token       // waiting at the gate, oldest first
}

// Leased is a [Network] that never has more than Units in use, whatever
// crashes, restarts, or is lost or delayed. Corruption, which includes a
// duplicated message, it repairs only eventually. It is this package's own
// extension, and rests on three rules.
//
// Tokens belong to an epoch. A node uses only those of its own, and the root
// drops the rest. When a count is wrong the root opens a new epoch, whose first
// lap adopts and counts the leases and free tokens that it finds. No other lap
// adopts any.
//
// A lease lives only while laps renew it. A controller is never sent twice, so
// seeing lap c+1 proves that lap c got back to the root after it passed here.
// The node's leases then last until TTL after it saw lap c, however long either
// message took.
//
// The root replaces the missing tokens 2×TTL after it opened the epoch. By then
// every lease that was not adopted has been over for TTL.
//
// Its Tree and Exclusion are there to be inspected. Call only Leased's methods.
type Leased struct {
	State     LeasedState
	Tree      *Tree
	Exclusion *Exclusion
	cfg       LeasedConfig
	send      Send[LeasePacket]
	wiring    wiring
}

// NewLeased returns a node with no links. A root grants nothing for 2×TTL.
func NewLeased(cfg LeasedConfig, send Send[LeasePacket]) *Leased {
	must(cfg.Period() > 0, "TTL must be positive")
	l := &Leased{cfg: cfg, send: send}
	l.Tree = NewTree(
		TreeConfig{Root: cfg.Root, MaxNodes: cfg.MaxNodes, Period: cfg.Period()},
		func(port int, b Beat) { l.emit(port, LeasePacket{Packet: Packet{Beat: b}}) })
	l.Exclusion = NewExclusion(
		ExclusionConfig{Root: cfg.Root, Units: cfg.Units, Granted: l.granted, Timeout: cfg.TTL / 4, FirstLap: cfg.FirstLap},
		0, l.sendToken)
	l.Exclusion.judge, l.Exclusion.erased = l.judge, l.endLeases
	l.State.SinceLap = cfg.TTL
	if cfg.Root {
		// To begin as if interrupted in an epoch's first lap opens another.
		l.State.Epoch, l.State.Floor = cfg.FirstLap, cfg.FirstLap
	}
	l.settle()
	return l
}

// Request is as [Exclusion.Request].
func (l *Leased) Request(units int) {
	l.Exclusion.checkRequest(l.State.Want, units)
	l.State.Want = units
	l.settle()
}

// Cancel is as [Exclusion.Cancel].
func (l *Leased) Cancel() {
	l.State.Want = 0
	l.settle()
}

// Release ends a lease. It ignores one that has already ended.
func (l *Leased) Release(id uint64) {
	l.Exclusion.Release(id)
	l.settle()
}

// Connect implements [Machine].
func (l *Leased) Connect(port int) { l.Tree.Connect(port) }

// Disconnect implements [Machine].
func (l *Leased) Disconnect(port int) {
	l.Tree.Disconnect(port)
	l.settle()
}

// Receive implements [Machine].
func (l *Leased) Receive(port int, p LeasePacket) {
	if p.Token.Kind == 0 {
		l.Tree.Receive(port, p.Beat)
		l.followTree()
	}
	i := slices.Index(l.wiring, port)
	fromParent := i == 0 && !l.cfg.Root
	if i >= 0 && !fromParent {
		l.State.Demands[i] = p.Demand
		if p.Rewired {
			l.reportRewiring()
		}
	}
	if fromParent && p.Token.Kind == Controller {
		l.renew(p.Epoch, p.Token.Lap)
	}
	switch {
	case p.Token.Kind == 0:
	case p.Epoch != l.State.Epoch && l.cfg.Root:
		l.adopt(p.Epoch, p.Token)
	case p.Epoch != l.State.Epoch:
		l.relay(i, p)
	case i < 0 && p.Token.Kind == Resource:
		// It was sent before the tree changed, and any port will do.
		l.Exclusion.Receive(0, p.Token)
	default:
		l.Exclusion.Receive(i, p.Token)
	}
	l.settle()
}

// Advance implements [Machine].
func (l *Leased) Advance(elapsed time.Duration) {
	if s := &l.State; l.cfg.Root {
		l.advanceRoot(elapsed)
	} else {
		s.SinceLap = min(s.SinceLap+elapsed, l.cfg.TTL)
		runOut(&s.Valid, elapsed)
	}
	l.Tree.Advance(elapsed)
	l.settle()
}

// renew notes a controller that has come from the parent.
func (l *Leased) renew(epoch, lap uint64) {
	s, x := &l.State, l.Exclusion
	switch {
	case epoch != s.Epoch:
		x.Cancel() // while what it has gathered still bears the old epoch
		s.Epoch, s.Confirmed = epoch, false
		if lap == epoch {
			x.rehome() // so that this very visit counts what it adopts
		} else {
			x.erase()
		}
	case lap == s.Lap:
		return
	case lap == s.Lap+1:
		s.Valid = l.cfg.TTL - s.SinceLap
		s.Confirmed = true
	}
	s.Lap, s.SinceLap = lap, 0
}

// relay passes on a token of another epoch untouched. Only the root can tell
// whether it is the token or this node that is out of date.
func (l *Leased) relay(i int, p LeasePacket) {
	if p.Token.Kind != Controller && len(l.wiring) > 0 {
		l.emit(l.wiring[(i+1)%len(l.wiring)], LeasePacket{Packet: p.Packet, Epoch: p.Epoch})
	}
}

// settle ends every event.
func (l *Leased) settle() {
	s, x := &l.State, l.Exclusion
	l.followTree()
	if !l.cfg.Root && s.Valid <= 0 {
		s.Confirmed = false
		l.endLeases()
	}
	need := 0
	if l.cfg.Root || s.Confirmed {
		need = s.Want
	}
	if need != x.State.Need {
		x.Cancel()
		if need > 0 {
			x.Request(need)
		}
	}
	if l.cfg.Root {
		l.workGate()
	} else if l.demand()&^s.Told != 0 {
		l.tellParent(false)
	}
}

func (l *Leased) granted(id uint64) (next int) {
	if l.cfg.Granted != nil {
		next = l.cfg.Granted(id)
	}
	l.State.Want = next
	return next
}

// endLeases drops every grant together with its tokens. To pass those on
// would give their users no time to stop.
func (l *Leased) endLeases() {
	grants := l.Exclusion.State.Grants
	l.Exclusion.State.Grants = nil
	if l.cfg.Lost != nil {
		for _, g := range grants {
			l.cfg.Lost(g.ID)
		}
	}
}

// followTree differs from Network's in that the node keeps its tokens. Safety
// does not depend on where they are, only on their epoch.
func (l *Leased) followTree() {
	var gate []int
	if l.cfg.Root {
		gate = []int{gatePort}
	}
	if l.wiring.follow(l.Tree, gate...) {
		l.Exclusion.rewire(len(l.wiring))
		l.State.Demands, l.State.Told = make([]Demand, len(l.wiring)), 0
		l.reportRewiring()
	}
}

// reportRewiring spares the root a timeout for the lap that a change has spoilt.
func (l *Leased) reportRewiring() {
	if l.cfg.Root {
		l.State.Calm = l.cfg.Period()
		l.abandonLap()
	} else {
		l.tellParent(true)
	}
}

func (l *Leased) tellParent(rewired bool) {
	if parent := l.Tree.State.Parent; parent != NoPort {
		l.emit(parent, LeasePacket{Packet: Packet{Beat: l.Tree.beat(parent)}, Rewired: rewired})
	}
}

func (l *Leased) sendToken(i int, t Token) {
	if port := l.wiring[i]; port == gatePort {
		l.park(t)
	} else {
		l.emit(port, LeasePacket{Packet: Packet{Token: t}, Epoch: l.State.Epoch})
	}
}

func (l *Leased) emit(port int, p LeasePacket) {
	if port == l.Tree.State.Parent {
		p.Demand = l.demand()
		l.State.Told = p.Demand
	}
	l.send(port, p)
}
