package slot_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/slot"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEndedContextMovesNothing(t *testing.T) {
	s := slot.New[int]()
	require.ErrorIs(t, s.Put(modeltest.Ended(), 1), context.Canceled)
	require.NoError(t, s.Put(t.Context(), 2))
	_, err := s.Take(modeltest.Ended())
	require.ErrorIs(t, err, context.Canceled)
	got, err := s.Take(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2, got)
}

func TestTakenValueIsNotRetained(t *testing.T) {
	s := slot.New[*[64]byte]()
	var values []weak.Pointer[[64]byte]
	for range 2 { // and the slot outlives a bubble
		synctest.Test(t, func(t *testing.T) {
			for range 2 { // the second waits
				v := new([64]byte)
				values = append(values, weak.Make(v))
				modeltest.Start(t.Context(), func(ctx context.Context) error { return s.Put(ctx, v) })
			}
			for range 2 {
				_, err := s.Take(t.Context())
				require.NoError(t, err)
			}
		})
	}
	runtime.GC()
	for _, v := range values {
		assert.Nil(t, v.Value())
	}
	runtime.KeepAlive(s)
}

func TestTurnThatIsNotReadyOrHasEndedPanics(t *testing.T) {
	s := slot.New[int]()
	committed, released, waiting := s.RequestPut(), s.RequestTake(), s.RequestPut()
	require.NoError(t, committed.Commit())
	released.Release()
	for _, turn := range []*slot.Turn[int]{committed, released, waiting} {
		const want = "slot: use of a turn that is not ready or has ended"
		assert.PanicsWithValue(t, want, func() { _, _ = turn.Buffer() })
		assert.PanicsWithValue(t, want, func() { _ = turn.Commit() })
	}
}

func TestTurnOnAClosedSlotCommitsNothing(t *testing.T) {
	s := slot.New[int]()
	waiting := s.RequestTake()
	s.Close()
	for _, turn := range []*slot.Turn[int]{waiting, s.RequestPut()} {
		require.ErrorIs(t, turn.Commit(), slot.ErrClosed)
		turn.Release()
	}
}

// inTurn is Put or Take by way of a turn.
func inTurn(ctx context.Context, turn *slot.Turn[int64], use func(*int64)) error {
	defer turn.Release()
	if !modeltest.Await(ctx, turn.Ready()) {
		return ctx.Err()
	}
	buffer, err := turn.Buffer()
	if err != nil {
		return err
	}
	use(buffer)
	return turn.Commit()
}

func TestCancellationRacingTransfersDeliversExactlyOnce(t *testing.T) {
	s := slot.New[int64]()
	var put, taken atomic.Int64 // sums of random values
	var sides sync.WaitGroup
	sides.Go(func() {
		defer s.Close()
		modeltest.Stress(3, func(ctx context.Context, _ int, r *rand.Rand) {
			v := r.Int64()
			var err error
			if r.IntN(4) == 0 {
				err = inTurn(ctx, s.RequestPut(), func(buffer *int64) { *buffer = v })
			} else {
				err = s.Put(ctx, v)
			}
			if err == nil {
				put.Add(v)
			}
		})
	})
	modeltest.Stress(3, func(ctx context.Context, _ int, r *rand.Rand) {
		var v int64
		if r.IntN(4) > 0 {
			v, _ = s.Take(ctx) // zero on an error
		} else if inTurn(ctx, s.RequestTake(), func(buffer *int64) { v = *buffer }) != nil {
			return
		}
		taken.Add(v)
	})
	s.Close()
	sides.Wait()
	last, _ := s.Take(t.Context())
	assert.NotZero(t, put.Load())
	assert.Equal(t, put.Load(), taken.Load()+last)
}
