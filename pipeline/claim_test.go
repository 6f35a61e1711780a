package pipeline_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// After this many quick jobs, workers claim the most at a time.
const warmUp = 2000

func forEachOrder(t *testing.T, test func(t *testing.T, opts ...pipeline.Option)) {
	t.Run("ordered", func(t *testing.T) { test(t) })
	t.Run("unordered", func(t *testing.T) { test(t, pipeline.Unordered()) })
}

func TestSlowItemAmongQuickOnesHoldsBackNoEarlierResult(t *testing.T) {
	forEachOrder(t, func(t *testing.T, opts ...pipeline.Option) {
		for slow := warmUp; slow < warmUp+40; slow++ {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				require.NoError(t, pipeline.Map(count(warmUp+200), func(ctx context.Context, n int) (int, error) {
					return firstIsSlow(ctx, n-slow)
				}, append(opts, pipeline.Workers(1+slow%3))...).Each(t.Context(), func(_ context.Context, n int) error {
					if n < 0 {
						assert.Zero(t, time.Since(start), "%d before the slow item", -n)
					}
					return nil
				}))
			})
		}
	})
}

func TestSlowItemAmongQuickOnesStrandsNoLaterItem(t *testing.T) {
	for slow := warmUp; slow < warmUp+40; slow++ {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			require.NoError(t, count(2*warmUp).Each(t.Context(), func(ctx context.Context, n int) error {
				assert.Zero(t, time.Since(start), "item %d started late", n)
				_, err := firstIsSlow(ctx, n-slow)
				return err
			}, pipeline.Workers(2)))
		})
	}
}

func TestWorkersShareSlowItemsThatFollowQuickOnes(t *testing.T) {
	forEachOrder(t, func(t *testing.T, opts ...pipeline.Option) {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			got := collect(t, pipeline.Map(count(warmUp+64), func(ctx context.Context, n int) (int, error) {
				if n < warmUp {
					return n, nil
				}
				return n, pause(ctx, time.Second)
			}, append(opts, pipeline.Workers(4))...))
			assert.Len(t, got, warmUp+64)
			assert.Equal(t, 16*time.Second, time.Since(start))
		})
	})
}

func TestClaimBehindASlowItemIsRevokedWhileOtherWorkLasts(t *testing.T) {
	for slow := warmUp; slow < warmUp+40; slow++ {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			require.NoError(t, count(warmUp+1000).Each(t.Context(), func(ctx context.Context, n int) error {
				switch {
				case n < slow:
					return nil
				case n == slow:
					return pause(ctx, time.Hour)
				case n == slow+1:
					assert.LessOrEqual(t, time.Since(start), 128*time.Second)
				}
				return pause(ctx, time.Second)
			}, pipeline.Workers(2)))
		})
	}
}

func TestItemsMayWaitForEarlierOnes(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			done, slow := make([]chan struct{}, warmUp), make([]bool, warmUp)
			for n := range done {
				done[n], slow[n] = make(chan struct{}), rng.IntN(300) == 0
			}
			require.NoError(t, count(warmUp).Each(t.Context(), func(_ context.Context, n int) error {
				if n > 0 {
					<-done[n-1]
				}
				if slow[n] {
					time.Sleep(time.Second)
				}
				close(done[n])
				return nil
			}, pipeline.Workers(4)))
		})
	}
}

// In real time, so that claims are collected and revoked while their workers run.
func TestQuickItemsKeepTheirOrderKeysAndBounds(t *testing.T) {
	const items, workers, keys = 50_000, 5, 200
	var running atomic.Int64
	var last [keys]int
	got := collect(t, pipeline.MapByKey(count(items), func(n int) int { return n % keys }, func(_ context.Context, n int) (int, error) {
		defer running.Add(-1)
		if running.Add(1) > workers || n >= keys && last[n%keys] != n-keys {
			return 0, errBoom
		}
		if last[n%keys] = n; n%5003 == 0 {
			time.Sleep(2 * time.Millisecond)
		}
		if n%3 == 0 {
			return 0, pipeline.ErrSkip
		}
		return n, nil
	}, pipeline.Workers(workers)))
	assert.True(t, slices.Equal(slices.DeleteFunc(upTo(items), func(n int) bool { return n%3 == 0 }), got))
}
