package pipeline_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func TestEachRunStartsAfresh(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		stream := pipeline.Distinct(s.build(count(1000)))
		assert.ElementsMatch(t, upTo(1000), collect(t, stream))
		assert.Len(t, collect(t, stream), 1000)
		assert.Empty(t, collect(t, s.build(count(0))))
	})
}

func failOnThree(_ context.Context, n int) (int, error) {
	if n == 3 {
		return 0, errBoom
	}
	return n, nil
}

func TestFirstErrorNamesItsStage(t *testing.T) {
	got, err := pipeline.Map(count(10), failOnThree).Collect(t.Context())
	assert.Equal(t, []int{0, 1, 2}, got)
	require.ErrorIs(t, err, errBoom)
	require.EqualError(t, err, "pipeline: stage Map(pipeline_test.failOnThree): boom")

	forEachShape(t, func(t *testing.T, s shape) {
		failing := pipeline.Map(s.build(endless(new(int))), failOnThree).Named("check")
		err := s.build(failing).Drain(t.Context())
		require.Equal(t, &pipeline.StageError{Stage: "check", Err: errBoom}, err)
	})
}

func TestErrorOvertakesSlowOrderedItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls, cancelled atomic.Int64
		start := time.Now()
		err := pipeline.Map(count(1000), func(ctx context.Context, n int) (int, error) {
			calls.Add(1)
			switch {
			case n < 7:
				return n, nil
			case n == 9:
				time.Sleep(time.Millisecond)
				return 0, errBoom
			}
			defer cancelled.Add(1)
			return n, pause(ctx, time.Hour)
		}, pipeline.Workers(4)).Drain(t.Context())
		require.ErrorIs(t, err, errBoom)
		assert.Equal(t, time.Millisecond, time.Since(start))
		assert.EqualValues(t, 11, calls.Load())
		assert.EqualValues(t, 3, cancelled.Load())
	})
}

func TestRacingFailuresReturnARealOne(t *testing.T) {
	other := errors.New("other")
	for range 300 {
		failing := func(err error) ints {
			return pipeline.Map(count(8), func(ctx context.Context, n int) (int, error) {
				if n%2 == 0 {
					<-ctx.Done()
					return 0, ctx.Err()
				}
				return 0, err
			}, pipeline.Workers(4))
		}
		err := pipeline.Merge(failing(errBoom), failing(other)).Drain(t.Context())
		require.NotErrorIs(t, err, context.Canceled)
		require.True(t, errors.Is(err, errBoom) || errors.Is(err, other), "%v", err)
	}
}

func TestNoCallStartsAfterAnAbort(t *testing.T) {
	calls := 0
	deaf := pipeline.From(func(_ context.Context, emit func(int) error) error {
		for n := range 10 {
			_ = emit(n)
		}
		return nil
	})
	err := deaf.Each(t.Context(), func(context.Context, int) error { calls++; return errBoom })
	require.ErrorIs(t, err, errBoom)
	assert.Equal(t, 1, calls)
}

func TestCancelledRunOverSilentChannelReturns(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, context.DeadlineExceeded, s.build(silent()).Drain(ctx))
		assert.Equal(t, context.DeadlineExceeded, s.build(count(0)).Drain(ctx))
	})
}

func TestSinkWaitsForFunctionsThatIgnoreCancellation(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		var running atomic.Int64
		slow := pipeline.Map(endless(new(int)), func(_ context.Context, n int) (int, error) {
			running.Add(1)
			defer running.Add(-1)
			time.Sleep(time.Duration(n) * time.Second)
			return n, nil
		}, pipeline.Workers(3))
		items, failure := s.build(slow).All(t.Context())
		for range items {
			break
		}
		require.NoError(t, failure())
		assert.Zero(t, running.Load())
	})
}

func TestAllReportsTheError(t *testing.T) {
	items, failure := pipeline.Map(count(10), failOnThree).All(t.Context())
	seen := 0
	for range items {
		seen++
	}
	assert.Equal(t, 3, seen)
	require.ErrorIs(t, failure(), errBoom)
}

