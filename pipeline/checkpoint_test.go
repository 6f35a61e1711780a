package pipeline_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func parity(n int) int { return n % 2 }

func TestSlowItemHoldsBackOnlyItsOwnPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, commits := time.Now(), map[time.Duration][]int{}
		log := pipeline.Checkpoint(count(100), parity, 7*time.Second, func(_ context.Context, latest []int) error {
			commits[time.Since(start)] = latest
			return nil
		})
		collect(t, pipeline.Map(log, firstIsSlow, pipeline.Workers(2), pipeline.Unordered()))
		assert.Equal(t, map[time.Duration][]int{7 * time.Second: {99}, time.Hour: {98}}, commits)
	})
}

func TestSlowCommitsNeitherOverlapNorHoldUpItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, committing := time.Now(), false
		var commits [][]int
		var lastItem time.Duration
		require.NoError(t, pipeline.Checkpoint(paced(10, time.Second), func(int) bool { return true }, 1500*time.Millisecond,
			func(ctx context.Context, latest []int) error {
				assert.False(t, committing)
				committing, commits = true, append(commits, latest)
				defer func() { committing = false }()
				return pause(ctx, time.Minute)
			}).Each(t.Context(), func(context.Context, int) error { lastItem = time.Since(start); return nil }))
		assert.Equal(t, 10*time.Second, lastItem)
		assert.Equal(t, [][]int{{0}, {9}}, commits)
	})
}

func TestLastCommitMakesUpForOneThatAnAbortInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var committed []int
		abort := background(t, pipeline.Checkpoint(pipeline.Merge(count(4), silent()), parity, time.Second,
			func(ctx context.Context, latest []int) error {
				err := pause(ctx, time.Hour)
				if err == nil {
					committed = append(committed, latest...)
				}
				return err
			}))
		time.Sleep(time.Minute)
		abort()
		assert.Equal(t, []int{2, 3}, committed)
	})
}

func TestCommitErrorIsReturnedAndHidesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refused := errors.New("refused")
		log := func(s ints) ints {
			return pipeline.Checkpoint(s, parity, time.Second, func(context.Context, []int) error { return refused })
		}
		require.ErrorIs(t, log(count(3)).Drain(t.Context()), refused)
		require.EqualError(t, log(pipeline.Merge(count(3), silent())).Named("log").Drain(t.Context()), "pipeline: stage log: commit: refused")
		require.ErrorIs(t, pipeline.Take(log(count(3)), 1).Drain(t.Context()), refused)
		require.NoError(t, log(count(0)).Drain(t.Context()), "nothing has advanced")

		err := pipeline.Map(log(count(9)), failOnThree).Drain(t.Context())
		require.ErrorIs(t, err, refused)
		first, _ := errors.AsType[*pipeline.StageError](err)
		assert.Equal(t, errBoom, first.Err)
	})
}

func TestPanicInCommitComesOutOfTheSink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, s := range []ints{count(1), pipeline.Merge(count(1), silent())} {
			log := pipeline.Checkpoint(s, parity, time.Second, func(context.Context, []int) error { panic(errBoom) })
			require.ErrorIs(t, panicOf(func() { _ = log.Drain(t.Context()) }).(*pipeline.PanicError), errBoom)
		}
	})
}
