package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize"
)

// storm crashes, restarts, cuts, delays and loses at random, for some TTLs.
// after follows every step, and is given the messages that are being kept back.
//
// As with sockets, one end can give up a link before the other knows, and what
// was on a link can still arrive after its sender has crashed or restarted.
func storm(l *Leased, ttls int, after func(detained map[int][]stabilize.LeasePacket)) {
	rng := newRand(l.opts.Seed, 97)
	for node := range l.Drift {
		l.Drift[node] = time.Duration(rng.Float64()*0.2*float64(Tick)) - Tick/10
	}
	agenda := map[int][]func(){} // by step
	later := func(f func()) {
		step := l.Now() + 1 + rng.IntN(l.TTL()/4<<rng.IntN(5))
		agenda[step] = append(agenda[step], f)
	}
	detained := map[int][]stabilize.LeasePacket{} // by the step that they were taken in
	detain := func(from, to int) {
		if step, late := l.Now(), l.InFlight(from, to); late != nil {
			l.Fill(from, to)
			detained[step] = late
			var resume func()
			resume = func() {
				if step%2 == 0 && !adopting(l.Nodes[0]) { // half of them wait for the worst moment
					agenda[l.Now()+1] = append(agenda[l.Now()+1], resume)
					return
				}
				delete(detained, step)
				l.Fill(from, to, append(late, l.InFlight(from, to)...)...)
			}
			later(resume)
		}
	}
	for node := range l.hoards {
		l.hoards[node] = rng.IntN(3) == 0
	}
	gap := l.TTL() / 8 << rng.IntN(5) // from a hail of faults to one in two TTLs
	for range ttls * l.TTL() {
		if rng.IntN(gap) == 0 {
			a := rng.IntN(l.Size())
			if rng.IntN(2) == 0 { // an idle link hides little
				for link := range l.messages() {
					a = link.from
				}
			}
			port := rng.IntN(len(l.graph[a]))
			b := l.graph[a][port]
			detain(a, b)
			switch rng.IntN(12) {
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
			case 6:
				if !l.Crashed(a) {
					l.Nodes[a].Disconnect(port)
					later(func() { l.Cut(a, b) })
				}
			case 7, 8:
				l.hoards[a] = !l.hoards[a]
			default:
				repair(l)
			}
		}
		for _, f := range agenda[l.Now()] {
			f()
		}
		l.Step()
		after(detained)
	}
	clear(l.Drift)
	clear(l.hoards)
	for _, link := range l.links {
		l.Hold(link.from, link.to, 0)
		l.Cut(link.from, link.to) // in case one end has given it up
	}
	repair(l)
}

// audit returns a check of the invariants that safety rests on. A storm breaks
// one of them far more often than it goes on to put too many units in use.
func audit(t *testing.T, l *Leased) func(map[int][]stabilize.LeasePacket) {
	lastStep := map[uint64]int{l.Nodes[0].State.Epoch: l.Now()} // in which the root was in each epoch
	return func(detained map[int][]stabilize.LeasePacket) {
		root := l.Nodes[0]
		if !l.Crashed(0) {
			lastStep[root.State.Epoch] = l.Now()
		}
		current, adoptable := 0, 0
		count := func(epoch uint64, units int) {
			current += units * bit(epoch == root.State.Epoch)
			adoptable += units * bit(epoch-root.State.Floor <= root.State.Epoch-root.State.Floor)
		}
		countToken := func(epoch uint64, token stabilize.Token) {
			count(epoch, int(token.Units)*bit(token.Kind == stabilize.Resource))
		}
		for node, x := range l.members {
			s := &l.Nodes[node].State
			count(s.Epoch, x.Holding().Resources)
			since := time.Duration(l.Now()-lastStep[s.Epoch]-1) * (Tick + l.Drift[node])
			if s.Confirmed && s.Valid > l.cfg.TTL-since {
				t.Fatalf("step %d: node %d's leases outlast their epoch by more than a TTL", l.Now(), node)
			}
		}
		for _, token := range root.State.Parked {
			countToken(root.State.Epoch, token)
		}
		for _, p := range l.messages() {
			countToken(p.Epoch, p.Token)
		}
		for _, packets := range detained {
			for _, p := range packets {
				countToken(p.Epoch, p.Token)
			}
		}
		if adoptable > l.load.Units || !adopting(root) && current > root.State.Supply {
			t.Fatalf("step %d: %d tokens can be used, %d of them in an epoch that should have %d", l.Now(), adoptable, current, root.State.Supply)
		}
	}
}

func adopting(root *stabilize.Leased) bool { return root.Exclusion.State.Lap == root.State.Epoch }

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
	campaign(t, 132, func(o Options, n int) {
		n = 2 + n%6
		load := randomLoad(o)
		l := stabilized(t, NewLeased(randomNetwork(o, n), load, o))
		storm(l, 20, audit(t, l))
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
		storm(l, 20, func(map[int][]stabilize.LeasePacket) { l.Nodes[0].State.Wait = 0 })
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
	assert.GreaterOrEqual(t, acquire(t, l, 1, 1), 2*l.TTL())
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