func explode(context.Context, int) (int, error) { panic(errBoom) }

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func TestPanicIsRaisedInTheCallerWithItsStack(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		for _, opts := range [][]pipeline.Option{nil, {pipeline.Workers(2)}} {
			stream := s.build(pipeline.Map(s.build(endless(new(int))), explode, opts...))
			p, ok := panicOf(func() { _ = stream.Drain(t.Context()) }).(*pipeline.PanicError)
			require.True(t, ok)
			require.ErrorIs(t, p, errBoom)
			assert.Contains(t, p.Error(), "pipeline_test.explode")
		}
	})
}

func TestPanicAbortsBeforeTheDefersUpstream(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		source := pipeline.From(func(ctx context.Context, emit func(int) error) error {
			defer func() { <-ctx.Done() }() // as cmd.Wait does after exec.CommandContext
			for emit(1) == nil {
			}
			return nil
		})
		assert.Panics(t, func() { _ = pipeline.Map(s.build(source), explode).Drain(t.Context()) })
	})
}

func TestPanicThatASourceRecoversStillFailsTheRun(t *testing.T) {
	source := pipeline.From(func(_ context.Context, emit func(int) error) error {
		defer func() { _ = recover() }()
		return emit(1)
	})
	require.ErrorContains(t, pipeline.Map(source, explode).Drain(t.Context()), "recovered")
}

func TestPanicIsNotTheEndOfTheInputOfAProcess(t *testing.T) {
	stream := pipeline.Map(pipeline.Through(producing(), func(ctx context.Context, in <-chan int, out chan<- int) error {
		defer func() { assert.Error(t, ctx.Err()) }()
		return relay(ctx, in, out)
	}), explode)
	for range 200 {
		assert.Panics(t, func() { _ = stream.Drain(t.Context()) })
	}
}

func TestPanicInARangeBodyIsLeftAlone(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		items, _ := s.build(endless(new(int))).All(t.Context()) //braidvet:ignore the loop never runs out
		assert.PanicsWithValue(t, "mine", func() {
			for range items {
				panic("mine")
			}
		})
	})
}

func TestGoexitInAWorkerIsNotTheEndOfTheInput(t *testing.T) {
	p := panicOf(func() {
		_ = count(5).Each(t.Context(), func(context.Context, int) error { runtime.Goexit(); return nil }, pipeline.Workers(2))
	})
	require.ErrorContains(t, p.(error), "Goexit")
}

func TestStalledConsumerStopsTheSource(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		taken := 0
		items, _ := s.build(endless(&taken)).All(t.Context()) //braidvet:ignore the loop never runs out
		for range items {
			synctest.Wait()
			assert.Less(t, taken, 2000)
			break
		}
	})
}

func TestLoneItemIsNeverHeldBack(t *testing.T) {
	for _, name := range []string{"sequential", "ordered", "unordered", "keyed", "buffer", "merge", "tee", "loop", "through"} {
		synctest.Test(t, func(t *testing.T) {
			in, out := make(chan int), make(chan int, 1)
			go func() { assert.NoError(t, shapes[name].build(pipeline.FromChan(in)).ToChan(t.Context(), out)) }()
			for n := range 3 {
				in <- n
				synctest.Wait()
				require.Len(t, out, 1, name)
				assert.Equal(t, n, <-out)
			}
			close(in)
			synctest.Wait()
		})
	}
}

func TestNoAllocationPerItem(t *testing.T) {
	const n = 50_000
	source := count(n)
	streams := map[string]ints{"observed": shapes["ordered"].build(source).Observe(new(pipeline.Monitor))}
	for name, s := range shapes {
		streams[name] = s.build(source)
	}
	for name, stream := range streams {
		allocs := testing.AllocsPerRun(1, func() { require.NoError(t, stream.Drain(t.Context())) })
		assert.Less(t, allocs/n, 0.03, name) // batches share one allocation among 64 items
	}
}
