package borrow_test

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/borrow"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func lend(t *testing.T, m *borrow.Mutex) borrow.Loan {
	loan, err := m.Borrow(t.Context())
	require.NoError(t, err)
	return loan
}

func isFree(m *borrow.Mutex) bool {
	ticket := m.RequestBorrow()
	defer ticket.Release()
	return modeltest.IsClosed(ticket.Ready())
}

func TestRecallClosesAChannelTakenEarlierInEveryBubble(t *testing.T) {
	var m borrow.Mutex
	for range 3 {
		synctest.Test(t, func(t *testing.T) {
			loan := lend(t, &m)
			recalled := loan.Recalled()
			assert.False(t, modeltest.IsClosed(recalled))
			owner := modeltest.Start(t.Context(), m.Lock)
			assert.True(t, modeltest.IsClosed(recalled))
			assert.False(t, modeltest.IsClosed(owner.Done()))
			loan.Return()
			<-owner.Done()
			m.Unlock()
		})
	}
}

func TestWithLoanEndsItsContextOnRecall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m borrow.Mutex
		borrower := modeltest.Start(t.Context(), func(ctx context.Context) error {
			return m.WithLoan(ctx, func(ctx context.Context) error {
				<-ctx.Done()
				return context.Cause(ctx)
			})
		})
		require.NoError(t, m.Lock(t.Context()))
		assert.ErrorIs(t, borrower.Settle(), borrow.ErrRecalled)
	})
}

func TestWithLoanReturnsTheLoanOnPanic(t *testing.T) {
	var m borrow.Mutex
	assert.PanicsWithValue(t, "oops", func() { _ = m.WithLoan(t.Context(), func(context.Context) error { panic("oops") }) })
	assert.True(t, isFree(&m))
}

func TestEndedContextTakesAndRecallsNothing(t *testing.T) {
	var m borrow.Mutex
	_, err := m.Borrow(modeltest.Ended())
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, m.WithLoan(modeltest.Ended(), nil), context.Canceled)
	require.ErrorIs(t, m.Lock(modeltest.Ended()), context.Canceled)
	loan := lend(t, &m)
	require.ErrorIs(t, m.Lock(modeltest.Ended()), context.Canceled)
	assert.False(t, modeltest.IsClosed(loan.Recalled()))
}

func TestMisusePanicsAndEndsNobodyElsesLoan(t *testing.T) {
	const unlock, giveBack = "borrow: Unlock of a mutex that its owner does not hold", "borrow: Return of a loan that is not held"
	var m borrow.Mutex
	assert.PanicsWithValue(t, unlock, m.Unlock)
	old := lend(t, &m)
	old.Return()
	current := lend(t, &m)
	for _, stale := range []borrow.Loan{old, {}} {
		assert.PanicsWithValue(t, giveBack, stale.Return)
		assert.True(t, modeltest.IsClosed(stale.Recalled()))
	}
	assert.PanicsWithValue(t, unlock, m.Unlock)

	waiting := m.RequestBorrow()
	assert.PanicsWithValue(t, "borrow: Recalled of a ticket that is not ready", func() { waiting.Recalled() })
	current.Return()
	assert.True(t, modeltest.IsClosed(waiting.Ready()))
	waiting.Release()
	waiting.Release()
	assert.True(t, isFree(&m))
}

func TestUncontendedUseDoesNotAllocate(t *testing.T) {
	var m borrow.Mutex
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_ = m.Lock(ctx) // or Unlock panics
		m.Unlock()
		loan, _ := m.Borrow(ctx)
		loan.Return()
	}))
}

func TestCancellationRacingGrantsKeepsOneUser(t *testing.T) {
	var m borrow.Mutex
	var uses atomic.Int64
	guarded := 0
	modeltest.Stress(6, func(ctx context.Context, id int, r *rand.Rand) {
		work := func(context.Context) error {
			uses.Add(1)
			before := guarded
			modeltest.Dawdle(r)
			guarded = before + 1
			return nil
		}
		var ticket modeltest.Ticket
		switch owner, selecting := id%3 == 1, r.IntN(4) == 0; {
		case owner && selecting:
			ticket = m.RequestLock()
		case selecting:
			ticket = m.RequestBorrow()
		case !owner:
			_ = m.WithLoan(ctx, work)
		case m.Lock(ctx) == nil:
			_ = work(ctx)
			m.Unlock()
		}
		if ticket != nil {
			if modeltest.Await(ctx, ticket.Ready()) {
				_ = work(ctx)
			}
			ticket.Release()
		}
	})
	assert.EqualValues(t, uses.Load(), guarded)
	assert.True(t, isFree(&m))
}

func TestRacingBurstsLoseNoRecall(t *testing.T) {
	var m borrow.Mutex
	modeltest.Bursts(t, func(ctx context.Context, r *rand.Rand) {
		modeltest.Linger(r)
		switch start := time.Now(); r.IntN(3) {
		case 0:
			if m.Lock(ctx) == nil {
				assert.Equal(t, start, time.Now(), "the owner waited for a loan to run out")
				m.Unlock()
			}
		case 1:
			if loan, err := m.Borrow(ctx); err == nil {
				waitAnHourFor(loan.Recalled())
				loan.Return()
			}
		default:
			_ = m.WithLoan(ctx, func(ctx context.Context) error {
				waitAnHourFor(ctx.Done())
				return nil
			})
		}
	})
	assert.True(t, isFree(&m))
}

func waitAnHourFor(c <-chan struct{}) {
	select {
	case <-c:
	case <-time.After(time.Hour):
	}
}
