package sim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize"
)

func TestRingWorstCasesMatchTheTable(t *testing.T) {
	table := map[Scheduler][]int{
		Central:     {2, 13, 24, 38},
		Distributed: {3, 13, 24, 38},
		Synchronous: {3, 5, 7, 9},
	}
	for s, row := range table {
		for i, want := range row {
			n := 3 + i
			for k := n; k <= n+2; k++ {
				got, err := WorstRing(n, k, s)
				require.NoError(t, err)
				assert.Equal(t, want, got, "%v, n = %d, K = %d", s, n, k)
			}
		}
	}
}

func TestRingNeedsEnoughStates(t *testing.T) {
	for n := 4; n <= 6; n++ {
		for _, s := range schedulers {
			_, err := WorstRing(n, n-2, s)
			assert.ErrorIs(t, err, ErrDiverges, "%v, n = %d", s, n)
			_, err = WorstRing(n, n-1, s)
			assert.Equal(t, s == Central, err == nil, "%v, n = %d", s, n)
		}
	}
}

func TestWorstRingRefusesWhatItCannotSearch(t *testing.T) {
	for _, size := range [][2]int{{1, 2}, {3, 0}, {9, 9}, {1000, 1}} {
		_, err := WorstRing(size[0], size[1], Distributed)
		assert.Error(t, err, size)
	}
}

func TestSetBecomesTheGreedyOneWithinItsBound(t *testing.T) {
	campaign(t, 200, func(o Options, n int) {
		g := randomNetwork(o, n)
		s := NewSet(g, o)
		Scramble(s)
		limit := patience
		if o.Scheduler == Synchronous { // where a step is a round
			limit = n * len(slices.MaxFunc(g, func(a, b []int) int { return len(a) - len(b) }))
		}
		_, err := Stabilize(s, limit, 0)
		require.NoError(t, err)
		greedy := make([]bool, n)
		for i := range g {
			greedy[i] = !slices.ContainsFunc(g[i], func(j int) bool { return greedy[j] })
			require.Equal(t, greedy[i], s.Nodes[i].Dominator)
		}
	})
}

func TestTreeInLockstepTakesEccentricityPlusOneRounds(t *testing.T) {
	campaign(t, 100, func(o Options, n int) {
		s := NewTree(randomNetwork(o, n), Options{Seed: o.Seed, Scheduler: Synchronous})
		run(s, 2*n)
		Scramble(s)
		for _, m := range s.Nodes {
			m.Advance(s.period) // the first round's beats
		}
		s.survey()
		_, err := Stabilize(s, slices.Max(s.distance)+1, 0)
		require.NoError(t, err)
	})
}

func TestTreeRoutesRoundADeadNodeAndForgetsALostRoot(t *testing.T) {
	s := stabilized(t, NewTree(NewGraph(4, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 3}, [2]int{3, 0}), Options{}))
	assert.Equal(t, []string{"0", "1^0", "2^1", "1^0"}, describe(s))
	s.Crash(1)
	assert.Equal(t, "2^3", stabilized(t, s).Describe(2))
	s.Cut(0, 3)
	assert.Equal(t, []string{"4", "4"}, describe(stabilized(t, s))[2:])
}

func TestElectionReplacesACrashedLeaderInFifteenDelays(t *testing.T) {
	campaign(t, 60, func(o Options, n int) {
		delay := 1 + int(o.Seed%5)
		e := NewElection(n, delay, o)
		Scramble(e)
		for range n {
			_, err := Stabilize(e, 15*delay, 10*delay)
			require.NoError(t, err)
			leader, ok := e.Leader()
			require.True(t, ok)
			e.Crash(leader)
		}
	})
}

var (
	res  = stabilize.Token{Kind: stabilize.Resource, Units: 1}
	push = stabilize.Token{Kind: stabilize.Pusher}
	prio = stabilize.Token{Kind: stabilize.Priority}
)

type tokenNet = Net[stabilize.Token, *stabilize.Exclusion]

// uncontrolled returns nodes with no tokens, no users and no controller.
func uncontrolled(tree Graph, units int, o Options) *tokenNet {
	return NewNet(tree, o, func(node int, send stabilize.Send[stabilize.Token]) *stabilize.Exclusion {
		x := stabilize.NewExclusion(stabilize.ExclusionConfig{Root: node == 0, Units: units, Timeout: ticks(10 * patience)}, len(tree[node]), singly(send))
		x.State.Timer = 0
		return x
	})
}

func exit(x *stabilize.Exclusion) (wasIn bool) {
	if wasIn = len(x.State.Grants) > 0; wasIn {
		x.Release(x.State.Grants[0].ID)
	}
	return wasIn
}

