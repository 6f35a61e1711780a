package sim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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

func quarantine(l *Leased) int { return int(l.cfg.Quarantine() / Tick) }

func TestANewRootGrantsNothingUntilItsQuarantineIsOver(t *testing.T) {
	for _, g := range []Graph{NewGraph(1), Complete(3)} {
		l := NewLeased(g, Load{2, 2}, Options{Scheduler: Synchronous})
		l.Idle = true
		took := acquire(t, l, 0, 2)
		assert.GreaterOrEqual(t, took, l.TTL()*7/2)
		assert.Less(t, took, l.TTL()*7/2+l.TTL()/8)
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

func TestALeaseThatIsCutOffEndsTwoTTLsBeforeItsUnitsReturn(t *testing.T) {
	l := square(t, 1)
	acquire(t, l, 2, 1)
	l.Hold(1, 2, patience)
	l.Hold(3, 2, patience)
	l.Cut(0, 1)
	for start := l.Now(); l.Lost == 0; l.Step() {
		require.LessOrEqual(t, l.Now()-start, l.TTL()*3/2)
	}
	assert.GreaterOrEqual(t, acquire(t, l, 3, 1), 2*l.TTL())
}

func TestADelayedControllerRenewsNothing(t *testing.T) {
	l := square(t, 1)
	acquire(t, l, 2, 1)
	l.Hold(1, 2, l.TTL()*3/4)
	l.Hold(2, 1, patience)
	run(l, l.TTL()*3/2)
	assert.Equal(t, 1, l.Lost)
}

func TestATokenThatWasReplacedIsNotAdoptedLater(t *testing.T) {
	l := square(t, 1)
	acquire(t, l, 1, 1)
	l.Nodes[1].Release(l.Nodes[1].Exclusion.State.Grants[0].ID)
	late := l.InFlight(1, 2)
	l.Fill(1, 2)
	acquire(t, l, 3, 1) // the replacement
	l.Cut(2, 3)
	l.Cut(0, 3)
	for !adopting(l.Nodes[0]) {
		l.Step()
	}
	for _, p := range late {
		l.Nodes[0].Receive(0, p)
	}
	assert.Greater(t, acquire(t, l, 0, 1), l.TTL())
}

func TestARootThatRestartsAtOnceEndsTheLeasesOfItsFormerLifeAndWaits(t *testing.T) {
	l := square(t, 2)
	acquire(t, l, 0, 1)
	acquire(t, l, 2, 1)
	l.Restart(0)
	assert.GreaterOrEqual(t, acquire(t, l, 1, 1), quarantine(l))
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

func TestALeaseOutlastsAnyPauseOfUpToATTL(t *testing.T) {
	for paused := range 4 { // the root, the holder's parent, the holder, a bystander
		l := square(t, 2)
		acquire(t, l, 2, 1)
		epoch := l.Nodes[0].State.Epoch
		for offset := range l.TTL() / 4 { // at every point of a lap, and of the rest after it
			run(l, l.TTL()/4+offset)
			l.Pause(paused, l.TTL())
			run(l, l.TTL())
		}
		assert.Less(t, acquire(t, l, 3, 1), l.TTL()/4)
		assert.Zero(t, l.Lost, "node %d was paused", paused)
		assert.Equal(t, epoch, l.Nodes[0].State.Epoch)
	}
}

func TestAHolderThatIsCutOffMayBePausedForATTLAndTakeAnotherToStop(t *testing.T) {
	for _, fault := range []func(*Leased){
		func(l *Leased) { l.Cut(1, 2); l.Cut(2, 3) },
		func(l *Leased) { l.Hold(1, 2, patience); l.Cut(0, 1); l.Cut(2, 3) },
		func(l *Leased) { l.Hold(1, 2, patience); l.Cut(2, 3); l.Restart(0); l.Cut(0, 1) },
		func(l *Leased) { l.Leave(2) },
	} {
		for delay := 0; delay < square(t, 1).TTL()*3/2; delay += 3 {
			l := square(t, 1)
			l.StopTime = l.TTL()
			acquire(t, l, 2, 1)
			run(l, l.TTL()/4)
			fault(l)
			run(l, delay)
			l.Pause(2, l.TTL())
			acquire(t, l, 3, 1)
			require.Equal(t, 1, l.Peak, "paused %d steps after the fault", delay)
		}
	}
}

// clients is a root with a child 1, and two clients that are linked to both.
func clients(t *testing.T, o Options) *Leased {
	g := NewGraph(4, [2]int{0, 1}, [2]int{1, 2}, [2]int{0, 2}, [2]int{1, 3}, [2]int{0, 3})
	l := NewLeased(g, Load{3, 2}, o)
	l.Idle = true
	return stabilized(t, l)
}

// churn has the clients come, and go when they hold nothing, several times a lap.
func churn(t *testing.T, l *Leased, done func() bool) (steps int) {
	for ; !done(); steps++ {
		require.Less(t, steps, 100*l.TTL())
		if node := 2 + l.rng.IntN(8); node < 4 && l.Crashed(node) {
			l.Restart(node)
		} else if node < 4 && len(l.Nodes[node].Exclusion.State.Grants) == 0 {
			l.Leave(node)
		}
		l.Step()
	}
	return steps
}

func TestChurnDelaysNeitherANewRootNorRecovery(t *testing.T) {
	campaign(t, 30, func(o Options, _ int) {
		l := clients(t, o)
		for _, victim := range []int{0, 1} {
			l.Restart(victim) // by the second turn, it holds every unit
			l.Nodes[1].Request(3)
			took := churn(t, l, func() bool { return granted(l.Nodes[1].Exclusion) == 3 })
			require.Less(t, took, quarantine(l)+l.TTL()*3/4)
		}
	})
}

func TestClientsThatComeAndGoUnderLoadLoseNoUnit(t *testing.T) {
	campaign(t, 30, func(o Options, _ int) {
		l := clients(t, o)
		l.Idle = false
		end, grants := l.Now()+20*l.TTL(), l.Grants
		churn(t, l, func() bool {
			require.Equal(t, 3, l.Census().Resources)
			return l.Now() == end
		})
		require.Zero(t, l.Lost)
		require.Greater(t, l.Grants-grants, 20)
	})
}

func TestOneLossDoesNotDelayTheReturnOfAnother(t *testing.T) {
	l := square(t, 2)
	acquire(t, l, 1, 1)
	acquire(t, l, 3, 1)
	l.Restart(1)
	run(l, 2*l.TTL())
	l.Restart(3)
	assert.InDelta(t, quarantine(l)-2*l.TTL(), acquire(t, l, 0, 1), float64(l.TTL()/2))
	assert.InDelta(t, 2*l.TTL(), acquire(t, l, 0, 1), float64(l.TTL()/2))
}

func TestAFreeTokenThatComesBackLateEndsItsQuarantine(t *testing.T) {
	l := square(t, 1)
	acquire(t, l, 3, 1)
	l.Nodes[3].Release(l.Nodes[3].Exclusion.State.Grants[0].ID)
	late := l.InFlight(3, 0)
	l.Fill(3, 0)
	run(l, l.TTL())
	require.Zero(t, l.Nodes[0].Supply())
	l.Fill(3, 0, late...)
	assert.Less(t, acquire(t, l, 1, 1), l.TTL()/4)
	run(l, quarantine(l))
	assert.Equal(t, 1, l.Census().Resources)
}

func TestUnitsThatANodeLeavesWithComeBackAfterTwoTTLs(t *testing.T) {
	for node := range 4 {
		l := square(t, 2)
		acquire(t, l, node, 1)
		rest(l)
		l.Leave(node)
		run(l, l.TTL()/4)
		l.Restart(node)
		took := l.TTL()/4 + acquire(t, l, 3, 2)
		assert.GreaterOrEqual(t, took, 2*l.TTL())
		assert.Less(t, took, 2*l.TTL()+l.TTL()/2)
	}
}

// Another root may have granted the units in the meantime.
func TestAHandoverThatIsOldOrDelayedShortensNothing(t *testing.T) {
	for _, delay := range []int{0, 1, 3} {
		l := square(t, 1)
		rest(l)
		l.Leave(0)
		late := l.InFlight(0, 1)
		if delay > 0 {
			l.Crash(0)
		}
		run(l, (2+delay)*l.TTL())
		l.Restart(0)
		if delay > 0 {
			l.Fill(0, 1, append(late, l.InFlight(0, 1)...)...)
		}
		assert.GreaterOrEqual(t, acquire(t, l, 1, 1), quarantine(l))
	}
}

func TestARequestIsBlockedOnlyIfItsUnitsAreNotFree(t *testing.T) {
	campaign(t, 66, func(o Options, n int) {
		load := randomLoad(o)
		l := stabilized(t, NewLeased(randomNetwork(o, n), load, o))
		for range 10 {
			l.Idle = false
			run(l, l.TTL()/4) // scatters the tokens
			l.Idle = true
			for _, m := range l.Nodes {
				m.Cancel()
			}
			m, units, free := l.Nodes[l.rng.IntN(n)], 1+l.rng.IntN(load.Units), load.Units-l.InUse()
			m.Request(units)
			m.Hurry()
			for start := l.Now(); m.State.Want > 0 && !m.Blocked(); l.Step() {
				require.Less(t, l.Now()-start, l.TTL()/2)
			}
			require.Equal(t, units > free, m.Blocked())
		}
	})
}

func TestPausesChurnAndOthersCrashesCostNoLease(t *testing.T) {
	campaign(t, 30, func(o Options, _ int) {
		l := clients(t, o)
		acquire(t, l, 1, 1)
		l.Idle, l.hoards[1] = false, true
		for range 8 {
			if l.rng.IntN(2) == 0 {
				l.Crash(2 + l.rng.IntN(2)) // which may begin an epoch as the pause does
			}
			begins, ends := l.Now()+l.rng.IntN(l.TTL()/2), l.Now()+2*l.TTL()
			churn(t, l, func() bool { return l.Now() == begins })
			l.Pause(l.rng.IntN(2), l.TTL()*9/10)
			churn(t, l, func() bool { return l.Now() == ends })
		}
		require.Zero(t, l.Lost)
	})
}

func TestALeaseOutlastsTheSilentDeathOfAnotherNode(t *testing.T) {
	for _, dead := range []int{1, 3} { // its parent, a bystander
		for offset := range 16 {
			l := square(t, 1)
			acquire(t, l, 2, 1)
			run(l, l.TTL()/4+offset)
			l.Pause(dead, patience)
			run(l, int(l.cfg.Silence()/Tick))
			l.Crash(dead) // as its neighbours give up their links
			run(l, 2*l.TTL())
			require.Zero(t, l.Lost, "node %d, offset %d", dead, offset)
		}
	}
}
