package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func TestTakeEndsItsSourcesAndNoOther(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		for _, n := range []int{0, 1, 300} {
			taken := pipeline.Take(s.build(pipeline.Merge(endless(new(int)), silent())), n)
			assert.Len(t, collect(t, pipeline.Merge(taken, paced(2, time.Second))), n+2)
		}
	})
}

// A context ends before its children do, so the inner Take hears of the outer
// one's end while its own source's context is still alive.
func TestEndOfAnOuterTakeIsNoFailureOfAnInnerSource(t *testing.T) {
	stream := pipeline.Take(pipeline.Buffer(pipeline.Map(pipeline.Take(producing(), 1<<30), same), 4096), 300)
	for range 300 {
		require.NoError(t, stream.Drain(t.Context()))
	}
}

func TestStoppedZipReadsNoPartnerTooMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop, taken := make(chan struct{}), 0
		time.AfterFunc(4500*time.Millisecond, func() { close(stop) })
		assert.Len(t, collect(t, pipeline.Until(pipeline.Zip(paced(9, time.Second), endless(&taken)), stop)), 5)
		assert.Equal(t, 5, taken)
	})
}

func TestReduceEmitsOnlyACompleteSum(t *testing.T) {
	add := func(_ context.Context, sum, n int) (int, error) { return sum + n, nil }
	assert.Equal(t, []int{145}, collect(t, pipeline.Reduce(count(10), 100, add)))
	assert.Equal(t, []int{100}, collect(t, pipeline.Reduce(count(0), 100, add)))
	got, err := pipeline.Reduce(pipeline.Map(count(10), failOnThree), 0, add).Collect(t.Context())
	require.ErrorIs(t, err, errBoom)
	assert.Empty(t, got)
}

func TestZipWaitsForTheSlowerStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := []pipeline.Pair[int, int]{{0, 0}, {1, 1}, {2, 2}}
		taken := 0
		assert.Equal(t, want, collect(t, pipeline.Zip(endless(&taken), paced(3, time.Hour))))
		assert.Less(t, taken, 300)
		assert.Equal(t, want, collect(t, pipeline.Zip(paced(3, time.Hour), endless(&taken))))
		assert.Less(t, taken, 300)
	})
}

func TestZipEndsWhileTheLongerStreamIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, n := range []int{0, 1, 500} {
			open := pipeline.Merge(count(n), silent())
			assert.Len(t, collect(t, pipeline.Zip(open, count(n))), n)
			assert.Len(t, collect(t, pipeline.Zip(count(n), open)), n)
		}
	})
}

func TestBranchThatEndsEarlyLeavesTheOthersRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		take := func(n int) func(ints) ints { return func(s ints) ints { return pipeline.Take(s, n) } }
		assert.Len(t, collect(t, pipeline.Tee(count(1000), take(0), take(2), unchanged)), 1002)
		open := pipeline.Merge(count(500), silent())
		assert.Len(t, collect(t, pipeline.Tee(open, take(0), take(500))), 500, "the last to end stops the source")
	})
}

func TestUntilInABranchStopsTheFork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop := make(chan struct{})
		time.AfterFunc(2500*time.Millisecond, func() { close(stop) })
		got := collect(t, pipeline.Tee(paced(9, time.Second), unchanged, func(s ints) ints { return pipeline.Until(s, stop) }))
		assert.ElementsMatch(t, []int{0, 0, 1, 1, 2, 2}, got)

		got = collect(t, pipeline.Tee(count(9),
			func(s ints) ints { return pipeline.Until(s, stop) },
			func(s ints) ints { return pipeline.Merge(s, count(3)) }))
		assert.Equal(t, upTo(3), got, "a source of another branch is not upstream")
	})
}

func TestRouteToAMissingBranchFails(t *testing.T) {
	err := pipeline.Route(count(3), func(n int) int { return n }, unchanged, unchanged).Named("sort").Drain(t.Context())
	require.ErrorContains(t, err, "stage sort: branch 2 picked, but there are 2")
}

func TestThroughProcessMayReturnEarlyOrFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := func(err error) ints {
			return pipeline.Through(endless(new(int)), func(_ context.Context, in <-chan int, out chan<- int) error {
				out <- <-in
				return err
			})
		}
		assert.Equal(t, []int{0}, collect(t, first(nil)))
		require.ErrorIs(t, first(errBoom).Drain(t.Context()), errBoom)
		assert.ElementsMatch(t, upTo(500), collect(t, pipeline.Through(count(500), relay, pipeline.Workers(3), pipeline.Capacity(1))))
	})
}