func TestExclusionDeadlocksWithoutThePusher(t *testing.T) {
	const r, a, b, c, d, e, f, g = 0, 1, 2, 3, 4, 5, 6, 7
	tree := NewGraph(8, [2]int{r, a}, [2]int{r, d}, [2]int{a, b}, [2]int{a, c}, [2]int{d, e}, [2]int{d, f}, [2]int{d, g})
	entries := func(tokens ...stabilize.Token) (count int) {
		net := uncontrolled(tree, 5, Options{})
		for node, need := range map[int]int{a: 3, b: 2, c: 2, d: 2} {
			net.Nodes[node].State.Need, net.Nodes[node].State.Held[0] = need, need-1
		}
		net.Fill(r, a, tokens...)
		for range 2000 {
			net.Step()
			for _, x := range net.Nodes {
				if exit(x) {
					count++
				}
			}
		}
		return count
	}
	assert.Zero(t, entries())
	assert.Zero(t, entries(prio))
	assert.Equal(t, 4, entries(prio, push))
}

func TestExclusionStarvesWithoutThePriorityToken(t *testing.T) {
	const r, a, b = 0, 1, 2
	start := func() *tokenNet {
		net := uncontrolled(NewGraph(3, [2]int{r, a}, [2]int{r, b}), 3, Options{})
		net.Nodes[r].Request(1)
		net.Nodes[a].Request(2)
		net.Nodes[b].Request(1)
		net.Fill(r, a, res)
		net.Fill(a, r, res, push)
		net.Fill(r, b, res)
		return net
	}
	round := func(net *tokenNet) {
		for _, hop := range [][2]int{{r, a}, {a, r}, {r, b}, {a, r}, {r, b}, {b, r}} {
			require.True(t, net.Deliver(hop[0], hop[1]))
		}
		require.True(t, exit(net.Nodes[b]))
		require.True(t, net.Deliver(b, r))
		require.True(t, exit(net.Nodes[r]))
		require.True(t, net.Deliver(r, a))
		net.Nodes[r].Request(1)
		net.Nodes[b].Request(1)
	}

	net := start()
	before := tokenState(net, false).capture()
	round(net)
	assert.Equal(t, before, tokenState(net, false).capture(), "the round can repeat for ever, and a never enters")

	net = start()
	net.Nodes[a].Receive(0, prio)
	round(net)
	require.True(t, net.Deliver(r, a))
	assert.Len(t, net.Nodes[a].State.Grants, 1)
}

func TestExclusionServesWhatFitsBesideUnitsHeldForEver(t *testing.T) {
	campaign(t, 60, func(o Options, n int) {
		load := randomLoad(o)
		load.Units++
		e := stabilized(t, NewExclusion(RandomGraph(o.Seed, n, 0), load, 0, o))
		for e.InUse() == 0 || e.InUse() == load.Units {
			e.Step()
		}
		// Whoever is in stays in. The others ask for no more than is left.
		left := load.Units - e.InUse()
		var others []*stabilize.Exclusion
		for _, x := range e.Nodes {
			if len(x.State.Grants) == 0 {
				others = append(others, x)
				x.Cancel()
				x.Request(1 + e.rng.IntN(min(left, load.MaxRequest)))
			}
		}
		for steps := 0; len(others) > 0; steps++ {
			require.Less(t, steps, patience)
			e.Net.Step()
			others = slices.DeleteFunc(others, exit)
		}
	})
}

func waitBound(n, units int) int { return units * (2*n - 3) * (2*n - 3) }

func TestExclusionKeepsWaitsWithinTheBound(t *testing.T) {
	campaign(t, 33, func(o Options, n int) {
		n = max(n, 3)
		load := randomLoad(o)
		e := stabilized(t, NewExclusion(RandomGraph(o.Seed, n, 0), load, 0, o))
		waited, served := make([]int, n), make([]int, n)
		for steps := 0; slices.Min(served) < 3; steps++ {
			require.Less(t, steps, patience, "a node starves")
			before := make([]int, n)
			for i, x := range e.Nodes {
				before[i] = x.State.Need
			}
			e.Step()
			for i, x := range e.Nodes {
				if before[i] > 0 && x.State.Need == 0 {
					require.LessOrEqual(t, waited[i], waitBound(n, load.Units))
					served[i]++
					for j := range waited {
						waited[j]++
					}
				}
			}
			for i, x := range e.Nodes {
				if x.State.Need == 0 {
					waited[i] = 0
				}
			}
		}
	})
}

func TestExclusionCreatesNoSurplusTokenAfterLossesAndRestarts(t *testing.T) {
	campaign(t, 22, func(o Options, n int) {
		load := randomLoad(o)
		e := stabilized(t, NewExclusion(RandomGraph(o.Seed, n, 0), load, 0, o))
		e.SetNoise(0.01, 0)
		for step := range 200 * n {
			if step%(40*n) == 0 {
				e.Restart(e.rng.IntN(n))
			}
			e.Step()
			if c := e.Census(); c.Resources > load.Units {
				require.FailNow(t, fmt.Sprintf("%d resource tokens of %d at step %d", c.Resources, load.Units, step))
			}
		}
	})
}
