package stabilize

import (
	"slices"
	"time"
)

// This file is the root's part in keeping Leased safe.
//
// Invariant: Supply is at least the number of resource tokens that bear the
// current epoch, once that epoch's first lap has ended.

func (l *Leased) advanceRoot(elapsed time.Duration) {
	s, x := &l.State, l.Exclusion
	runOut(&s.Pause, elapsed)
	if waited, calmed := runOut(&s.Wait, elapsed), runOut(&s.Calm, elapsed); waited || calmed {
		s.Pause = 0 // the next verdict has work to do
	}
	if x.State.Timer += elapsed; x.State.Timer >= x.cfg.Timeout && !l.parked(Controller) {
		l.abandonLap()
	}
}

// adopting reports whether the lap in progress is the first of its epoch.
func (l *Leased) adopting() bool { return l.Exclusion.State.Lap == l.State.Epoch }

// judge acts on the count of a sound lap.
func (l *Leased) judge(c Census) {
	s, x := &l.State, l.Exclusion
	switch {
	case l.adopting() && c.Resources > l.cfg.Units:
		l.openEpoch(true)
		return
	case l.adopting():
		s.Supply = c.Resources
	case s.Calm > 0:
		return // give the nodes that lost their parent time to find another
	case c.Resources != s.Supply || c.Pushers > 1 || c.Priorities > 1 || s.Supply > l.cfg.Units:
		l.openEpoch(false)
		return
	}
	x.State.Reset = false
	if s.Wait == 0 {
		s.Supply, s.Floor = l.cfg.Units, s.Epoch
	}
	x.create(c, s.Supply)
}

// openEpoch makes the next lap the first of an epoch. With reset, that lap
// erases tokens instead of adopting them.
func (l *Leased) openEpoch(reset bool) {
	s, x := &l.State, l.Exclusion
	s.Epoch, s.Wait = x.State.Lap+1, 2*l.cfg.TTL
	s.Parked = slices.DeleteFunc(s.Parked, func(t Token) bool { return t.Kind != Resource })
	x.State.Reset, x.State.Priority = reset, NoPort
	x.rehome()
	if reset {
		s.Floor = s.Epoch
		x.erase()
	}
}

// abandonLap gives up on the controller. It skips a lap number, because the
// next one would tell the nodes that this lap had come home.
func (l *Leased) abandonLap() {
	s, x := &l.State, l.Exclusion
	adopting := l.adopting()
	x.State.Lap++
	s.Parked = slices.DeleteFunc(s.Parked, func(t Token) bool { return t.Kind == Controller })
	if adopting {
		l.openEpoch(x.State.Reset) // what the lap adopted will never be known
	}
	x.startLap()
	x.State.Void = !adopting
}

// adopt takes free resource tokens of an earlier epoch into this one, if they
// have not been replaced and the first lap can still count them. It drops the rest.
func (l *Leased) adopt(epoch uint64, t Token) {
	s := &l.State
	if t.Kind == Resource && l.adopting() && epoch-s.Floor < s.Epoch-s.Floor {
		s.Parked = slices.Insert(s.Parked, 0, t) // ahead of the controller
	}
}
