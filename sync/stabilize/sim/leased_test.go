package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// storm crashes, restarts, cuts, delays and loses at random, for some TTLs.
// after follows every step.
func storm(l *Leased, ttls int, after func()) {
	rng := newRand(l.opts.Seed, 97)
	for node := range l.Drift {
		l.Drift[node] = time.Duration(rng.Float64()*0.2*float64(Tick)) - Tick/10
	}
	gap := l.TTL() / 8 << rng.IntN(5) // from a hail of faults to one in two TTLs
	for range ttls * l.TTL() {
		if rng.IntN(gap) == 0 {
			a := rng.IntN(l.Size())
			b := l.graph[a][rng.IntN(len(l.graph[a]))]
			switch rng.IntN(9) {
			case 0:
				l.Crash(a)
			case 1:
				l.Restart(a)
			case 2:
				l.Cut(a, b)
			case 3:
				l.Hold(a, b, rng.IntN(5*l.TTL()))
			case 4:
				l.Hold(a, b, rng.IntN(3*l.TTL()))
				l.Hold(b, a, rng.IntN(3*l.TTL()))
			case 5:
				l.SetNoise(0.02, 0)
			default:
				repair(l)
			}
		}
		l.Step()
		after()
	}
	clear(l.Drift)
	repair(l)
	for _, link := range l.links {
		l.Hold(link.from, link.to, 0)
	}
}

func repair(l *Leased) {
	l.SetNoise(0, 0)
	for node, neighbors := range l.graph {
		if l.Crashed(node) {
			l.Restart(node)
		}
		for _, peer := range neighbors {
			l.Mend(node, peer)
		}
	}
}

func TestLeasesNeverExceedTheUnitsThroughCrashesCutsAndDelays(t *testing.T) {
	grants, lost := 0, 0
	campaign(t, 66, func(o Options, n int) {
		n = 2 + n%6
		load := randomLoad(o)
		l := stabilized(t, NewLeased(randomNetwork(o, n), load, o))
		storm(l, 20, func() {})
		_, err := Stabilize(l, 10*l.TTL(), l.TTL())
		require.NoError(t, err)
		require.LessOrEqual(t, l.Peak, load.Units)
		grants, lost = grants+l.Grants, lost+l.Lost
	})
	t.Logf("%d leases, of which %d were lost", grants, lost)
	assert.True(t, lost > 0 || *onlySeed >= 0, "the storm should cost some leases")
}

// The storm can tell a safe protocol from one that is not.
func TestLeasesExceedTheUnitsIfTheRootDoesNotWait(t *testing.T) {
	for seed := range uint64(50) {
		l := stabilized(t, NewLeased(RandomGraph(seed, 5, 2), Load{3, 2}, Options{Seed: seed}))
		storm(l, 20, func() { l.Nodes[0].State.Wait = 0 })
		if l.Peak > 3 {
			return
		}
	}
	t.Fatal("no seed broke safety")
}

func TestTheBareProtocolExceedsTheUnitsAfterACut(t *testing.T) {
	n := stabilized(t, NewNetwork(NewGraph(3, [2]int{0, 1}, [2]int{0, 2}), Load{1, 1}, Options{}))
	for len(n.Nodes[2].Exclusion.State.Grants) == 0 {
		n.Step()
	}
	n.Cut(0, 2)
	n.Nodes[1].Exclusion.Cancel()
	n.Nodes[1].Exclusion.Request(1)
	for range 1000 {
		n.Net.Step()
	}
	assert.Equal(t, 2, n.InUse())
}

// square is the ring 0-1-2-3-0 of idle users, in which node 2's parent is 1.
func square(t *testing.T, units int) *Leased {
	l := NewLeased(NewGraph(4, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 3}, [2]int{3, 0}), Load{units, units}, Options{Scheduler: Synchronous})
	l.Idle = true
	return stabilized(t, l)
}

// acquire returns the steps that a request takes.
func acquire(t *testing.T, l *Leased, node, units int) int {
	t.Helper()
	start, grants := l.Now(), l.Grants
	l.Nodes[node].Request(units)
	for l.Grants == grants {
		require.Less(t, l.Now()-start, 10*l.TTL(), "never granted")
		l.Step()
	}
	return l.Now() - start
}

// rest runs until the free tokens are back at the root's gate.
func rest(l *Leased) {
	for len(l.Nodes[0].State.Parked) < 4 {
		l.Step()
	}
}

func TestARootGrantsNothingForTwoTTLs(t *testing.T) {
	for _, g := range []Graph{NewGraph(1), Complete(3)} {
		l := NewLeased(g, Load{2, 2}, Options{Scheduler: Synchronous})
		l.Idle = true
		took := acquire(t, l, 0, 2)
		assert.GreaterOrEqual(t, took, 2*l.TTL())
		assert.Less(t, took, 2*l.TTL()+l.TTL()/4)
	}
}

func TestALeaseOutlivesItsParentWhereThereIsAnotherWayToTheRoot(t *testing.T) {
	l := square(t, 3)
	acquire(t, l, 1, 1)
	acquire(t, l, 2, 1)
	rest(l)
	l.Crash(1)
	run(l, l.TTL()/2)
	assert.Less(t, acquire(t, l, 3, 1), l.TTL()/4, "the free unit should not wait for the lost one")
	assert.Greater(t, acquire(t, l, 0, 1), l.TTL(), "the lost unit should")
	assert.Zero(t, l.Lost)
	assert.Equal(t, 3, l.InUse())
}

func TestALeaseThatIsCutOffEndsATTLBeforeItsUnitsReturn(t *testing.T) {
	l := square(t, 1)
	acquire(t, l, 2, 1)
	l.Hold(1, 2, patience)
	l.Hold(3, 2, patience)
	l.Cut(0, 1)
	for start := l.Now(); l.Lost == 0; l.Step() {
		require.LessOrEqual(t, l.Now()-start, l.TTL())
	}
	assert.GreaterOrEqual(t, acquire(t, l, 3, 1), l.TTL())
}

func TestADelayedControllerRenewsNothing(t *testing.T) {
	l := square(t, 1)
	acquire(t, l, 2, 1)
	l.Hold(1, 2, l.TTL()*3/4)
	l.Hold(2, 1, patience)
	run(l, l.TTL())
	assert.Equal(t, 1, l.Lost)
}

func TestANodeThatComesOrGoesEmptyHandedCostsNoLeaseAndNoWait(t *testing.T) {
	l := square(t, 2)
	acquire(t, l, 1, 1)
	rest(l)
	l.Crash(2)
	run(l, l.TTL())
	l.Restart(2)
	assert.Less(t, acquire(t, l, 2, 1), l.TTL()/2)
	assert.Zero(t, l.Lost)
}

func TestAnIdleNetworkRestsAndWakesOnDemand(t *testing.T) {
	l := square(t, 2)
	acquire(t, l, 1, 1)
	l.Nodes[3].Request(2) // waits for good, which must not keep tokens spinning
	before := l.Laps()
	run(l, 2*l.TTL())
	assert.LessOrEqual(t, l.Laps()-before, 2*8+2)

	l.Nodes[3].Cancel()
	for range 10 {
		run(l, 7)
		assert.LessOrEqual(t, acquire(t, l, 2, 1), 8, "a request should not wait for the next idle lap")
		l.Nodes[2].Release(l.Nodes[2].Exclusion.State.Grants[0].ID)
	}
}
