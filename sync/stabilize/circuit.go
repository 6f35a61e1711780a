package stabilize

import "slices"

// This file keeps Leased's tokens going round while the tree changes. Safety
// does not depend on where they are, only on their epoch, so a node keeps them.
//
// Children that come and go spoil no lap. A node takes up a new list of them
// only as a lap reaches it, when none of its tokens has been counted yet. Until
// then it skips the ports of those that have gone, and still accepts what they
// send back.

// followTree notes the tree's ports. Only a new parent takes effect at once.
func (l *Leased) followTree() {
	s, x := &l.State, l.Exclusion
	if l.departure != nil {
		return
	}
	var gate []int
	if l.cfg.Root {
		gate = []int{gatePort}
	}
	changed := l.wiring.follow(l.Tree, gate...)
	if x.degree != len(s.Ports) || l.uplink(s.Ports) != l.uplink(l.wiring) {
		// The lap may miss, or count twice, what is here and below.
		spoilt := !l.cfg.Root && (len(s.Ports) > 1 || x.Holding() != Census{})
		l.rewire()
		if s.Told = 0; spoilt {
			l.tellRoot(Rewired, 0, 0)
		}
	}
	for i := 0; changed && i < len(s.Demands); i++ {
		if l.isVacant(i) {
			s.Demands[i] = 0
		}
	}
}

// uplink returns the one port in a list that is not a child's: the parent's, or
// the root's gate.
func (l *Leased) uplink(ports []int) int {
	switch {
	case len(ports) == 0:
		return NoPort
	case l.cfg.Root:
		return ports[len(ports)-1]
	}
	return ports[0]
}

// isChild reports whether Ports[i] is, or was until lately, a child's port.
func (l *Leased) isChild(i int) bool {
	return i >= 0 && l.State.Ports[i] != l.uplink(l.State.Ports)
}

// childrenChanged reports whether children have come or gone since the lap came here.
func (l *Leased) childrenChanged() bool { return !slices.Equal(l.State.Ports, l.wiring) }

// isVacant reports whether the child at Ports[i] has gone.
func (l *Leased) isVacant(i int) bool {
	port := l.State.Ports[i]
	inPlace := i < len(l.wiring) && l.wiring[i] == port
	return !inPlace && !slices.Contains(l.wiring, port)
}

// updateChildren takes up a changed list of children. It is called as a lap reaches
// this node, when none of its tokens has been counted yet.
func (l *Leased) updateChildren() {
	if l.childrenChanged() {
		l.rewire()
	}
}

func (l *Leased) rewire() {
	l.State.Ports, l.State.Demands = slices.Clone(l.wiring), make([]Demand, len(l.wiring))
	l.Exclusion.rewire(len(l.wiring))
}

// nextPort returns the first port from index i on that is not vacant.
func (l *Leased) nextPort(i int) int {
	ports := l.State.Ports
	for l.isVacant(i % len(ports)) {
		i++
	}
	return ports[i%len(ports)]
}

func (l *Leased) sendToken(i int, t Token) {
	if port := l.nextPort(i); port == gatePort {
		l.park(t)
	} else {
		l.emitToken(port, LeasePacket{Packet: Packet{Token: t}, Epoch: l.State.Epoch, Floor: l.State.Floor, Rest: l.State.Rest})
	}
}

// relay passes on a token of another epoch untouched. Only the root can tell
// whether it is the token or this node that is out of date.
func (l *Leased) relay(i int, p LeasePacket) {
	if p.Token.Kind != Controller && len(l.State.Ports) > 0 {
		l.emitToken(l.nextPort(i+1), p)
	}
}

func (l *Leased) emitToken(port int, p LeasePacket) {
	p.Beat.Parent = port == l.Tree.State.Parent
	l.emit(port, p)
}

// passUp gives a token, untouched, to a former parent. That one never sends it
// straight back, because it is marked as going towards the root.
func (l *Leased) passUp(port int, p LeasePacket) {
	if port != NoPort {
		p.Beat.Parent = true
		l.emit(port, p)
	}
}

func (l *Leased) emit(port int, p LeasePacket) {
	if port == l.Tree.State.Parent {
		p.Demand = l.demand()
		l.State.Told = p.Demand
	}
	l.send(port, p)
}
