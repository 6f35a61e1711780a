package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func TestSourceErrorsFailTheRun(t *testing.T) {
	got, err := pipeline.FromSeq2(func(yield func(int, error) bool) {
		_ = yield(1, nil) && yield(0, errBoom) && yield(2, nil)
	}).Collect(t.Context())
	assert.Equal(t, []int{1}, got)
	require.ErrorIs(t, err, errBoom)

	err = pipeline.From(func(context.Context, func(int) error) error { return errBoom }).Drain(t.Context())
	require.ErrorIs(t, err, errBoom)
}

func TestUntilDeliversEveryItemTaken(t *testing.T) {
	sources := map[string]func(taken *int, stop <-chan struct{}) ints{
		"FromSeq": func(taken *int, _ <-chan struct{}) ints { return endless(taken) },
		"From": func(taken *int, _ <-chan struct{}) ints {
			return pipeline.From(func(_ context.Context, emit func(int) error) error {
				for {
					*taken++
					if err := emit(*taken - 1); err != nil {
						return err
					}
				}
			})
		},
		"FromChan": func(taken *int, stop <-chan struct{}) ints {
			ch := make(chan int)
			go func() {
				for {
					select {
					case ch <- *taken:
						*taken++
					case <-stop:
						return
					}
				}
			}()
			return pipeline.FromChan(ch)
		},
	}
	forEachShape(t, func(t *testing.T, s shape) {
		for name, source := range sources {
			stop, taken := make(chan struct{}), 0
			var got []int
			require.NoError(t, pipeline.Until(s.build(source(&taken, stop)), stop).Each(t.Context(), func(_ context.Context, n int) error {
				if got = append(got, n); len(got) == 100 {
					close(stop)
				}
				return nil
			}))
			synctest.Wait()
			slices.Sort(got)
			assert.Equal(t, upTo(taken), got, name)
		}
	})
}

func TestUntilWakesBlockedSources(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		stop := make(chan struct{})
		time.AfterFunc(time.Second, func() { close(stop) })
		blocked := pipeline.From(func(ctx context.Context, _ func(int) error) error {
			<-ctx.Done()
			return ctx.Err()
		})
		got := collect(t, pipeline.Until(s.build(pipeline.Merge(count(2), silent(), blocked)), stop))
		assert.ElementsMatch(t, []int{0, 1}, got)
		assert.Empty(t, collect(t, pipeline.Until(s.build(count(5)), stop)), "already stopped")
	})
}

func TestUntilLeavesStagesRunningAndReportsRealErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop := make(chan struct{})
		time.AfterFunc(1500*time.Millisecond, func() { close(stop) })
		closing := pipeline.From(func(ctx context.Context, _ func(int) error) error {
			<-ctx.Done()
			time.Sleep(time.Minute)
			return errBoom
		})
		got, err := pipeline.Until(pipeline.Merge(paced(9, time.Second), closing), stop).Collect(t.Context())
		assert.Equal(t, []int{0, 1}, got)
		require.ErrorIs(t, err, errBoom)
	})
}

func TestErrorOfAStoppedSourceComesAfterItsItems(t *testing.T) {
	ownCancel := errors.New("rpc error: code = Canceled")
	for want, closing := range map[error]func(context.Context) error{
		ownCancel: func(context.Context) error { return ownCancel },
		errBoom:   func(context.Context) error { return errors.Join(pipeline.ErrStopped, errBoom) },
		nil: func(ctx context.Context) error {
			return errors.Join(pipeline.ErrStopped, fmt.Errorf("read: %w", ctx.Err()))
		},
	} {
		forEachShape(t, func(t *testing.T, s shape) {
			stop := make(chan struct{})
			source := pipeline.From(func(ctx context.Context, emit func(int) error) error {
				assert.NoError(t, emit(1))
				close(stop)
				<-ctx.Done()
				return closing(ctx)
			})
			got, err := pipeline.Map(pipeline.Until(s.build(source), stop), taking(time.Second)).Collect(t.Context())
			assert.Equal(t, []int{1}, got)
			require.ErrorIs(t, err, want)
		})
	}
}