func TestNonsensePanicsWhereItIsDeclared(t *testing.T) {
	s := count(1)
	none := func(int) []int { return nil }
	ignore, commit := func(int, error) {}, func(context.Context, []int) error { return nil }
	tracked, logged := pipeline.Track(s, ignore), pipeline.Checkpoint(s, parity, time.Second, commit)
	inLoop := func(body func(ints) ints) func() { return func() { pipeline.Loop(s, body, none) } }
	for want, declare := range map[string]func(){
		"Workers: need at least one":      func() { pipeline.Workers(0) },
		"Capacity: need room":             func() { pipeline.Capacity(0) },
		"MaxQueue: need room":             func() { pipeline.MaxQueue(0) },
		"Map: nil function":               func() { pipeline.Map[int, int](s, nil) },
		"Map: zero Stream":                func() { pipeline.Map(ints{}, same) },
		"Map: nil Option":                 func() { pipeline.Map(s, same, nil) },
		"Map: Capacity needs Workers":     func() { pipeline.Map(s, same, pipeline.Capacity(2)) },
		"Map: Capacity is less":           func() { pipeline.Map(s, same, pipeline.Capacity(2), pipeline.Workers(3)) },
		"Map: MaxQueue applies only":      func() { pipeline.Map(s, same, pipeline.MaxQueue(2)) },
		"MapByKey: nil function":          func() { pipeline.MapByKey[int, int](s, nil, same) },
		"Filter: nil function":            func() { pipeline.Filter(s, nil) },
		"FlatMap: nil function":           func() { pipeline.FlatMap[int, int](s, nil) },
		"Through: nil function":           func() { pipeline.Through[int, int](s, nil) },
		"Process: nil function":           func() { pipeline.Process[int, int](s, nil) },
		"Each: nil function":              func() { _ = s.Each(t.Context(), nil) },
		"From: nil function":              func() { pipeline.From[int](nil) },
		"FromChan: nil channel":           func() { pipeline.FromChan[int](nil) },
		"FromSeq: nil iterator":           func() { pipeline.FromSeq[int](nil) },
		"ToChan: nil channel":             func() { _ = s.ToChan(t.Context(), nil) },
		"Batch: size":                     func() { pipeline.Batch(s, 0, 0) },
		"Batch: negative wait":            func() { pipeline.Batch(s, 1, -1) },
		"Buffer: need room":               func() { pipeline.Buffer(s, 0) },
		"Take: negative":                  func() { pipeline.Take(s, -1) },
		"CountWindows: step":              func() { pipeline.CountWindows(s, 2, 3) },
		"TimeWindows: span":               func() { pipeline.TimeWindows(s, 3, 2) },
		"Tee: no branches":                func() { pipeline.Tee[int, int](s) },
		"Tee: the result must be built":   func() { pipeline.Tee(s, func(ints) ints { return s }) },
		"Named: empty name":               func() { s.Named("") },
		"Observe: nil Monitor":            func() { s.Observe(nil) },
		"Timeout: duration":               func() { pipeline.Timeout(same, 0) },
		"Retry: need at least one":        func() { pipeline.Retry(same, pipeline.Backoff{}) },
		"Throttle: nil Limiter":           func() { pipeline.Throttle(same, nil) },
		"Weighted: nil function":          func() { pipeline.Weighted(same, nil, nil) },
		"Loop: only MaxQueue":             func() { pipeline.Loop(s, unchanged, none, pipeline.Workers(2)) },
		"Loop: nil function":              func() { pipeline.Loop(s, unchanged, nil) },
		"LoopOn: nil Queue":               func() { pipeline.LoopOn(nil, unchanged) },
		"Loop: the result must be built":  inLoop(func(ints) ints { return s }),
		"Merge: a stream from outside":    inLoop(func(in ints) ints { return pipeline.Merge(in, s) }),
		"Through: cannot be used inside":  inLoop(func(in ints) ints { return pipeline.Through(in, relay) }),
		"Zip: cannot be used inside":      inLoop(func(in ints) ints { pipeline.Zip(in, in); return in }), //braidvet:ignore declaring it panics
		"sink: the stream of a loop body": inLoop(func(in ints) ints { _ = in.Drain(t.Context()); return in }),
		"Take: cannot be used inside": inLoop(func(in ints) ints {
			return pipeline.Tee(in, func(b ints) ints { return pipeline.Take(b, 1) })
		}),
		"Reduce: cannot be used inside": inLoop(func(in ints) ints {
			return pipeline.Reduce(in, 0, func(context.Context, int, int) (int, error) { return 0, nil })
		}),
		"Merge: streams of different": inLoop(func(in ints) ints {
			return pipeline.Tee(in, func(b ints) ints { return pipeline.Merge(in, b) })
		}),
		"Track: nil function":               func() { pipeline.Track(s, nil) },
		"Hold: nil function":                func() { pipeline.Hold[int, int](s, nil) },
		"Checkpoint: nil function":          func() { pipeline.Checkpoint[int, int](s, nil, time.Second, commit) },
		"Checkpoint: the time":              func() { pipeline.Checkpoint(s, parity, 0, commit) },
		"BatchBy: Size":                     func() { pipeline.BatchBy(s, parity, pipeline.Batching[int]{}) },
		"BatchBy: negative":                 func() { pipeline.BatchBy(s, parity, pipeline.Batching[int]{Size: 1, Wait: -1}) },
		"BatchBy: MaxWeight needs Weight":   func() { pipeline.BatchBy(s, parity, pipeline.Batching[int]{Size: 1, MaxWeight: 1}) },
		"Through: cannot follow Track":      func() { pipeline.Through(pipeline.Merge(count(1), logged), relay) },
		"Track: cannot be used inside":      inLoop(func(in ints) ints { return pipeline.Track(in, ignore) }),
		"Checkpoint: cannot be used inside": inLoop(func(in ints) ints { return pipeline.Checkpoint(in, parity, time.Second, commit) }),
		"Take: cannot be used in a branch":  func() { pipeline.Tee(tracked, func(b ints) ints { return pipeline.Take(b, 1) }) },
		"Zip: cannot be used in a branch":   func() { pipeline.Route(logged, parity, func(b ints) ints { return sums(pipeline.Zip(b, silent())) }) },
		"Process: cannot follow Track": func() {
			pipeline.Process(pipeline.NewInbox[int, int]().Stream(), func() pipeline.Processor[request, int] { return nil })
		},
		"Zip: both streams read the same branch": func() {
			pipeline.Tee(s, func(b ints) pipeline.Stream[pipeline.Pair[int, int]] { return pipeline.Zip(b, b) })
		},
	} {
		message, _ := panicOf(declare).(string)
		assert.Contains(t, message, "pipeline: "+want)
	}
}
