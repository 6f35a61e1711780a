package pipeline_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/sync/semaphore"
)

// flaky takes a second for each call, and retries the items below limit once,
// after at least half an hour. It fails the test if more than workers calls overlap.
func flaky(t *testing.T, limit, workers int) pipeline.Func[int, int] {
	var running atomic.Int64
	var tried sync.Map
	return pipeline.Retry(func(ctx context.Context, n int) (int, error) {
		assert.LessOrEqual(t, running.Add(1), int64(workers))
		defer running.Add(-1)
		time.Sleep(time.Second)
		if _, again := tried.LoadOrStore(n, true); n < limit && !again {
			return 0, errBoom
		}
		return n, nil
	}, pipeline.Backoff{Attempts: 2, First: time.Hour})
}

// timeOf returns when the item n came out of s.
func timeOf(t *testing.T, s ints, n int) (after time.Duration) {
	start := time.Now()
	require.NoError(t, s.Each(t.Context(), func(_ context.Context, item int) error {
		if item == n {
			after = time.Since(start)
		}
		return nil
	}))
	return after
}

func TestPauseHoldsNoWorker(t *testing.T) {
	for _, workers := range []int{1, 8} {
		synctest.Test(t, func(t *testing.T) {
			f := pipeline.Skip(pipeline.Timeout(flaky(t, 8, workers), 9*time.Hour))
			got := timeOf(t, pipeline.Map(count(800), f, pipeline.Workers(workers), pipeline.Unordered()), 799)
			assert.Equal(t, 800*time.Second/time.Duration(workers), got)
		})
	}
}

func TestResumedItemWaitsForAWorkerAheadOfNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := timeOf(t, pipeline.Map(count(9000), flaky(t, 50, 2), pipeline.Workers(2), pipeline.Unordered()), 0)
		assert.Less(t, got, time.Hour+time.Minute)
	})
}

func TestPausedItemsThatHoldWhatOthersNeedCanResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		weighted := pipeline.Weighted(flaky(t, 50, 4), semaphore.New(4), func(int) int64 { return 1 })
		assert.Len(t, collect(t, pipeline.Map(count(50), weighted, pipeline.Workers(4))), 50)

		connections, retry := make(chan struct{}, 4), flaky(t, 50, 4)
		assert.Len(t, collect(t, pipeline.Map(count(50), func(ctx context.Context, n int) (int, error) {
			connections <- struct{}{}
			defer func() { <-connections }()
			return retry(ctx, n)
		}, pipeline.Workers(4))), 50)
	})
}

func TestPausesInTheUsersOwnFunctionKeepTwoWorkersBetweenThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		retry := flaky(t, 8, 8)
		own := func(ctx context.Context, n int) (int, error) { return retry(ctx, n) }
		assert.Equal(t, 101*time.Second, timeOf(t, pipeline.Map(count(608), own, pipeline.Workers(8), pipeline.Unordered()), 607))
	})
}

func TestOldestItemResumesWhileLaterOnesWaitToEmit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		retry := flaky(t, 20, 3)
		got := collect(t, pipeline.FlatMap(count(20), func(ctx context.Context, n int, emit func(int) error) error {
			_, err := retry(ctx, n)
			for i := 0; i < 200 && err == nil; i++ {
				err = emit(200*n + i)
			}
			return err
		}, pipeline.Workers(3)))
		assert.Equal(t, upTo(4000), got)
	})
}

func TestCallsMayWaitForEarlierItemsThatPause(t *testing.T) {
	const items = 40
	for name, run := range map[string]func(pipeline.Func[int, int], pipeline.Option) error{
		"ordered": func(f pipeline.Func[int, int], workers pipeline.Option) error {
			return pipeline.Map(count(items), f, workers).Drain(context.Background())
		},
		"in the user's own function": func(f pipeline.Func[int, int], workers pipeline.Option) error {
			return count(items).Each(context.Background(), func(ctx context.Context, n int) error {
				_, err := f(ctx, n)
				return err
			}, workers)
		},
	} {
		for workers := 1; workers <= 5; workers++ {
			synctest.Test(t, func(t *testing.T) {
				var turns [items + 1]chan struct{}
				for i := range turns {
					turns[i] = make(chan struct{})
				}
				close(turns[0])
				var calls [items]int
				var running atomic.Int64
				require.NoError(t, run(pipeline.Retry(func(_ context.Context, n int) (int, error) {
					assert.LessOrEqual(t, running.Add(1), int64(workers))
					defer running.Add(-1)
					if calls[n]++; calls[n] <= 3-n%4 { // later items are done with their pauses sooner
						return 0, errBusy
					}
					<-turns[n]
					close(turns[n+1])
					return n, nil
				}, pipeline.Backoff{Attempts: 4}), pipeline.Workers(workers)), name)
			})
		}
	}
}

func TestOldestItemMayNeedWhatALaterPausedOneHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connection, before, holding := make(chan struct{}, 1), flaky(t, 1, 3), flaky(t, 2, 3)
		assert.Len(t, collect(t, pipeline.Map(count(9), func(ctx context.Context, n int) (int, error) {
			_, _ = before(ctx, n)
			if n > 1 {
				time.Sleep(time.Second)
			}
			connection <- struct{}{}
			defer func() { <-connection }()
			if n == 1 {
				time.Sleep(time.Minute)
			}
			return holding(ctx, n)
		}, pipeline.Workers(3))), 9)
	})
}

func TestSingleOrderedWorkerKeepsItsCallsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written []int
		busy := true
		collect(t, pipeline.Map(count(4), pipeline.Retry(func(_ context.Context, n int) (int, error) {
			if busy {
				busy = false
				return 0, errBusy
			}
			written = append(written, n)
			return n, nil
		}, pipeline.Backoff{Attempts: 2}), pipeline.Workers(1)))
		assert.Equal(t, upTo(4), written)
	})
}
