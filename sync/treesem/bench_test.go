package treesem

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// benchTTL keeps the wait for a new root short.
const benchTTL = 500 * time.Millisecond

// BenchmarkTreesemAcquire times one Acquire and Release with nobody else asking.
// Five nodes on loopback form a line, the deepest tree that they can. Before
// each op the tokens are given time to come to rest at the root; p50-ns and
// p99-ns are for the Acquire alone.
func BenchmarkTreesemAcquire(b *testing.B) {
	nodes, _ := line(b, 5, Config{Units: 8, TTL: benchTTL})
	require.NoError(b, acquire(b, nodes[4], 8).Release())
	for _, depth := range []int{0, 4} {
		b.Run(fmt.Sprintf("depth-%d/braid", depth), func(b *testing.B) {
			var took []time.Duration
			var total time.Duration
			for b.Loop() {
				time.Sleep(time.Millisecond)
				began := time.Now()
				lease := acquire(b, nodes[depth], 1)
				took = append(took, time.Since(began))
				require.NoError(b, lease.Release())
				total += time.Since(began)
			}
			slices.Sort(took)
			b.ReportMetric(float64(total)/float64(len(took)), "ns/op")
			b.ReportMetric(float64(took[len(took)/2]), "p50-ns")
			b.ReportMetric(float64(took[len(took)*99/100]), "p99-ns")
		})
	}
}

// BenchmarkTreesemContended times one grant and its release, while every node of
// a line on loopback has goroutines that ask again at once.
func BenchmarkTreesemContended(b *testing.B) {
	for _, c := range []struct {
		nodes, goroutines int
		units, request    int64
	}{{5, 1, 1, 1}, {5, 8, 8, 3}, {5, 200, 1024, 16}, {50, 1, 8, 3}} {
		name := fmt.Sprintf("%d-nodes-%d-goroutines-each/up-to-%d-of-%d/braid", c.nodes, c.goroutines, c.request, c.units)
		var nodes []*Node
		b.Run(name, func(sub *testing.B) {
			if nodes == nil {
				nodes, _ = line(b, c.nodes, Config{Units: c.units, TTL: benchTTL})
				require.NoError(sub, acquire(sub, nodes[c.nodes-1], c.units).Release())
				sub.ResetTimer()
			}
			var started atomic.Int64
			var workers sync.WaitGroup
			for worker := range c.nodes * c.goroutines {
				workers.Go(func() {
					for op := started.Add(1); op <= int64(sub.N); op = started.Add(1) {
						lease, err := nodes[worker%c.nodes].Acquire(sub.Context(), 1+op%c.request)
						if err == nil {
							err = lease.Release()
						}
						assert.NoError(sub, err)
					}
				})
			}
			workers.Wait()
			sub.ReportMetric(float64(sub.N)/sub.Elapsed().Seconds(), "grants/s")
		})
		for _, n := range slices.Backward(nodes) {
			require.NoError(b, n.Close())
		}
	}
}

// BenchmarkTreesemRecovery restarts one of five nodes on loopback while it holds
// every unit. The node is closed or, if it has crashed, drops its links without
// a word. One op lasts until another node has been granted all the units. The
// TTL is 500 ms, and over-2TTL-ns is what an op takes beyond twice that.
func BenchmarkTreesemRecovery(b *testing.B) {
	for _, name := range []string{"leaf", "root", "leaf-crashed", "root-crashed"} {
		victim, crashed := strings.CutSuffix(name, "-crashed")
		b.Run(name+"/braid", func(b *testing.B) {
			cfg := Config{Units: 8, TTL: benchTTL}
			var others []*Node
			for i := range 4 {
				own := cfg
				own.Root = i == 0 && victim != "root"
				own.Listener, cfg.Neighbors = listen(b)
				others = append(others, join(b, own))
			}
			cfg.Root = victim == "root"
			node := join(b, cfg)
			for b.Loop() {
				b.StopTimer()
				acquire(b, node, cfg.Units)
				b.StartTimer()
				if crashed {
					node.runner.Close()
				} else {
					require.NoError(b, node.Close())
				}
				node = join(b, cfg)
				require.NoError(b, acquire(b, others[1], cfg.Units).Release())
			}
			b.ReportMetric(float64(b.Elapsed()/time.Duration(b.N)-2*benchTTL), "over-2TTL-ns")
		})
	}
}
