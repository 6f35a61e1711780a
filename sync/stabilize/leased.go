package stabilize

import (
	"slices"
	"time"
)

// Leased is a [Network] that never has more than Units in use, whatever
// crashes, restarts, or is lost or delayed, provided that no pause and no user's
// stop takes longer than TTL. Corruption, which includes a duplicated message,
// it repairs only eventually. It is this package's own extension, and rests on
// three rules.
//
// Tokens belong to an epoch, and a node uses only those of its own. When counts
// stay wrong the root opens a new epoch, whose first lap adopts and counts the
// leases and free tokens of the last. What it does not find is a [Shortfall].
//
// A lease lives only while laps renew it. A controller is never sent twice, so
// seeing lap c+1 proves that lap c got back to the root after it passed here,
// and rested there. The node's leases then last until 1.5×TTL after that rest
// can first have ended, however long either message took.
//
// The root replaces a shortfall 3.5×TTL after its epoch ended. By then every
// lease that was not adopted has been over for 2×TTL: one for a pause that kept
// its user from knowing, and one for the user to stop.
//
// Its Tree and Exclusion are there to be inspected. Call only Leased's methods.
type Leased struct {
	State     LeasedState
	Tree      *Tree
	Exclusion *Exclusion
	cfg       LeasedConfig
	send      Send[LeasePacket]
	wiring    wiring     // the tree's ports now, which State.Ports follows
	departure *departure // nil until Leave
}

// NewLeased returns a node with no links. A root begins with every unit in
// quarantine, since it cannot know what its former life granted.
func NewLeased(cfg LeasedConfig, send Send[LeasePacket]) *Leased {
	must(cfg.Period() > 0, "TTL must be positive")
	must(cfg.ClientDistance >= 0, "ClientDistance must not be negative")
	l := &Leased{cfg: cfg, send: send}
	l.Tree = NewTree(
		TreeConfig{Root: cfg.Root, MaxNodes: cfg.MaxNodes + cfg.ClientDistance, Period: cfg.Period()},
		func(port int, b Beat) { l.emit(port, LeasePacket{Packet: Packet{Beat: b}}) })
	x := NewExclusion(
		ExclusionConfig{Root: cfg.Root, Units: cfg.Units, Granted: l.granted, Timeout: cfg.TTL / 4, FirstLap: cfg.FirstLap},
		0, l.sendToken)
	x.onCensus, x.onErase, x.beforeLap, x.isVacant = l.onCensus, l.endLeases, l.beforeLap, l.isVacant
	l.Exclusion = x
	l.followTree()
	if cfg.Root {
		l.startAfresh()
		l.State.Shortfalls[0].Boot = true
		x.startLap()
	}
	l.finishEvent()
	return l
}

// Request asks for units, and Granted is called when they are leased. It panics unless
// there are 1 to Units of them and no other request is waiting.
func (l *Leased) Request(units int) {
	l.Exclusion.checkRequest(l.State.Want, units)
	l.want(units)
	l.finishEvent()
}

// Cancel withdraws the waiting request, if there is one.
func (l *Leased) Cancel() {
	l.want(0)
	l.finishEvent()
}

func (l *Leased) want(units int) {
	l.State.Want, l.State.Waited, l.State.Hurried = units, 0, false
}

// blockedAfter visits of the controller enclose two whole laps. In the first
// the priority token comes by, unless another request has it, and in the second
// every free unit does.
const blockedAfter = 3

// Blocked reports whether the waiting request has been offered every free unit,
// and is still short: it waits for a holder, another request or a quarantine.
func (l *Leased) Blocked() bool { return l.State.Waited >= blockedAfter }

// Hurry has laps follow each other without a rest, until the waiting request is
// served, withdrawn or [Leased.Blocked]. Only laps from now on count towards that.
func (l *Leased) Hurry() {
	l.State.Hurried, l.State.Waited = l.State.Want > 0, 0
	l.finishEvent()
}

// noteLap counts a visit of the controller towards Blocked.
func (l *Leased) noteLap(consecutive bool) {
	if s := &l.State; consecutive && l.Exclusion.State.Need > 0 {
		s.Waited = min(s.Waited+1, blockedAfter)
	} else {
		s.Waited = 0
	}
}

// Release ends a lease. It ignores one that has already ended.
func (l *Leased) Release(id uint64) {
	l.Exclusion.Release(id)
	l.finishEvent()
}

// SetClient says whether this node is a client: one that may soon leave. Others
// take it for their parent only if they have no way as short as ClientDistance,
// because every change of parent spoils a lap, and leases lapse without laps.
func (l *Leased) SetClient(client bool) {
	l.Tree.minDistance = 0
	if client {
		l.Tree.minDistance = l.cfg.ClientDistance
	}
	l.Tree.update(false)
	l.finishEvent()
}

