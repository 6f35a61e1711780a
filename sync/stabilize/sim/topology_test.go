package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize"
)

// withClients boots idle nodes on g, of which those from firstClient on are clients.
func withClients(g Graph, firstClient int, o Options) *Leased {
	l := NewLeased(g, Load{2, 1}, o)
	l.Idle, l.cfg.ClientDistance = true, 8
	boot := l.boot
	l.boot = func(node int, send stabilize.Send[stabilize.LeasePacket]) *stabilize.Leased {
		m := boot(node, send)
		m.SetClient(node >= firstClient)
		return m
	}
	for node := range g {
		l.Restart(node)
	}
	return l
}

func TestClientsThatAreShortCutsCostNoLeaseAndNoWait(t *testing.T) {
	const members, clients = 6, 2
	campaign(t, 12, func(o Options, _ int) {
		rng := newRand(o.Seed, 96)
		var links [][2]int
		for node := 1; node < members; node++ {
			links = append(links, [2]int{node - 1, node})
		}
		for client := members; client < members+clients; client++ {
			for _, member := range rng.Perm(members)[:2+rng.IntN(members-1)] {
				links = append(links, [2]int{member, client})
			}
		}
		l := withClients(NewGraph(members+clients, links...), members, o)
		step := func() {
			if node := members + rng.IntN(l.TTL()/20); node < l.Size() {
				comeOrGo(l, node)
			}
			l.Step()
		}
		holder := l.Nodes[members-1]
		holder.Request(1)
		for range quarantine(l) + l.TTL()/2 {
			step()
		}
		require.Equal(t, 1, l.Grants)
		supply := 2
		for range 4 * l.TTL() {
			step()
			supply = min(supply, l.Nodes[0].Supply())
		}
		require.Equal(t, 2, supply, "a unit was written off")
		require.Zero(t, l.Lost)
	})
}

func TestALeaseOutlivesItsParentWhereTheOtherWayIsThroughAClient(t *testing.T) {
	for offset := range 32 {
		g := NewGraph(4, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 3}, [2]int{3, 0})
		l := withClients(g, 3, Options{Scheduler: Synchronous})
		acquire(t, l, 1, 1)
		run(l, l.TTL()/4+offset)
		l.Cut(0, 1)
		run(l, 2*l.TTL())
		require.Zero(t, l.Lost, "offset %d", offset)
	}
}

func TestTheMessagesThatFollowARootsDeathGrowNoFasterThanMaxNodes(t *testing.T) {
	messages := func(maxNodes int) (sent int) {
		cfg := stabilize.LeasedConfig{MaxNodes: maxNodes, Units: 1, TTL: time.Hour}
		n := NewNet(Complete(4), Options{Scheduler: Distributed}, func(node int, send stabilize.Send[stabilize.LeasePacket]) *stabilize.Leased {
			cfg.Root = node == 0
			return stabilize.NewLeased(cfg, func(port int, p stabilize.LeasePacket) { sent++; send(port, p) })
		})
		n.MaxDelay = 3
		for range 100 {
			n.Step()
		}
		n.Crash(0)
		sent = 0
		for range 4 * maxNodes {
			n.Step()
		}
		require.Equal(t, stabilize.NoPort, n.Nodes[1].Tree.State.Parent)
		return sent
	}
	assert.Less(t, messages(320), 15*messages(32))
}
