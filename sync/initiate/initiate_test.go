package initiate_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/initiate"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type task = func(context.Context) error

func TestEveryTaskRunsOnceAtOnceAndEveryErrorIsReturnedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errs := []error{errors.New("slow"), nil, errors.New("quick")}
		runs := make([]int, len(errs))
		var tasks []task
		for i, err := range errs {
			tasks = append(tasks, func(ctx context.Context) error {
				runs[i]++
				time.Sleep(time.Duration(len(errs)-i) * time.Second)
				assert.NoError(t, ctx.Err(), "a failure cancels nobody")
				return err
			})
		}
		start := time.Now()
		err := initiate.Run(t.Context(), tasks...)
		require.EqualError(t, err, "slow\nquick")
		require.ErrorIs(t, err, errs[2])
		assert.Equal(t, []int{1, 1, 1}, runs)
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestCancellationRacingTheStartRunsAllOrNone(t *testing.T) {
	const n = 8
	for range 500 {
		ctx, cancel := context.WithCancel(t.Context())
		var ran atomic.Int32
		go func() {
			runtime.Gosched()
			cancel()
		}()
		err := initiate.Run(ctx, slices.Repeat([]task{func(context.Context) error {
			ran.Add(1)
			cancel()
			return nil
		}}, n)...)
		if err == nil {
			require.EqualValues(t, n, ran.Load())
		} else {
			require.ErrorIs(t, err, context.Canceled)
			require.Zero(t, ran.Load())
		}
	}
}

func TestGoexitIsAFailure(t *testing.T) {
	err := initiate.Run(t.Context(),
		func(context.Context) error { return nil },
		func(context.Context) error { runtime.Goexit(); return nil },
		func(context.Context) error { return errors.New("another") },
	)
	require.ErrorIs(t, err, initiate.ErrGoexit)
	assert.EqualError(t, err, "initiate: runtime.Goexit called by task 1\nanother")
}

func TestEndedContextRunsNothing(t *testing.T) {
	require.ErrorIs(t, initiate.Run(modeltest.Ended(), func(context.Context) error { panic("ran") }), context.Canceled)
	require.ErrorIs(t, initiate.Run(modeltest.Ended()), context.Canceled)
	assert.NoError(t, initiate.Run(t.Context()))
}

func TestNilTaskPanicsBeforeAnyRuns(t *testing.T) {
	assert.PanicsWithValue(t, "initiate: task 1 is nil", func() {
		_ = initiate.Run(t.Context(), func(context.Context) error { panic("ran") }, nil)
	})
}