// Connect implements [Machine].
func (l *Leased) Connect(port int) { l.Tree.Connect(port) }

// Disconnect implements [Machine].
func (l *Leased) Disconnect(port int) {
	i := slices.Index(l.State.Ports, port)
	tookController := i == l.Exclusion.State.Next && l.isChild(i)
	l.Tree.Disconnect(port)
	l.followTree()
	l.departure.acknowledge(port)
	if tookController {
		l.tellRoot(Rewired, 0, 0)
	}
	l.finishEvent()
}

// Receive implements [Machine].
func (l *Leased) Receive(port int, p LeasePacket) {
	if p.Token.Kind == 0 {
		l.Tree.Receive(port, p.Beat)
		l.followTree()
	}
	i := slices.Index(l.State.Ports, port)
	if l.isChild(i) && !l.isVacant(i) {
		l.State.Demands[i] = p.Demand
	}
	if p.Token.Kind == 0 {
		l.receiveNotice(port, p)
	} else {
		l.receiveToken(port, i, p)
	}
	l.finishEvent()
}

// receiveToken handles a token from port, whose index in Ports is i, or -1.
func (l *Leased) receiveToken(port, i int, p LeasePacket) {
	switch up := p.Beat.Parent; {
	case !up && port != l.Tree.State.Parent:
		l.passUp(port, p) // the sender still takes this node for its child
		return
	case l.departure != nil:
		l.passUp(l.departure.parent, p)
		return
	case p.Token.Kind != Controller:
	case !up:
		l.renew(p)
	case !l.isChild(i):
		return
	}
	switch {
	case p.Epoch == l.State.Epoch:
		l.Exclusion.Receive(max(i, 0), p.Token) // if the tree has changed, any port will do
	case l.cfg.Root:
		l.adopt(p.Epoch, p.Token)
	default:
		l.relay(i, p)
	}
}

// Advance implements [Machine].
func (l *Leased) Advance(elapsed time.Duration) {
	switch s := &l.State; {
	case l.departure != nil:
	case l.cfg.Root:
		l.advanceRoot(elapsed)
	default:
		s.SinceLap = min(s.SinceLap+elapsed, l.cfg.renewalLength()+l.cfg.Period())
		countDown(&s.Valid, elapsed)
	}
	l.Tree.Advance(elapsed)
	l.finishEvent()
}

// renew handles a controller that has come from the parent. The next lap of this
// epoch renews the leases, and a lap of another epoch adopts or erases them.
func (l *Leased) renew(p LeasePacket) {
	s, x, lap := &l.State, l.Exclusion, p.Token.Lap
	s.Floor, s.Rest = p.Floor, min(max(p.Rest, 0), l.cfg.Period())
	if p.Epoch == s.Epoch && lap == s.Lap {
		return
	}
	consecutive := p.Epoch == s.Epoch && lap == s.Lap+1
	if consecutive {
		s.Valid, s.Confirmed = l.cfg.renewalLength()-max(s.SinceLap-s.Rest, 0), true
	}
	if p.Epoch != s.Epoch {
		x.Cancel() // while what it has gathered still bears the old epoch
		if lap == p.Epoch && within(s.Epoch, p.Floor, p.Epoch) {
			x.rebookTokens() // so that this very visit counts what it adopts
		} else {
			x.erase()
		}
		s.Epoch, s.Confirmed = p.Epoch, false
		l.passHandover()
	}
	s.Lap, s.SinceLap = lap, 0
	l.noteLap(consecutive)
	l.updateChildren()
}

// lapsed reports whether a node other than the root is to end its leases. One
// that knows it is cut off has no pause to sit out, and gives up after TTL.
func (l *Leased) lapsed() bool {
	if l.Tree.State.Parent == NoPort {
		return l.State.Valid <= l.cfg.renewalLength()-l.cfg.TTL
	}
	return l.State.Valid <= 0
}

// finishEvent follows every event. It ends leases that have lapsed, lets the Exclusion
// gather units only while a new lease could start, and gets tokens moving if needed.
func (l *Leased) finishEvent() {
	s, x := &l.State, l.Exclusion
	if l.departure != nil {
		return
	}
	l.followTree()
	if !l.cfg.Root && l.lapsed() {
		s.Confirmed, s.Waited, s.Handover = false, 0, 0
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
		l.releaseParked()
	} else if l.demand()&^s.Told != 0 {
		l.notify(l.Tree.State.Parent, 0, 0, 0)
	}
}

func (l *Leased) granted(id uint64) (next int) {
	if l.cfg.Granted != nil {
		next = l.cfg.Granted(id)
	}
	l.want(next)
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
