package semaphore_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/semaphore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func acquire(t *testing.T, s *semaphore.Semaphore, n int64) *modeltest.Call {
	return modeltest.Start(t.Context(), func(ctx context.Context) error { return s.Acquire(ctx, n) })
}

func ticket(t *testing.T, s *semaphore.Semaphore, n int64) *semaphore.Ticket {
	ticket, err := s.Request(n)
	require.NoError(t, err)
	return ticket
}

// gauges returns the figures of s without its running totals.
func gauges(s *semaphore.Semaphore) semaphore.Stats {
	stats := s.Stats()
	stats.Waits, stats.Waited = 0, 0
	return stats
}

func TestHeadIsOvertakenSixteenTimesByDefault(t *testing.T) {
	s := semaphore.New(2)
	held, head := ticket(t, s, 1), ticket(t, s, 2)
	passed := 0
	for ; passed < 100 && s.TryAcquire(1); passed++ {
		s.Release(1)
	}
	assert.Equal(t, 16, passed)
	held.Release()
	assert.True(t, modeltest.IsClosed(head.Ready()))
}

func TestWakingHeadIsOvertakenWithinTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := semaphore.New(1, semaphore.Overtake(3))
		require.True(t, s.TryAcquire(1))
		head := acquire(t, s, 1)
		passed := 0
		for s.Release(1); passed < 100 && s.TryAcquire(1); s.Release(1) {
			passed++
		}
		assert.LessOrEqual(t, passed, 3)
		<-head.Done()
		assert.NoError(t, head.Settle())
	})
}

func TestTooLargeFailsOnArrival(t *testing.T) {
	for _, s := range []*semaphore.Semaphore{
		semaphore.New(2),
		semaphore.New(9, semaphore.MaxRequest(2)),
		semaphore.New(2, semaphore.MaxRequest(9)),
	} {
		require.ErrorIs(t, s.Acquire(t.Context(), 3), semaphore.ErrTooLarge)
		refused, err := s.Request(3)
		require.ErrorIs(t, err, semaphore.ErrTooLarge)
		refused.Release()
		assert.False(t, s.TryAcquire(3))
		assert.True(t, s.TryAcquire(2))
	}
}

func TestSizeZeroIsAPause(t *testing.T) {
	for _, initial := range []int64{0, 2} {
		synctest.Test(t, func(t *testing.T) {
			s := semaphore.New(initial, semaphore.MaxRequest(4))
			s.Resize(0)
			large, blocked, selecting := ticket(t, s, 4), acquire(t, s, 1), ticket(t, s, 1)
			assert.False(t, s.TryAcquire(1))
			require.ErrorIs(t, s.Acquire(t.Context(), 5), semaphore.ErrTooLarge, "no growth would help")
			require.ErrorIs(t, acquire(t, s, 1).Settle(), context.Canceled)
			assert.Equal(t, 3, s.Stats().Waiting)

			s.Resize(2)
			<-blocked.Done()
			require.NoError(t, blocked.Settle())
			<-selecting.Ready()
			assert.False(t, modeltest.IsClosed(large.Ready()))
			s.Resize(6)
			<-large.Ready()
		})
	}
}

func TestZeroAlwaysSucceeds(t *testing.T) {
	s := semaphore.New(1, semaphore.Overtake(0))
	ticket(t, s, 1)
	ticket(t, s, 1)
	s.Resize(0)
	require.NoError(t, s.Acquire(t.Context(), 0))
	assert.True(t, s.TryAcquire(0))
	assert.True(t, modeltest.IsClosed(ticket(t, s, 0).Ready()))
	s.Release(0)
	assert.Equal(t, semaphore.Stats{InUse: 1, Waiting: 1}, gauges(s))
}

func TestLargestSizeDoesNotOverflow(t *testing.T) {
	s := semaphore.New(math.MaxInt64)
	all := ticket(t, s, math.MaxInt64)
	s.Resize(0)
	assert.Equal(t, semaphore.Stats{InUse: math.MaxInt64}, gauges(s))
	s.Resize(math.MaxInt64)
	assert.False(t, s.TryAcquire(1))
	all.Release()
	assert.True(t, s.TryAcquire(math.MaxInt64))
}

func TestEndedContextTakesNothing(t *testing.T) {
	s := semaphore.New(1)
	require.ErrorIs(t, s.Acquire(modeltest.Ended(), 1), context.Canceled)
	require.ErrorIs(t, s.Acquire(modeltest.Ended(), 0), context.Canceled)
	assert.Zero(t, s.Stats().InUse)
}

func TestCancellationBeforeAGrantWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := semaphore.New(1, semaphore.Overtake(0))
		held := ticket(t, s, 1)
		ctx, cancel := context.WithCancel(t.Context())
		call := modeltest.Start(ctx, func(ctx context.Context) error { return s.Acquire(ctx, 1) })
		cancel()
		held.Release()
		require.ErrorIs(t, call.Settle(), context.Canceled)
		assert.Zero(t, s.Stats().InUse)
	})
}

