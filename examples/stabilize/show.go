package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/braid/braid/sync/stabilize"
	"github.com/braid/braid/sync/stabilize/sim"
)

// show prints a line for each step that changes what can be seen of a system.
type show struct {
	out    io.Writer
	system sim.System
	delay  time.Duration
	steps  int
	last   string
}

func (s *show) recovery(fault string) error {
	const limit = 10_000_000
	if _, err := sim.Stabilize(s.system, limit, 10); err != nil {
		return err
	}
	fmt.Fprintln(s.out, " step ", s.columns(func(node int) string { return fmt.Sprint("node ", node) }))
	s.print()
	s.inject(fault)
	s.print()
	steps, err := sim.Stabilize(watched{s.system, s}, limit, 0)
	if err == nil {
		fmt.Fprintf(s.out, "legitimate again, %d steps after the fault\n", steps)
	}
	return err
}

// watched is a system whose steps are shown.
type watched struct {
	sim.System
	show *show
}

func (w watched) Step() { w.show.run(1) }

func (s *show) inject(fault string) {
	rng := rand.New(rand.NewPCG(s.system.Options().Seed, 0))
	victim, duration := rng.IntN(s.system.Size()), 6*s.system.Size()
	net, _ := s.system.(sim.Fallible)
	switch fault {
	case "scramble":
		fmt.Fprintln(s.out, "fault: every node is put in an arbitrary state")
		sim.Scramble(s.system)
	case "corrupt":
		fmt.Fprintf(s.out, "fault: node %d is put in an arbitrary state\n", victim)
		s.system.Corrupt(victim, rng.IntN)
	case "loss", "duplication":
		fmt.Fprintf(s.out, "fault: %s of half the messages, for %d steps\n", fault, duration)
		if fault == "loss" {
			net.SetNoise(0.5, 0)
		} else {
			net.SetNoise(0, 0.5)
		}
		s.run(duration)
		fmt.Fprintln(s.out, "the links are sound again")
		net.SetNoise(0, 0)
	case "restart":
		if election, ok := s.system.(*sim.Election); ok {
			victim, _ = election.Leader()
		}
		fmt.Fprintf(s.out, "fault: node %d crashes\n", victim)
		net.Crash(victim)
		s.run(duration)
		fmt.Fprintf(s.out, "node %d restarts, with no memory\n", victim)
		net.Restart(victim)
	}
}

func (s *show) run(steps int) {
	for range steps {
		s.system.Step()
		s.steps++
		s.print()
	}
}

func (s *show) print() {
	line := s.columns(func(node int) string {
		if net, ok := s.system.(sim.Fallible); ok && net.Crashed(node) {
			return "down"
		}
		return s.system.Describe(node)
	})
	if tokens, ok := s.system.(interface{ Census() stabilize.Census }); ok {
		c := tokens.Census()
		line += fmt.Sprintln(c.Resources, c.Pushers, c.Priorities)
	}
	if line != s.last {
		fmt.Fprintf(s.out, "%5d  %s\n", s.steps, strings.TrimSpace(line))
		s.last = line
		time.Sleep(s.delay)
	}
}

func (s *show) columns(cell func(node int) string) string {
	width := 7
	switch s.system.(type) {
	case *sim.Network, *sim.Leased:
		width = 12
	}
	var line strings.Builder
	for node := range s.system.Size() {
		fmt.Fprintf(&line, "%-*s ", width, cell(node))
	}
	return line.String()
}
