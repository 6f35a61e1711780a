package stabilize

import "slices"

// departure is the state of a [Leased] node that is leaving.
type departure struct {
	parent  int   // the port to its last parent, which gets the tokens that still come; or NoPort
	awaited []int // the ports on which some may
}

func (d *departure) acknowledge(port int) {
	if d != nil {
		d.awaited = slices.DeleteFunc(d.awaited, func(p int) bool { return p == port })
	}
}

// Leave takes the node out of the network for good, without losing the tokens
// that are on their way through it. Go on driving it until it has [Leased.Left].
// It serves no more requests, and its leases are lost. Since they are known to
// have ended, their units can be used again after 2×TTL.
//
// So can the units that a root has with it, if the next root comes within TTL.
func (l *Leased) Leave() {
	if l.departure != nil {
		return
	}
	s, x := &l.State, l.Exclusion
	l.Cancel()
	units := x.Holding().Resources
	l.endLeases()
	if l.cfg.Root {
		for _, t := range s.Parked {
			if t.Kind == Resource {
				units += int(t.Units)
			}
		}
		s.Parked = nil
		for _, n := range l.Tree.State.Neighbors {
			l.notify(n.Port, Handover, s.Epoch, units)
		}
	} else if units > 0 {
		l.tellRoot(Unreleased, s.Epoch, units)
	}

	l.departure = &departure{parent: l.Tree.State.Parent}
	l.Tree.left = true
	l.Tree.update(false)
	if l.departure.parent == NoPort {
		return // there is nobody to pass tokens to
	}
	for _, n := range l.Tree.State.Neighbors {
		l.departure.awaited = append(l.departure.awaited, n.Port)
		l.notify(n.Port, Leaving, 0, 0)
	}
}

// Left reports whether no more tokens can come to a node that is leaving, so
// that its links can be closed once they have delivered what it has sent.
func (l *Leased) Left() bool { return l.departure != nil && len(l.departure.awaited) == 0 }

// passHandover tells the root of the epoch that this node has just entered what
// the last root left with. Naming that epoch proves that the new root was up
// before this node's renewal from the last ran out. So no root in between can
// have lived long enough to grant anything.
func (l *Leased) passHandover() {
	if s := &l.State; s.Handover > 0 {
		l.tellRoot(HandedOver, s.Epoch, s.Handover)
		s.Handover = 0
	}
}

// shortenBootQuarantine acts on the first news of a handover. Any leases on
// those units have ended, so they need no time to lapse.
func (l *Leased) shortenBootQuarantine(units int) {
	s := &l.State
	if i := slices.IndexFunc(s.Shortfalls, func(f Shortfall) bool { return f.Boot }); i >= 0 {
		boot := &s.Shortfalls[i]
		units = min(units, boot.Units)
		boot.Units, boot.Boot = boot.Units-units, false
		l.writeOff(Shortfall{Units: units, Wait: min(boot.Wait, l.cfg.timeToStop())})
	}
}
