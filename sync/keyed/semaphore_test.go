package keyed_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
)

func ticket(t *testing.T, s *keyed.Semaphore[string], key string, n int64) *keyed.Ticket {
	ticket, err := s.Request(key, n)
	require.NoError(t, err)
	return ticket
}

func ready(t *keyed.Ticket) bool { return modeltest.IsClosed(t.Ready()) }

func TestWaitingKeysTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, order := keyed.NewSemaphore[string](1, 1), ""
		first := ticket(t, s, "first", 1)
		for key := range strings.SplitSeq("aaaabbc", "") {
			modeltest.Start(t.Context(), func(ctx context.Context) error {
				assert.NoError(t, s.Acquire(ctx, key, 1))
				order += key
				s.Release(key, 1)
				return nil
			})
		}
		first.Release()
		synctest.Wait()
		assert.Equal(t, "abcabaa", order)
	})
}

func TestKeyAtItsLimitBlocksNoOther(t *testing.T) {
	s := keyed.NewSemaphore[string](3, 2)
	ticket(t, s, "a", 1)
	assert.False(t, ready(ticket(t, s, "a", 2)))
	assert.False(t, s.TryAcquire("a", 1), "its own requests are served in order")
	assert.True(t, s.TryAcquire("b", 2))
}

func TestLargeRequestIsNotStarved(t *testing.T) {
	s := keyed.NewSemaphore[string](2, 2)
	held, large, small := ticket(t, s, "a", 1), ticket(t, s, "b", 2), ticket(t, s, "c", 1)
	assert.False(t, ready(small))
	held.Release()
	assert.True(t, ready(large))
}

func TestCancelledTurnGoesToTheNextKey(t *testing.T) {
	s := keyed.NewSemaphore[string](2, 2)
	ticket(t, s, "a", 1)
	first, _, small := ticket(t, s, "b", 2), ticket(t, s, "b", 2), ticket(t, s, "c", 1)
	first.Release()
	first.Release()
	assert.True(t, ready(small))
}

func TestOversizedRequestFails(t *testing.T) {
	for _, s := range []*keyed.Semaphore[string]{keyed.NewSemaphore[string](9, 2), keyed.NewSemaphore[string](2, 9)} {
		require.ErrorIs(t, s.Acquire(t.Context(), "a", 3), keyed.ErrTooLarge)
		refused, err := s.Request("a", math.MaxInt64)
		require.ErrorIs(t, err, semaphore.ErrTooLarge)
		refused.Release()
		assert.False(t, s.TryAcquire("a", 3))
		assert.Zero(t, s.Stats().Keys)
	}
}

func TestZeroUnitsAlwaysSucceed(t *testing.T) {
	s := keyed.NewSemaphore[string](1, 1)
	ticket(t, s, "a", 1)
	ticket(t, s, "b", 1)
	require.NoError(t, s.Acquire(t.Context(), "c", 0))
	assert.True(t, s.TryAcquire("b", 0))
	none := ticket(t, s, "c", 0)
	assert.True(t, ready(none))
	none.Release()
	s.Release("c", 0)
	assert.Equal(t, 2, s.Stats().Keys)
}

func TestEndedContextAcquiresNothing(t *testing.T) {
	s := keyed.NewSemaphore[string](1, 1)
	require.ErrorIs(t, s.Acquire(modeltest.Ended(), "a", 1), context.Canceled)
	require.ErrorIs(t, s.Acquire(modeltest.Ended(), "a", 0), context.Canceled)
	assert.Equal(t, keyed.SemaphoreStats{Size: 1}, s.Stats())
}

func TestSemaphoreMisusePanics(t *testing.T) {
	s, zero := keyed.NewSemaphore[float64](4, 2), new(keyed.Semaphore[int])
	require.True(t, s.TryAcquire(1, 1) && s.TryAcquire(2, 2))
	for want, calls := range map[string][]func(){
		"keyed: negative count": {
			func() { _ = s.Acquire(modeltest.Ended(), 1, -1) },
			func() { _, _ = s.Request(1, -1) },
			func() { s.TryAcquire(1, -1) },
			func() { s.Release(1, -1) },
		},
		"keyed: released more than the key holds": {func() { s.Release(1, 2) }, func() { s.Release(3, 1) }},
		"keyed: key is not equal to itself":       {func() { s.TryAcquire(math.NaN(), 1) }},
		"keyed: semaphore limit below 1":          {func() { keyed.NewSemaphore[int](0, 1) }, func() { keyed.NewSemaphore[int](1, 0) }},
		"keyed: Semaphore not made by NewSemaphore": {
			func() { _ = zero.Acquire(t.Context(), 1, 1) },
			func() { _, _ = zero.Request(1, 1) },
			func() { zero.TryAcquire(1, 1) },
		},
	} {
		for _, call := range calls {
			assert.PanicsWithValue(t, want, call)
		}
	}
	assert.Equal(t, keyed.SemaphoreStats{Size: 4, InUse: 3, Keys: 2}, s.Stats())
}

func TestUncontendedSemaphoreDoesNotAllocate(t *testing.T) {
	s, ctx, key := keyed.NewSemaphore[int](1, 1), t.Context(), 0
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		key++
		require.NoError(t, s.Acquire(ctx, key, 1))
		s.Release(key, 1)
	}))
}

// take acquires n units, in a form chosen at random.
func take(ctx context.Context, s *keyed.Semaphore[int], key int, n int64, r *rand.Rand) (release func(), ok bool) {
	release = func() { s.Release(key, n) }
	switch r.IntN(8) {
	case 0:
		return release, s.TryAcquire(key, n)
	case 1, 2:
		ticket, err := s.Request(key, n)
		if err != nil {
			panic(err)
		}
		return modeltest.Hold(ctx, ticket)
	}
	return release, s.Acquire(ctx, key, n) == nil
}

func TestRacingBurstsOnASemaphoreLoseNoWakeUp(t *testing.T) {
	s := keyed.NewSemaphore[int](4, 3)
	modeltest.Bursts(t, func(ctx context.Context, r *rand.Rand) {
		if release, ok := take(ctx, s, r.IntN(3), 1+r.Int64N(3), r); ok {
			modeltest.Linger(r)
			release()
		}
	})
	assert.Zero(t, s.Stats().Keys)
}

func TestCancellationRacingGrantsKeepsBothLimits(t *testing.T) {
	const total, perKey = 5, 3
	s := keyed.NewSemaphore[int](total, perKey)
	var all atomic.Int64
	var byKey [3]atomic.Int64
	modeltest.Stress(6, func(ctx context.Context, _ int, r *rand.Rand) {
		key, n := r.IntN(len(byKey)), 1+r.Int64N(perKey)
		if release, ok := take(ctx, s, key, n, r); ok {
			assert.LessOrEqual(t, all.Add(n), int64(total))
			assert.LessOrEqual(t, byKey[key].Add(n), int64(perKey))
			modeltest.Dawdle(r)
			all.Add(-n)
			byKey[key].Add(-n)
			release()
		}
	})
	assert.Zero(t, s.Stats().Keys)
	assert.Zero(t, s.Stats().InUse)
}
