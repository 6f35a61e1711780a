package pipeline_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// once is a source that cannot be read twice.
func once(n int) ints {
	ch := make(chan int, n)
	for i := range n {
		ch <- i
	}
	close(ch)
	return pipeline.FromChan(ch)
}

func odd(_ context.Context, n int) (bool, error) { return n%2 == 1, nil }

func sums(s pipeline.Stream[pipeline.Pair[int, int]]) ints {
	return pipeline.Map(s, func(_ context.Context, p pipeline.Pair[int, int]) (int, error) { return p.First + p.Second, nil })
}

func TestEveryReaderGetsEveryItemAndUpstreamRunsOnce(t *testing.T) {
	never := make(chan struct{})
	for name, split := range map[string]func(ints) ints{
		"merge": func(s ints) ints { return pipeline.Merge(pipeline.Filter(s, even), pipeline.Filter(s, odd)) },
		"renamed": func(s ints) ints {
			return pipeline.Merge(pipeline.Filter(s.Named("a"), even), pipeline.Filter(pipeline.Until(s, never), odd))
		},
		"nested": func(s ints) ints {
			return pipeline.Merge(pipeline.Merge(pipeline.Take(s, 0), pipeline.Filter(s, even)), pipeline.Filter(s, odd))
		},
		"in a branch": func(s ints) ints {
			return pipeline.Tee(s, func(b ints) ints { return pipeline.Merge(pipeline.Filter(b, even), pipeline.Filter(s, odd)) })
		},
		"as seeds": func(s ints) ints {
			return pipeline.Merge(pipeline.Filter(s, even), pipeline.Loop(s, func(s ints) ints { return pipeline.Filter(s, odd) }, tree(0, 1)))
		},
	} {
		forEachShape(t, func(t *testing.T, s shape) {
			var calls atomic.Int64
			source := pipeline.Map(once(1000), func(_ context.Context, n int) (int, error) { calls.Add(1); return n, nil })
			assert.Equal(t, upTo(1000), slices.Sorted(slices.Values(collect(t, split(s.build(source))))), name)
			assert.EqualValues(t, 1000, calls.Load(), name)
		})
	}
}

func TestUntilOnOneReaderStopsASharedStreamForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, s := make(chan struct{}), paced(9, time.Second)
		time.AfterFunc(1500*time.Millisecond, func() { close(stop) })
		assert.ElementsMatch(t, []int{0, 0, 1, 1}, collect(t, pipeline.Merge(s, pipeline.Until(s, stop))))
	})
}

func TestSharedStreamEndsWithItsLastReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := pipeline.Merge(once(500), silent())
		assert.Len(t, collect(t, pipeline.Merge(pipeline.Take(s, 1), pipeline.Take(s, 500))), 501)
	})
}

func TestZipsThatCannotDeadlockMayShareAStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slice, s := count(1000), once(1000)
		assert.Len(t, collect(t, pipeline.Zip(slice, pipeline.Filter(slice, even))), 500)
		assert.Len(t, collect(t, pipeline.Merge(s, sums(pipeline.Zip(s, once(1000))), sums(pipeline.Zip(pipeline.Filter(s, even), once(1000))))), 2500)
	})
}

func TestSharingThatCouldDeadlockPanicsAndNamesTee(t *testing.T) {
	a, b := silent(), silent()
	tracked := pipeline.Track(a, func(int, error) {})
	for name, declare := range map[string]func(){
		"itself":   func() { pipeline.Zip(a, a) },
		"filtered": func() { pipeline.Zip(pipeline.Filter(a, even), pipeline.Merge(b, a.Named("a"))) },
		"two zips": func() { pipeline.Merge(pipeline.Zip(a, b), pipeline.Zip(pipeline.Filter(a, even), b)) },
		"branch":   func() { pipeline.Tee(a, func(s ints) ints { return sums(pipeline.Zip(s, a)) }) },
		"branches": func() {
			branch := func(s ints) ints { return sums(pipeline.Zip(s, b)) }
			pipeline.Route(count(1), parity, branch, branch)
		},
		"tracked": func() { pipeline.Merge(pipeline.Take(tracked, 1), pipeline.Map(tracked, same)) },
	} {
		message, _ := panicOf(declare).(string)
		assert.Contains(t, message, "Tee", name)
	}
	require.NotPanics(t, func() {
		taken := pipeline.Take(tracked, 1)
		pipeline.Merge(taken, taken)
	})
}
