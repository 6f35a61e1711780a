package stabilize

// Notice is news that a [Leased] node sends with a beat. Any may be lost, at
// the cost of a wait. Those that speak of units have them in Token.Units.
type Notice uint8

// The first three go to the root, and the rest to a neighbour.
const (
	Rewired    Notice = iota + 1 // a change in the tree has spoilt the lap, so start another
	Unreleased                   // a node has left, and has ended leases on so many units
	HandedOver                   // the last root left with so many units
	Handover                     // this root is leaving with so many units
	Leaving                      // send this node no more tokens
	LeavingAck                   // no more will be sent
)

// receiveNotice acts on the notice that came with a beat, if any did.
func (l *Leased) receiveNotice(port int, p LeasePacket) {
	s, units := &l.State, l.Exclusion.capUnits(int(p.Token.Units))
	switch p.Notice {
	case Rewired:
		// While the root is out of reach, parents form cycles, and keep changing.
		// News of every change would go round them until they broke up.
		if int(p.Beat.Distance) > l.Tree.State.Distance {
			l.tellRoot(Rewired, 0, 0)
		}
	case Unreleased, HandedOver:
		l.tellRoot(p.Notice, p.Epoch, units)
	case Handover:
		if s.Confirmed && p.Epoch == s.Epoch {
			s.Handover = units
		}
	case Leaving:
		// A node that is leaving too needs its parent until it has gone.
		if l.departure == nil || l.departure.parent != port {
			l.notify(port, LeavingAck, 0, 0)
		}
	case LeavingAck:
		l.departure.acknowledge(port)
	}
}

// tellRoot takes a notice one step towards the root, or acts on it there.
func (l *Leased) tellRoot(n Notice, epoch uint64, units int) {
	switch {
	case l.departure != nil:
		l.notify(l.departure.parent, n, epoch, units)
	case !l.cfg.Root:
		l.notify(l.Tree.State.Parent, n, epoch, units)
	case n == Rewired:
		l.abandonLap()
	case !within(epoch, l.State.Floor, l.State.Epoch+1):
		// The units are in a shortfall already, or the news was for a former life.
	case n == Unreleased:
		l.writeOff(Shortfall{Units: min(units, l.Supply()), Wait: l.cfg.timeToStop()})
	case n == HandedOver:
		l.shortenBootQuarantine(units)
	}
}

// notify sends a beat, unless there is no port.
func (l *Leased) notify(port int, n Notice, epoch uint64, units int) {
	if port != NoPort {
		l.emit(port, LeasePacket{Packet: Packet{l.Tree.beat(port), Token{Units: int32(units)}}, Epoch: epoch, Notice: n})
	}
}
