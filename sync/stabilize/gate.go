package stabilize

import "slices"

// This file keeps an idle Leased network quiet. The root has one more child
// than the tree gives it: the gate, a queue in its own memory where tokens
// rest until somebody wants them or leases are due for renewal. To Exclusion
// that is only a slow FIFO link, so nothing here bears on safety. It also
// gives a root with no children a circuit to run.

// gatePort is the gate's place among the root's ports.
const gatePort = NoPort - 1

// Demand is a set of reasons to keep tokens moving.
type Demand uint8

const (
	wantUnits  Demand = 1 << iota // a request is waiting
	wantPusher                    // a request is sitting on units that another may need
	wantLap                       // a node has new children, or needs a renewal or an answer
)

// demand is what this node and those below it are waiting for. The parent is
// told at once of a new reason, and of one that has passed by whatever goes
// its way next.
func (l *Leased) demand() (d Demand) {
	for _, below := range l.State.Demands {
		d |= below
	}
	if l.State.Want > 0 {
		d |= wantUnits
	}
	if l.Exclusion.holdsPartialRequest() {
		d |= wantPusher
	}
	if l.needsLap() {
		d |= wantLap
	}
	return d
}

func (l *Leased) needsLap() bool {
	s := &l.State
	if l.childrenChanged() || s.Hurried && !l.Blocked() {
		return true
	}
	inUse := s.Want > 0 || len(l.Exclusion.State.Grants) > 0
	outlastsPause := l.cfg.Root || s.Confirmed && s.Valid > l.cfg.TTL+l.cfg.Period()
	return inUse && !outlastsPause
}

func (l *Leased) park(t Token) {
	parked := l.State.Parked
	if last := len(parked) - 1; t.Kind == Resource && last >= 0 && parked[last].Kind == Resource {
		parked[last].Units = int32(l.Exclusion.capUnits(int(parked[last].Units + t.Units)))
		return
	}
	l.State.Parked = append(parked, t)
}

func (l *Leased) parked(kind Kind) bool {
	return slices.ContainsFunc(l.State.Parked, func(t Token) bool { return t.Kind == kind })
}

// releaseParked lets the parked tokens go, in order, if any of them is needed. At a
// root with no children they come straight back, so the rounds are bounded:
// the next event carries on.
func (l *Leased) releaseParked() {
	const maxRounds = 4
	s := &l.State
	for round := 0; round < maxRounds && l.gateOpens(); round++ {
		for n := len(s.Parked); n > 0 && len(s.Parked) > 0; n-- {
			t := s.Parked[0]
			s.Parked = s.Parked[1:]
			if t.Kind == Controller {
				l.endRest()
			}
			l.Exclusion.Receive(len(s.Ports)-1, t)
		}
	}
}

// endRest is called as the controller leaves the gate, and sets its next rest.
func (l *Leased) endRest() {
	s, period, sinceBeat := &l.State, l.cfg.Period(), l.Tree.State.Timer
	s.Rest = min(l.Exclusion.State.Timer, period)
	switch {
	case l.demand()&wantLap != 0:
		s.Pause = 0 // a lap that was asked for is judged as soon as it is home
	case s.Pause == 0:
		s.Pause = period - sinceBeat // idle laps travel with the beats
	default:
		s.Pause = period - sinceBeat%max(period/2, 1) // the last Advance that is sure to come within a Period
	}
}

func (l *Leased) gateOpens() bool {
	d := l.demand()
	lapDue := l.State.Pause == 0 || d&wantLap != 0 || l.Exclusion.State.Void || l.adopting()
	return lapDue && l.parked(Controller) ||
		d&wantUnits != 0 && (l.parked(Resource) || l.parked(Priority)) ||
		d&wantPusher != 0 && l.parked(Pusher)
}
