package pgsem_test

import (
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

// One op is an Acquire and a Release of a free unit, by one client of a local
// PostgreSQL with its default, durable settings. The reference is the least
// that recording both could cost: two one-row UPDATEs, each committed to disk.
func BenchmarkPgsemCycle(b *testing.B) {
	pool := connect(b, pgtest.URL(b))
	b.Run("braid", func(b *testing.B) {
		sem := open(b, pool, 1)
		for b.Loop() {
			require.NoError(b, cycle(b, sem))
		}
	})
	b.Run("ref-two-commits", func(b *testing.B) {
		_, err := pool.Exec(b.Context(), "DROP TABLE IF EXISTS counter; CREATE TABLE counter AS SELECT 0 AS n")
		require.NoError(b, err)
		for b.Loop() {
			for _, step := range []int{1, -1} {
				_, err := pool.Exec(b.Context(), "UPDATE counter SET n = n + $1", step)
				require.NoError(b, err)
			}
		}
	})
}

var runLength = flag.Int("cycles", 5000, "the length of a run of BenchmarkPgsemLongRun")

// One op is an Acquire and a Release of a free unit by one client, as the median
// of the last tenth of a run of -cycles (5,000 by default) in a new database.
// x-first is that over the median of the first tenth, so 1 is flat. With an old
// snapshot, another session keeps one throughout, as pg_dump does.
func BenchmarkPgsemLongRun(b *testing.B) {
	for _, snapshot := range []string{"none", "old"} {
		b.Run("snapshot="+snapshot+"/braid", func(b *testing.B) {
			pool := connect(b, pgtest.URL(b))
			sem := open(b, pool, 1)
			if snapshot == "old" {
				keepSnapshot(b, pool)
			}
			times := make([]time.Duration, *runLength)
			for i := range times {
				start := time.Now()
				require.NoError(b, cycle(b, sem))
				times[i] = time.Since(start)
			}
			tenth := len(times) / 10
			first, last := times[:tenth], times[len(times)-tenth:]
			slices.Sort(first)
			slices.Sort(last)
			b.ReportMetric(float64(last[tenth/2]), "ns/op")
			b.ReportMetric(float64(last[tenth/2])/float64(first[tenth/2]), "x-first")
		})
	}
}

// One op is an Acquire and a Release of the only unit, while many goroutines
// spread over four clients queue for it.
func BenchmarkPgsemQueue(b *testing.B) {
	for _, waiters := range []int{8, 80, 800} {
		b.Run(fmt.Sprintf("waiters=%d/braid", waiters), func(b *testing.B) {
			url := pgtest.URL(b)
			var clients [4]*pgsem.Semaphore
			for i := range clients {
				clients[i] = open(b, connect(b, url), 1)
			}
			var cycles atomic.Int64
			total := int64(max(b.N, 3*waiters)) // enough for the queue to fill
			var group errgroup.Group
			start := time.Now()
			for i := range waiters {
				group.Go(func() (err error) {
					for err == nil && cycles.Add(1) <= total {
						err = cycle(b, clients[i%len(clients)])
					}
					return err
				})
			}
			require.NoError(b, group.Wait())
			b.ReportMetric(float64(time.Since(start))/float64(total), "ns/op")
		})
	}
}

// One op is a hand-over: the time from one client's call of Release until the
// Acquire of another, which was already waiting, returns.
func BenchmarkPgsemHandOver(b *testing.B) {
	b.Run("braid", func(b *testing.B) {
		url := pgtest.URL(b)
		pool := connect(b, url)
		clients := []*pgsem.Semaphore{open(b, pool, 1), open(b, connect(b, url), 1)}
		lease := acquire(b, clients[0], 1)
		times := make([]time.Duration, 200)
		for i := range times {
			next := request(b.Context(), b, pool, clients[(i+1)%2], 1)
			start := time.Now()
			require.NoError(b, lease.Release())
			lease = granted(b, next)
			times[i] = time.Since(start)
		}
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2]), "ns/op")
		b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
	})
}
