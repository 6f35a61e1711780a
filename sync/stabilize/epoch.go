package stabilize

import (
	"slices"
	"time"
)

// This file is the root's part in keeping Leased safe.
//
// Invariant: Supply is at least the number of resource tokens, free or held,
// that bear an epoch from Floor on. A unit outside it comes back in only when
// its token has come back free, or its quarantine is over.

// Shortfall is some units that the root of a [Leased] network has written off,
// and will replace. Each has its own clock, so one loss does not delay another.
type Shortfall struct {
	Units    int
	Wait     time.Duration // until nobody can be using them
	From, To uint64        // their tokens bear an epoch from From up to, but not including, To
	Boot     bool          // they are all the units, of which a new root knows nothing
}

// Supply returns the units that the root takes to be in circulation.
func (l *Leased) Supply() int {
	units := l.cfg.Units
	for _, f := range l.State.Shortfalls {
		units -= f.Units
	}
	return units
}

// within reports whether from <= epoch < to, for numbers that wrap round.
func within(epoch, from, to uint64) bool { return epoch-from < to-from }

func (l *Leased) advanceRoot(elapsed time.Duration) {
	s, x := &l.State, l.Exclusion
	countDown(&s.Wait, elapsed)
	if countDown(&s.Pause, elapsed); countDown(&s.Doubt, elapsed) {
		s.Pause = 0 // the next verdict has work to do
	}
	for i := range s.Shortfalls {
		f := &s.Shortfalls[i]
		if countDown(&f.Wait, elapsed); f.Wait == 0 {
			l.restore(f, f.Units)
		}
	}
	s.Shortfalls = slices.DeleteFunc(s.Shortfalls, func(f Shortfall) bool { return f.Units <= 0 })
	if x.State.Timer += elapsed; x.State.Timer >= x.cfg.Timeout && !l.parked(Controller) {
		l.abandonLap()
	}
}

func (l *Leased) writeOff(f Shortfall) {
	if f.Units > 0 {
		l.State.Shortfalls = append(l.State.Shortfalls, f)
	}
}

// restore moves units from a shortfall into circulation.
func (l *Leased) restore(f *Shortfall, units int) {
	f.Units -= units
	l.issue(units)
}

// issue makes tokens of this epoch. They go ahead of the controller, so that
// the lap in progress counts them.
func (l *Leased) issue(units int) {
	if units > 0 {
		l.State.Parked = slices.Insert(l.State.Parked, 0, Token{Kind: Resource, Units: int32(units)})
	}
}

// adopting reports whether the lap in progress is the first of its epoch.
func (l *Leased) adopting() bool { return l.Exclusion.State.Lap == l.State.Epoch }

// onCensus acts on the count of a lap that has come home. A change in the tree can
// make one count wrong, and a node that has lost its parent needs a moment to
// find another. So only counts that stay wrong for a Period end the epoch.
func (l *Leased) onCensus(c Census) {
	switch s := &l.State; {
	case l.adopting():
		l.onFirstCensus(c)
	case c == Census{Resources: l.Supply(), Pushers: 1, Priorities: 1}:
		s.Miscounted, s.Doubt, s.Surplus = false, 0, false
	case !s.Miscounted:
		s.Miscounted, s.Doubt = true, l.cfg.Period()
	case s.Doubt == 0:
		s.Wait = l.cfg.Quarantine()
		l.openEpoch()
	}
}

// onFirstCensus writes off what the lap did not adopt. It has counted all that
// it did adopt, but some perhaps twice. So a surplus is taken for corruption
// only when the next epoch has one too.
func (l *Leased) onFirstCensus(c Census) {
	s, missing := &l.State, l.Supply()-c.Resources
	if missing < 0 && s.Surplus {
		l.startAfresh()
		return
	}
	l.writeOff(Shortfall{Units: missing, Wait: s.Wait, From: s.Floor, To: s.Epoch})
	s.Floor, s.Wait, s.Surplus, s.Miscounted = s.Epoch, 0, missing < 0, false
	l.Exclusion.create(c, 0)
}

// openEpoch makes the next lap the first of an epoch.
func (l *Leased) openEpoch() {
	s, x := &l.State, l.Exclusion
	s.Epoch = x.State.Lap + 1
	s.Parked = slices.DeleteFunc(s.Parked, func(t Token) bool { return t.Kind != Resource })
	x.State.Priority = NoPort
	x.rebookTokens()
}

// startAfresh opens an epoch that adopts nothing, and writes off every unit.
func (l *Leased) startAfresh() {
	s := &l.State
	l.openEpoch()
	l.Exclusion.erase()
	s.Floor, s.Parked, s.Surplus, s.Wait = s.Epoch, nil, false, l.cfg.Quarantine()
	s.Shortfalls = []Shortfall{{Units: l.cfg.Units, Wait: s.Wait}}
}

// abandonLap gives up on the controller. It skips a lap number, because the
// next one would tell the nodes that this lap had come home.
//
// What a first lap adopted will then never be known, so another epoch opens.
// The quarantine runs on, since no lease was renewed in the abandoned one.
func (l *Leased) abandonLap() {
	s, x := &l.State, l.Exclusion
	adopting := l.adopting()
	x.State.Lap++
	s.Parked = slices.DeleteFunc(s.Parked, func(t Token) bool { return t.Kind == Controller })
	if adopting {
		l.openEpoch()
	}
	x.State.Void = true
	x.startLap()
	x.State.Void = !adopting
}

func (l *Leased) beforeLap() {
	x := l.Exclusion
	l.noteLap(!x.State.Void && !l.adopting())
	x.State.Reset = false // epochs do its work
	l.updateChildren()
}

// adopt takes free resource tokens of an earlier epoch into this one, unless
// they have been replaced. It drops all other tokens.
func (l *Leased) adopt(epoch uint64, t Token) {
	s, units := &l.State, l.Exclusion.capUnits(int(t.Units))
	if t.Kind != Resource {
		return
	}
	if l.adopting() && within(epoch, s.Floor, s.Epoch) {
		l.issue(units)
	} else if i := slices.IndexFunc(s.Shortfalls, func(f Shortfall) bool { return within(epoch, f.From, f.To) }); i >= 0 {
		l.restore(&s.Shortfalls[i], min(units, s.Shortfalls[i].Units))
	}
}
