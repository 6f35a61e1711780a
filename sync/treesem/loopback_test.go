package treesem

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests use only what a user can: the exported API, and sockets. None
// needs a lease to survive, so a busy machine only slows them.

const briefTTL = 400 * time.Millisecond

// churn has idle clients join and close, one after another, until the test ends.
func churn(t *testing.T, cfg Config) {
	cfg.Logger = silent
	var clients sync.WaitGroup
	t.Cleanup(clients.Wait)
	clients.Go(func() {
		for t.Context().Err() == nil {
			n, err := Join(t.Context(), cfg)
			time.Sleep(cfg.TTL / 20)
			if err == nil {
				assert.NoError(t, n.Close())
			}
		}
	})
}

func TestNodesLinkInAnyOrderWhoeverListsWhom(t *testing.T) {
	t.Parallel()
	cfg := Config{Units: 2, TTL: briefTTL}
	toMiddle := newWire(t) // leads nowhere yet
	cfg.Neighbors = toMiddle.address
	leaf := join(t, cfg)

	listener, address := listen(t)
	cfg.Listener, cfg.Neighbors = listener, address // it lists only itself
	middle := join(t, cfg)
	toMiddle.target.Store(&address[0])

	cfg.Root, cfg.Listener = true, nil
	cfg.Neighbors = []string{address[0], strings.Replace(address[0], "127.0.0.1", "localhost", 1)}
	root := join(t, cfg)
	for _, n := range []*Node{leaf, middle, root} {
		_ = acquire(t, n, 2).Release()
	}
}

func TestALargeRequestIsNotStarvedBySmallOnes(t *testing.T) {
	t.Parallel()
	nodes, _ := line(t, 3, Config{Units: 4, TTL: briefTTL})
	ctx, stop := context.WithCancel(t.Context())
	var small sync.WaitGroup
	defer small.Wait()
	defer stop()
	for i := range 12 {
		small.Go(func() {
			for ctx.Err() == nil {
				if lease, err := nodes[i%3].Acquire(ctx, 1); err == nil {
					time.Sleep(time.Millisecond)
					_ = lease.Release()
				}
			}
		})
	}
	for i := range 30 {
		_ = acquire(t, nodes[i%3], 4).Release()
	}
}

func TestALeaseBehindASlowLinkEndsBeforeItsUnitIsGrantedAgain(t *testing.T) {
	t.Parallel()
	cfg := Config{Units: 1, TTL: briefTTL}
	nodes, address := line(t, 1, cfg)
	w := wireTo(t, address)
	cfg.Neighbors = w.address
	far := join(t, cfg)
	lease := acquire(t, far, 1)
	for i := range time.Duration(6) { // gently, so that the link never falls silent
		w.latency.Store(int64(i * briefTTL / 4))
		time.Sleep(briefTTL / 4)
	}
	w.cut()
	again := acquire(t, nodes[0], 1)
	assert.Equal(t, ErrLeaseLost, context.Cause(lease.Context()))
	assert.Equal(t, ErrLeaseLost, lease.Release())
	_ = again.Release()

	w.latency.Store(0)
	w.target.Store(&address[0])
	acquire(t, far, 1)
}

func TestLateNewsOfItsFormerLifeDoesNotRetireARoot(t *testing.T) {
	t.Parallel()
	cfg := Config{Units: 1, TTL: briefTTL}
	var address []string
	cfg.Listener, address = listen(t)
	node := join(t, cfg)
	w := wireTo(t, address)
	former := join(t, Config{Root: true, Neighbors: w.address, Units: 1, TTL: briefTTL})
	_ = acquire(t, node, 1).Release()
	for i := range time.Duration(20) {
		w.latency.Store(int64(i * briefTTL / 8))
		time.Sleep(briefTTL / 8)
	}
	require.NoError(t, former.Close())
	acquire(t, join(t, Config{Root: true, Neighbors: address, Units: 1, TTL: briefTTL}), 1)
}

func TestANeighbourThatDisagreesDoesNotKeepOutANodeThatAnotherAdmits(t *testing.T) {
	t.Parallel()
	_, stray := line(t, 1, Config{Units: 2, TTL: time.Minute})
	_, address := line(t, 1, Config{Units: 1, TTL: time.Minute})
	w := wireTo(t, address)
	for _, latency := range []time.Duration{5 * time.Millisecond, 400 * time.Millisecond} {
		w.latency.Store(int64(latency))
		join(t, Config{Units: 1, TTL: time.Minute, Neighbors: append(stray, w.address...)})
	}
}

func TestGarbageEndsOnlyItsOwnConnection(t *testing.T) {
	t.Parallel()
	nodes, address := line(t, 2, Config{Units: 1, TTL: briefTTL})
	for _, garbage := range []string{"GET / HTTP/1.1\r\n\r\n", "\xff\xff", "\x00\x00", "\x00\x04null", "\x00\x09{"} {
		conn, err := net.Dial("tcp", address[0])
		require.NoError(t, err)
		_, _ = io.WriteString(conn, garbage)
		_, _ = io.Copy(io.Discard, conn) // until the node hangs up
		require.NoError(t, conn.Close())
	}
	acquire(t, nodes[1], 1)
}

func TestSecondRootsThatOnlyListenAreRefusedToo(t *testing.T) {
	t.Parallel()
	cfg := Config{Units: 1, TTL: 8 * time.Second} // they must be found before they grant
	_, neighbors := line(t, 2, cfg)
	var seconds []*Node
	for range 6 {
		time.Sleep(20 * time.Millisecond) // younger by any clock
		nodes, address := line(t, 1, cfg)
		seconds, neighbors = append(seconds, nodes...), append(neighbors, address...)
	}
	cfg.Neighbors = neighbors
	join(t, cfg)
	for _, n := range seconds {
		_, err := n.Acquire(t.Context(), 1)
		assert.Equal(t, ErrSecondRoot, err)
	}
}