func TestTicketReleasedTwiceReturnsItsUnitsOnce(t *testing.T) {
	s := semaphore.New(1)
	first, second, third := ticket(t, s, 1), ticket(t, s, 1), ticket(t, s, 1)
	for _, done := range []*semaphore.Ticket{first, first, third, third} {
		done.Release()
		assert.EqualValues(t, 1, s.Stats().InUse)
	}
	second.Release()
	second.Release()
	assert.Equal(t, semaphore.Stats{Size: 1}, gauges(s))
	assert.False(t, modeltest.IsClosed(third.Ready()), "it never held anything")
}

func TestMisusePanics(t *testing.T) {
	s := semaphore.New(1)
	for want, calls := range map[string][]func(){
		"semaphore: negative count": {
			func() { _ = s.Acquire(t.Context(), -1) },
			func() { _ = s.Acquire(modeltest.Ended(), -1) },
			func() { _, _ = s.Request(-1) },
			func() { s.TryAcquire(-1) },
			func() { s.Release(-1) },
		},
		"semaphore: released more than held": {func() { s.Release(1) }},
		"semaphore: negative size":           {func() { semaphore.New(-1) }, func() { s.Resize(-1) }},
		"semaphore: MaxRequest below 1":      {func() { semaphore.MaxRequest(0) }},
		"semaphore: negative Overtake":       {func() { semaphore.Overtake(-1) }},
	} {
		for _, call := range calls {
			assert.PanicsWithValue(t, want, call)
		}
	}
	assert.Equal(t, semaphore.Stats{Size: 1}, gauges(s))
}

func TestUncontendedUseDoesNotAllocate(t *testing.T) {
	s, ctx := semaphore.New(1), t.Context()
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		if s.Acquire(ctx, 1) == nil {
			s.Release(1)
		}
	}))
}

func TestOneSemaphoreServesSeveralBubbles(t *testing.T) {
	s := semaphore.New(1)
	require.True(t, s.TryAcquire(1)) // and held throughout
	for range 3 {
		synctest.Test(t, func(t *testing.T) {
			acquire(t, s, 1)
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			assert.ErrorIs(t, s.Acquire(ctx, 1), context.DeadlineExceeded)
		})
	}
}

// take acquires n units, in a form chosen at random.
func take(ctx context.Context, s *semaphore.Semaphore, n int64, r *rand.Rand) (release func(), ok bool) {
	release = func() { s.Release(n) }
	switch r.IntN(8) {
	case 0:
		return release, s.TryAcquire(n)
	case 1, 2:
		ticket, err := s.Request(n)
		if err != nil {
			return nil, false
		}
		return modeltest.Hold(ctx, ticket)
	}
	return release, s.Acquire(ctx, n) == nil
}

func TestRacingBurstsLoseNoWakeUp(t *testing.T) {
	const size = 4
	for _, overtakes := range []int{0, 1, 16} {
		s := semaphore.New(size, semaphore.Overtake(overtakes))
		modeltest.Bursts(t, func(ctx context.Context, r *rand.Rand) {
			if r.IntN(16) == 0 {
				s.Resize(r.Int64N(size))
				modeltest.Linger(r)
				s.Resize(size)
			} else if release, ok := take(ctx, s, 1+r.Int64N(size), r); ok {
				modeltest.Linger(r)
				release()
			}
		})
		assert.Equal(t, semaphore.Stats{Size: size}, gauges(s))
	}
}

func TestCancellationRacingGrantsAndResizeLosesNoUnits(t *testing.T) {
	const most = 5
	for _, overtakes := range []int{0, 2, 16} {
		s := semaphore.New(most, semaphore.Overtake(overtakes))
		var inUse atomic.Int64
		exclusive := 0 // for the race detector: no two requests for 3 fit together
		modeltest.Stress(6, func(ctx context.Context, id int, r *rand.Rand) {
			n := 1 + r.Int64N(3)
			if id == 1 && r.IntN(8) == 0 {
				s.Resize(3 + r.Int64N(most-2))
			}
			release, ok := take(ctx, s, n, r)
			if !ok {
				return
			}
			defer release()
			assert.LessOrEqual(t, inUse.Add(n), int64(most))
			if n == 3 {
				exclusive++
			}
			modeltest.Dawdle(r)
			inUse.Add(-n)
		})
		s.Resize(most)
		assert.Equal(t, semaphore.Stats{Size: most}, gauges(s))
	}
}

// On one processor the head cannot wake until the test blocks.
func TestWakingHeadKeepsNobodyFromUnitsThatItDoesNotNeed(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		s := semaphore.New(100)
		require.True(t, s.TryAcquire(100))
		head := acquire(t, s, 1)
		s.Release(100)
		taken := 0
		for s.TryAcquire(1) {
			taken++
		}
		assert.Equal(t, 99, taken)
		<-head.Done()
	})
}
