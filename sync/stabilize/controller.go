package stabilize

import "time"

// This file is the half of Exclusion that makes it self-stabilizing. The
// controller walks the same circuit as the other tokens. Links are FIFO, so in
// one lap each token is either found held or seen crossing the root, once.

// Advance implements [Machine].
func (x *Exclusion) Advance(elapsed time.Duration) {
	s := &x.State
	if !x.cfg.Root || x.degree == 0 {
		return
	}
	if s.Timer += elapsed; s.Timer >= x.cfg.Timeout {
		x.sendController(Token{Kind: Controller, Lap: s.Lap, Reset: s.Reset, Void: true})
	}
}

// receiveController drops a stale controller. It adds this node's tokens to the count
// of the current one, and sends that on or, at the end of its lap, acts on the count.
func (x *Exclusion) receiveController(port int, t Token) {
	s := &x.State
	thisLap := t.Lap == s.Lap && !s.NoLap
	fromParent := port == 0 && !x.cfg.Root
	switch {
	case fromParent && thisLap:
		// A retransmission, which must follow the original to get through.
	case fromParent, thisLap && port == s.Next:
		s.Lap, s.NoLap, s.Next = t.Lap, false, (port+1)%x.degree
	default:
		return
	}
	if x.cfg.Root {
		t.Reset = s.Reset
	}
	// Tally before the verdict, or the root would miss, and create again,
	// what it holds from its last port.
	x.tally(port, &t)
	if !x.cfg.Root || s.Next != 0 {
		x.sendController(t)
		return
	}
	if !t.Void && !s.Void {
		x.onCensus(Census{
			Resources:  int(t.Units) + s.Crossed.Resources,
			Pushers:    s.Crossed.Pushers,
			Priorities: int(t.Priorities) + s.Crossed.Priorities,
		})
	}
	x.startLap()
}

// tally adds the tokens that arrived on port, and only those: the controller
// comes through a node once for each of its ports.
func (x *Exclusion) tally(port int, t *Token) {
	s := &x.State
	if t.Reset {
		x.erase()
	}
	units := int(t.Units) + s.Held[port]
	for _, g := range s.Grants {
		units += g.Held[port]
	}
	t.Units = int32(x.capUnits(units))
	if s.Priority == port {
		t.Priorities = min(t.Priorities, 1) + 1
	}
}

// repair creates what a lap found missing, or orders a reset if it found too much.
func (x *Exclusion) repair(c Census) {
	x.State.Reset = c.Resources > x.cfg.Units || c.Pushers > 1 || c.Priorities > 1
	if x.State.Reset {
		x.erase()
	} else {
		x.create(c, x.cfg.Units)
	}
}

// create sends the tokens that the census lacks. New tokens must leave ahead of the
// next controller, or that lap would miss them.
func (x *Exclusion) create(have Census, units int) {
	if have.Priorities == 0 {
		x.send(0, Token{Kind: Priority})
	}
	if have.Resources < units {
		x.send(0, Token{Kind: Resource, Units: int32(units - have.Resources)})
	}
	if have.Pushers == 0 {
		x.send(0, Token{Kind: Pusher})
	}
}

func (x *Exclusion) startLap() {
	x.beforeLap()
	s := &x.State
	s.Crossed, s.Void, s.Next = Census{}, false, 0
	if s.Lap++; x.cfg.Laps != 0 {
		s.Lap %= x.cfg.Laps
	}
	x.sendController(Token{Kind: Controller, Lap: s.Lap, Reset: s.Reset})
}

func (x *Exclusion) sendController(t Token) {
	s := &x.State
	for ; x.isVacant(s.Next); s.Next = (s.Next + 1) % x.degree {
		x.tally(s.Next, &t)
	}
	s.Timer = 0
	x.send(s.Next, t)
}

// erase destroys this node's tokens. It cannot stop their users.
func (x *Exclusion) erase() {
	s := &x.State
	clear(s.Held)
	s.Priority = NoPort
	for _, g := range s.Grants {
		clear(g.Held)
	}
	x.onErase()
}

// rewire gives the node a new number of ports, and spoils the lap in progress.
func (x *Exclusion) rewire(degree int) {
	s := &x.State
	x.degree = degree
	s.Next, s.NoLap, s.Void = 0, !x.cfg.Root, x.cfg.Root
	x.rebookTokens()
}

// rebookTokens records every token here as having arrived on one port, so that a single
// visit of the controller counts them all: its last at the root, and its first elsewhere.
func (x *Exclusion) rebookTokens() {
	s := &x.State
	ports, home := max(x.degree, 1), 0
	if x.cfg.Root {
		home = ports - 1
	}
	moved := func(held []int) []int {
		counts := make([]int, ports)
		counts[home] = sum(held)
		return counts
	}
	s.Held = moved(s.Held)
	for i, g := range s.Grants {
		s.Grants[i].Held = moved(g.Held)
	}
	if s.Priority != NoPort {
		s.Priority = home
	}
}
