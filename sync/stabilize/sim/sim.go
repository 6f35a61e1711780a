// Package sim runs the machines of package stabilize under a seeded scheduler,
// from arbitrary states and through faults. The same seed gives the same run.
//
// Each algorithm has a [System], which knows what its arbitrary and its
// legitimate states are. [Net] carries messages for any machine, your own too.
package sim

import (
	"fmt"
	"math/rand/v2"
)

// Scheduler decides which of the enabled actions happen in a step. An action
// is a node's move in shared memory, or a link's delivery of its oldest message.
type Scheduler int

// The schedulers.
const (
	Central     Scheduler = iota // one action, at random
	Distributed                  // a random subset that is not empty
	Synchronous                  // all of them
)

func (s Scheduler) String() string {
	return [...]string{"central", "distributed", "synchronous"}[s]
}

// pick returns the actions that happen, reusing the memory of enabled.
func (s Scheduler) pick(rng *rand.Rand, enabled []int) []int {
	if s == Synchronous || len(enabled) == 0 {
		return enabled
	}
	certain, picked := rng.IntN(len(enabled)), enabled[:0]
	for i, action := range enabled {
		if i == certain || s == Distributed && rng.IntN(2) == 0 {
			picked = append(picked, action)
		}
	}
	return picked
}

// Options are what every system is run with.
type Options struct {
	Seed      uint64
	Scheduler Scheduler
	// Garbage is the most messages that corruption leaves on a link, each way.
	Garbage int
}

// Choose returns a number in 0..n-1. It is the source of arbitrary states:
// random ones, or each in turn in a search.
type Choose func(n int) int

func (c Choose) flag() bool { return c(2) == 1 }

// System is all the nodes of one algorithm, and whatever lies between them.
type System interface {
	// Options returns what the system was made with.
	Options() Options
	// Size returns the number of nodes.
	Size() int
	// Step lets the scheduler make one step.
	Step()
	// Corrupt puts a node, and the links into it, in an arbitrary state.
	Corrupt(node int, choose Choose)
	// Legitimate reports whether the system has stabilized.
	Legitimate() bool
	// Describe returns a node's state in a few characters.
	Describe(node int) string
}

// Scramble corrupts every node, at random from the system's seed.
func Scramble(s System) {
	rng := newRand(s.Options().Seed, scrambleStream)
	for node := range s.Size() {
		s.Corrupt(node, rng.IntN)
	}
}

// Stabilize runs s until it is legitimate, which must take at most limit
// steps, and then checks that it stays so for hold more. It returns the steps
// that convergence took. An error names the seed that replays it.
func Stabilize(s System, limit, hold int) (steps int, err error) {
	for ; !s.Legitimate(); steps++ {
		if steps == limit {
			return steps, failure(s, "no convergence in %d steps", limit)
		}
		s.Step()
	}
	for i := range hold {
		if s.Step(); !s.Legitimate() {
			return steps, failure(s, "legitimate after %d steps, but not after %d", steps, steps+i+1)
		}
	}
	return steps, nil
}

func failure(s System, format string, args ...any) error {
	o := s.Options()
	return fmt.Errorf("sim: %s (seed %d, %d nodes, %v scheduler)", fmt.Sprintf(format, args...), o.Seed, s.Size(), o.Scheduler)
}

// One seed feeds several independent streams.
const (
	scheduleStream = iota
	scrambleStream
	graphStream
	bootStream
)

func newRand(seed, stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, stream))
}

// base is what every system has.
type base struct {
	opts Options
	rng  *rand.Rand
}

func newBase(o Options) base { return base{o, newRand(o.Seed, scheduleStream)} }

// Options implements [System].
func (b *base) Options() Options { return b.opts }
