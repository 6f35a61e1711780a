package sim

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	full     = flag.Bool("full", false, "run 10,000 seeds of each campaign, and all of each exhaustive search")
	onlySeed = flag.Int64("seed", -1, "replay this seed alone")
)

var schedulers = []Scheduler{Central, Distributed, Synchronous}

// campaign calls run for each seed, with the options and the size of 2 to 12
// nodes that the seed stands for.
func campaign(t *testing.T, quick int, run func(o Options, n int)) {
	first, seeds := 0, quick
	if *full {
		seeds = 10_000
	}
	if *onlySeed >= 0 {
		first, seeds = int(*onlySeed), 1
	}
	seed := first
	defer func() {
		if seed < first+seeds {
			t.Logf("replay with: go test ./sync/stabilize/sim -run '^%s$' -seed %d", t.Name(), seed)
		}
	}()
	for ; seed < first+seeds; seed++ {
		run(Options{Seed: uint64(seed), Scheduler: schedulers[seed%3], Garbage: seed / 3 % 4}, 2+seed%11)
	}
}

func randomLoad(o Options) Load {
	rng := newRand(o.Seed, 99)
	units := 1 + rng.IntN(6)
	return Load{Units: units, MaxRequest: 1 + rng.IntN(units)}
}

func randomNetwork(o Options, n int) Graph { return RandomGraph(o.Seed, n, int(o.Seed%7)) }

// algorithms builds each system at a given size.
var algorithms = []struct {
	name  string
	quick int
	build func(o Options, n int) System
}{
	{"ring", 300, func(o Options, n int) System { return NewRing(n, n+1, o) }},
	{"set", 300, func(o Options, n int) System { return NewSet(randomNetwork(o, n), o) }},
	{"tree", 66, func(o Options, n int) System { return NewTree(randomNetwork(o, n), o) }},
	{"election", 66, func(o Options, n int) System { return NewElection(n, 1+int(o.Seed%4), o) }},
	{"exclusion", 66, func(o Options, n int) System {
		return NewExclusion(RandomGraph(o.Seed, n, 0), randomLoad(o), fewestLaps(n, o.Garbage), o)
	}},
	{"network", 33, func(o Options, n int) System { return NewNetwork(randomNetwork(o, n), randomLoad(o), o) }},
	{"leased", 33, func(o Options, n int) System { return NewLeased(randomNetwork(o, n), randomLoad(o), o) }},
}

const patience = 200_000 // steps

func TestEveryAlgorithmStabilizesFromArbitraryStates(t *testing.T) {
	for _, a := range algorithms {
		t.Run(a.name, func(t *testing.T) {
			var took []int
			campaign(t, a.quick, func(o Options, n int) {
				s := a.build(o, n)
				Scramble(s)
				steps, err := Stabilize(s, patience, 50*n)
				require.NoError(t, err)
				took = append(took, steps)
			})
			slices.Sort(took)
			t.Logf("%d states: median %d steps, most %d", len(took), took[len(took)/2], took[len(took)-1])
			require.True(t, *onlySeed >= 0 || took[len(took)/2] > 0, "most arbitrary states should be illegitimate")
		})
	}
}

func TestMessagePassingRecoversFromLossDuplicationAndRestarts(t *testing.T) {
	for _, a := range algorithms[2:] {
		t.Run(a.name, func(t *testing.T) {
			campaign(t, 12, func(o Options, n int) {
				s := a.build(o, n).(Fallible)
				rng := newRand(o.Seed, 98)
				s.SetNoise(0.03, 0.02)
				for range 4 {
					node := rng.IntN(n)
					s.Crash(node)
					run(s, rng.IntN(10*n))
					s.Restart(node)
					run(s, rng.IntN(30*n))
				}
				s.SetNoise(0, 0)
				_, err := Stabilize(s, patience, 20*n)
				require.NoError(t, err)
			})
		})
	}
}

func run(s System, steps int) {
	for range steps {
		s.Step()
	}
}

func stabilized[S System](t *testing.T, s S) S {
	t.Helper()
	_, err := Stabilize(s, patience, 0)
	require.NoError(t, err)
	return s
}

func describe(s System) (states []string) {
	for node := range s.Size() {
		states = append(states, s.Describe(node))
	}
	return states
}

func TestASeedReplaysItsRun(t *testing.T) {
	for _, a := range algorithms {
		trace := func(seed uint64) (steps [][]string) {
			s := a.build(Options{Seed: seed, Scheduler: Distributed, Garbage: 2}, 6)
			Scramble(s)
			for range 100 {
				s.Step()
				steps = append(steps, describe(s))
			}
			return steps
		}
		first := trace(7)
		require.Equal(t, first, trace(7), a.name)
		require.NotEqual(t, first, trace(8), a.name)
	}
}

func TestAFailureNamesItsSeed(t *testing.T) {
	s := NewElection(3, 2, Options{Seed: 41})
	s.SetNoise(1, 0)
	_, err := Stabilize(s, 50, 0)
	require.EqualError(t, err, "sim: no convergence in 50 steps (seed 41, 3 nodes, central scheduler)")

	s = stabilized(t, NewElection(3, 2, Options{Seed: 42}))
	s.SetNoise(1, 0)
	_, err = Stabilize(s, 0, 50)
	require.ErrorContains(t, err, "but not after")
	require.ErrorContains(t, err, "seed 42")
}

func TestEveryChoiceTriesEachSequenceOnce(t *testing.T) {
	var tried []string
	everyChoice(func(choose Choose) {
		sequence := ""
		for range choose(3) {
			sequence += fmt.Sprint(choose(2))
		}
		tried = append(tried, sequence)
	})
	require.Equal(t, []string{"", "0", "1", "00", "01", "10", "11"}, tried)
}

// BenchmarkConvergence reports how recovery grows with the network. One op
// corrupts every node and link of a random network (a tree for exclusion, a
// complete network for election) and runs it, under the synchronous scheduler,
// until it is legitimate. The figure to read is steps: the time is the simulator's.
func BenchmarkConvergence(b *testing.B) {
	for _, a := range algorithms {
		for _, n := range []int{10, 100, 1000} {
			b.Run(fmt.Sprintf("%s/%d-nodes/braid", a.name, n), func(b *testing.B) {
				total := 0
				for seed := range b.N {
					s := a.build(Options{Seed: uint64(seed + 5), Scheduler: Synchronous, Garbage: 1}, n)
					Scramble(s)
					steps, err := Stabilize(s, 10*patience, 0)
					require.NoError(b, err)
					total += steps
				}
				b.ReportMetric(float64(total)/float64(b.N), "steps")
			})
		}
	}
}
