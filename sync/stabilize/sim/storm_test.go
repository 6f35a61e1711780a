package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize"
)

// storm crashes, restarts, cuts, delays, loses and pauses at random, for some
// TTLs, while nodes leave and come back and users are slow to stop.
// after follows every step, and is given the messages that are being kept back.
//
// As with sockets, one end can give up a link before the other knows, and what
// was on a link can still arrive after its sender has crashed or restarted.
func storm(l *Leased, ttls int, after func(detained map[int][]stabilize.LeasePacket)) {
	rng := newRand(l.opts.Seed, 97)
	// The users take all the time that they are allowed, in one of three ways.
	longestPause := l.TTL()
	switch l.StopTime = l.TTL(); rng.IntN(3) {
	case 0: // as if every one were paused, at the worst moment
		longestPause, l.StopTime = 0, 2*l.TTL()
	case 1: // less what clocks that drift by 10% take from them
		longestPause, l.StopTime = l.TTL()*7/10, l.TTL()*7/10
		for node := range l.Drift {
			l.Drift[node] = time.Duration(rng.Float64()*0.2*float64(Tick)) - Tick/10
		}
	}
	pause := func(node int) {
		if l.Now() >= l.pauses[node].until+l.StopTime { // one pause to a stop
			l.Pause(node, longestPause-rng.IntN(2)*rng.IntN(longestPause+1))
		}
	}
	churner, churnGap := rng.IntN(l.Size()), l.TTL()/16<<rng.IntN(8)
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
		if l.Now()%churnGap == 0 {
			comeOrGo(l, churner)
		}
		for node, m := range l.Nodes {
			if m.State.Valid < l.cfg.TTL*6/10 && len(m.Exclusion.State.Grants) > 0 && node != 0 && rng.IntN(l.TTL()/4) == 0 {
				pause(node) // with its lease about to lapse
			}
		}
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
			switch rng.IntN(16) {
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
				if l.running(a) {
					l.Nodes[a].Disconnect(port)
					later(func() { l.Cut(a, b) })
				}
			case 7, 8:
				l.hoards[a] = !l.hoards[a]
			case 9, 10:
				pause(a)
			case 11:
				comeOrGo(l, a)
			case 12:
				l.Leave(0)
				later(func() { l.Restart(0) })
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
	l.Idle = true
	for range l.TTL() { // for the last pauses and departures to end
		l.Step()
	}
	l.Idle = false
	clear(l.Drift)
	clear(l.hoards)
	for _, link := range l.links {
		l.Hold(link.from, link.to, 0)
		l.Cut(link.from, link.to) // in case one end has given it up
	}
	repair(l)
}

func comeOrGo(l *Leased, node int) {
	if l.Crashed(node) {
		l.Restart(node)
	} else {
		l.Leave(node)
	}
}

// auditor checks the invariants that safety rests on. A storm breaks one of them
// far more often than it goes on to put too many units in use.
type auditor struct {
	*Leased
	lastStep map[uint64]int // in which the root was in each epoch
	err      error          // the first breach
}

func newAuditor(l *Leased) *auditor {
	return &auditor{Leased: l, lastStep: map[uint64]int{l.Nodes[0].State.Epoch: l.Now()}}
}

func (a *auditor) expect(ok bool, breach string, figures ...int) {
	if !ok && a.err == nil {
		a.err = fmt.Errorf("step %d: %s %v", a.Now(), breach, figures)
	}
}

func (a *auditor) check(detained map[int][]stabilize.LeasePacket) {
	if !a.Crashed(0) {
		a.lastStep[a.Nodes[0].State.Epoch] = a.Now()
	}
	for node, m := range a.Nodes {
		if m.State.Confirmed && a.running(node) {
			since := time.Duration(a.Now()-a.lastStep[m.State.Epoch]-1) * (Tick + a.Drift[node])
			a.expect(m.State.Valid <= a.cfg.TTL*3/2-since, "a node's leases outlast their epoch by more than 1.5×TTL:", node)
		}
	}
	if a.running(0) {
		usable, supply := a.usableTokens(detained), a.Nodes[0].Supply()
		a.expect(usable <= supply, "more tokens can be used than the root knows of:", usable, supply)
		a.checkQuarantines(usable)
	}
}

func (a *auditor) usable(epoch uint64) bool {
	root := &a.Nodes[0].State
	return epoch-root.Floor <= root.Epoch-root.Floor
}

func (a *auditor) usableTokens(detained map[int][]stabilize.LeasePacket) (units int) {
	count := func(epoch uint64, token stabilize.Token) {
		units += int(token.Units) * bit(token.Kind == stabilize.Resource && a.usable(epoch))
	}
	for node, x := range a.members {
		units += x.Holding().Resources * bit(a.usable(a.Nodes[node].State.Epoch))
	}
	for _, token := range a.Nodes[0].State.Parked {
		count(a.Nodes[0].State.Epoch, token)
	}
	for _, p := range a.messages() {
		count(p.Epoch, p.Token)
	}
	for _, packets := range detained {
		for _, p := range packets {
			count(p.Epoch, p.Token)
		}
	}
	return units
}

// checkQuarantines looks ahead. Suppose that every usable token is taken, and
// that each lease without one runs its full term before its user begins to stop.
// The tokens that the root is going to make must still fit.
func (a *auditor) checkQuarantines(usable int) {
	steps := func(node int, d time.Duration) int {
		return int((d + Tick + a.Drift[node] - 1) / (Tick + a.Drift[node]))
	}
	var unbacked []leaseUse
	for _, u := range a.uses {
		s := &u.machine.State
		if a.died(u) || u.stopsAt == 0 && a.usable(s.Epoch) {
			continue
		}
		if u.stopsAt == 0 {
			u.stopsAt = max(a.Now()+steps(u.node, s.Valid-a.pauses[u.node].elapsed), a.pauses[u.node].until) + a.StopTime
		}
		unbacked = append(unbacked, u)
	}
	for _, last := range unbacked {
		at, units := last.stopsAt-1, usable
		for _, u := range unbacked {
			units += u.units * bit(u.stopsAt > at)
		}
		for _, f := range a.Nodes[0].State.Shortfalls {
			units += f.Units * bit(a.Now()+steps(0, f.Wait) <= at)
		}
		a.expect(at < a.Now() || units <= a.load.Units, "too many units can be in use, at a later step:", units, at)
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

func TestLeasesNeverExceedTheUnitsThroughStorms(t *testing.T) {
	grants, lost := 0, 0
	campaign(t, 132, func(o Options, n int) {
		n = 2 + n%6
		load := randomLoad(o)
		l := stabilized(t, NewLeased(randomNetwork(o, n), load, o))
		audit := newAuditor(l)
		storm(l, 30, audit.check)
		require.NoError(t, audit.err)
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
		storm(l, 20, func(map[int][]stabilize.LeasePacket) {
			for i := range l.Nodes[0].State.Shortfalls {
				l.Nodes[0].State.Shortfalls[i].Wait = 0
			}
		})
		if l.Peak > 3 {
			return
		}
	}
	t.Fatal("no seed broke safety")
}

// The audit can tell one that is nearly safe, too.
func TestTheAuditFailsIfAnyQuarantineIsHalfATTLShorter(t *testing.T) {
	for name, applies := range map[string]func(stabilize.Shortfall) bool{
		"after a boot":      func(f stabilize.Shortfall) bool { return f.Boot },
		"after a loss":      func(f stabilize.Shortfall) bool { return f.From != f.To },
		"after a departure": func(f stabilize.Shortfall) bool { return f.From == f.To && !f.Boot },
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(200) {
				l := stabilized(t, NewLeased(RandomGraph(seed, 4, 1), Load{3, 2}, Options{Seed: seed}))
				audit := newAuditor(l)
				storm(l, 30, func(detained map[int][]stabilize.LeasePacket) {
					root := &l.Nodes[0].State
					sound := slices.Clone(root.Shortfalls)
					for i, f := range sound {
						root.Shortfalls[i].Wait -= l.cfg.TTL / 2 * time.Duration(bit(applies(f)))
					}
					audit.check(detained)
					root.Shortfalls = sound
				})
				if audit.err != nil {
					t.Logf("seed %d: %v", seed, audit.err)
					assert.ErrorContains(t, audit.err, "at a later step")
					return
				}
			}
			t.Fatal("no seed failed the audit")
		})
	}
}
