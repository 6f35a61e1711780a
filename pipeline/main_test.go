package pipeline_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/pipeline"
)

// Most tests run in a synctest bubble, which also fails on a deadlock or on a
// goroutine that is left blocked.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type ints = pipeline.Stream[int]

var errBoom = errors.New("boom")

func upTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

func count(n int) ints { return pipeline.FromSlice(upTo(n)) }

// endless counts for ever, and keeps the count in *taken.
func endless(taken *int) ints {
	return pipeline.FromSeq(func(yield func(int) bool) {
		for *taken = 1; yield(*taken - 1); *taken++ {
		}
	})
}

// producing counts for ever, and returns the error of emit as a user's source does.
func producing() ints {
	return pipeline.From(func(_ context.Context, emit func(int) error) (err error) {
		for n := 0; err == nil; n++ {
			err = emit(n)
		}
		return err
	})
}

// paced emits 0..n-1, pausing before each.
func paced(n int, pause time.Duration) ints { return pipeline.Map(count(n), taking(pause)) }

func silent() ints { return pipeline.FromChan(make(chan int)) }

func same(_ context.Context, n int) (int, error) { return n, nil }

func even(_ context.Context, n int) (bool, error) { return n%2 == 0, nil }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func taking(d time.Duration) pipeline.Func[int, int] {
	return func(ctx context.Context, n int) (int, error) { return n, pause(ctx, d) }
}

func flatten(s pipeline.Stream[[]int], opts ...pipeline.Option) ints {
	return pipeline.FlatMap(s, func(_ context.Context, batch []int, emit func(int) error) error {
		for _, n := range batch {
			if err := emit(n); err != nil {
				return err
			}
		}
		return nil
	}, opts...)
}

func relay(_ context.Context, in <-chan int, out chan<- int) error {
	for n := range in {
		out <- n
	}
	return nil
}

func unchanged(s ints) ints { return s }

func collect[T any](t *testing.T, s pipeline.Stream[T]) []T {
	t.Helper()
	items, err := s.Collect(t.Context())
	require.NoError(t, err)
	return items
}

// A shape is a stage that passes every item on.
type shape struct {
	build     func(ints) ints
	notInLoop bool
	untracked bool
}

var shapes = map[string]shape{
	"sequential": {build: func(s ints) ints { return pipeline.Map(s, same) }},
	"ordered":    {build: func(s ints) ints { return pipeline.Map(s, same, pipeline.Workers(4)) }},
	"unordered":  {build: func(s ints) ints { return pipeline.Map(s, same, pipeline.Workers(4), pipeline.Unordered()) }},
	"tight":      {build: func(s ints) ints { return pipeline.Map(s, same, pipeline.Workers(1), pipeline.Capacity(1)) }},
	"keyed": {build: func(s ints) ints {
		return pipeline.MapByKey(s, func(n int) int { return n % 3 }, same, pipeline.Workers(4))
	}},
	"buffer":  {build: func(s ints) ints { return pipeline.Buffer(s, 3) }},
	"merge":   {build: func(s ints) ints { return pipeline.Merge(s) }},
	"batch":   {build: func(s ints) ints { return flatten(pipeline.Batch(s, 7, time.Hour), pipeline.Workers(2)) }},
	"windows": {build: func(s ints) ints { return flatten(pipeline.CountWindows(s, 5, 5)) }},
	"route": {build: func(s ints) ints {
		return pipeline.Route(s, func(n int) int { return n % 2 }, unchanged, func(s ints) ints { return flatten(pipeline.Batch(s, 3, 0)) })
	}},
	"tee": {build: func(s ints) ints {
		return pipeline.Tee(s, unchanged, func(s ints) ints {
			return pipeline.Filter(s, func(context.Context, int) (bool, error) { return false, nil })
		})
	}},
	"loop": {build: func(s ints) ints {
		return pipeline.Loop(s, func(s ints) ints { return flatten(pipeline.Batch(s, 3, 0)) }, func(int) []int { return nil })
	}},
	"through": {build: func(s ints) ints { return pipeline.Through(s, relay) }, notInLoop: true, untracked: true},
}

func forEachShape(t *testing.T, test func(t *testing.T, s shape)) {
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, s) }) })
	}
}
