package treesem

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func distance(n *Node) (hops int) {
	n.runner.Do(func() { hops = n.machine.Tree.State.Distance })
	return hops
}

func TestAClientIsNobodysShortCut(t *testing.T) {
	t.Parallel()
	cfg := Config{Units: 1, TTL: briefTTL}
	nodes, _ := line(t, 5, cfg)
	last := nodes[len(nodes)-1]
	for _, n := range nodes {
		cfg.Neighbors = append(cfg.Neighbors, n.cfg.Listener.Addr().String())
	}
	for _, listens := range []bool{false, true} {
		if listens {
			cfg.Listener, _ = listen(t) // which nobody lists
		}
		_ = acquire(t, join(t, cfg), 1).Release()
		// A busy machine may drop a link for a while.
		require.Eventually(t, func() bool { return distance(last) == 4 }, time.Minute/2, time.Millisecond)
	}
}

func TestAClientCanBeTheOnlyWayToTheRoot(t *testing.T) {
	t.Parallel()
	cfg := Config{Units: 1, MaxNodes: 3, TTL: briefTTL}
	_, root := line(t, 1, cfg)
	var address []string
	cfg.Listener, address = listen(t)
	far := join(t, cfg)
	cfg.Listener, cfg.Neighbors = nil, append(root, address...)
	join(t, cfg)
	acquire(t, far, 1)
	assert.Greater(t, distance(far), clientDistance)
}
