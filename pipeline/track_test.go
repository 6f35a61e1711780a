package pipeline_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// A journal keeps what a Track reports, and when.
type journal struct {
	t     *testing.T
	start time.Time

	mu     sync.Mutex
	errs   map[int]error
	after  map[int]time.Duration
	inDone atomic.Bool
}

func track(t *testing.T, s ints) (ints, *journal) {
	j := &journal{t: t, start: time.Now(), errs: map[int]error{}, after: map[int]time.Duration{}}
	return pipeline.Track(s, j.done), j
}

func (j *journal) done(n int, err error) {
	assert.False(j.t, j.inDone.Swap(true), "calls of done overlap")
	defer j.inDone.Store(false)
	j.mu.Lock()
	defer j.mu.Unlock()
	_, again := j.errs[n]
	assert.False(j.t, again, "%d is reported twice", n)
	j.errs[n], j.after[n] = err, time.Since(j.start)
}

// with returns the items that were reported with target, in order.
func (j *journal) with(target error) (items []int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for n := range 10_000 {
		if err, ok := j.errs[n]; ok && errors.Is(err, target) {
			items = append(items, n)
		}
	}
	return items
}

// background runs s until the returned function is called.
func background[T any](t *testing.T, s pipeline.Stream[T]) (abort func()) {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- s.Drain(ctx) }()
	return func() {
		cancel()
		assert.ErrorIs(t, <-result, context.Canceled)
	}
}

func TestItemsAreReportedWhileTheRunGoesOn(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.untracked {
			return
		}
		tracked, j := track(t, pipeline.Merge(count(420), silent())) // which fills every batch
		defer background(t, pipeline.Filter(s.build(tracked), even))()
		synctest.Wait()
		assert.Equal(t, upTo(420), j.with(nil))
	})
}

func TestSlowItemDelaysNoOtherReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracked, j := track(t, count(3))
		collect(t, pipeline.Map(tracked, firstIsSlow, pipeline.Workers(2), pipeline.Unordered()))
		assert.Equal(t, map[int]time.Duration{0: time.Hour, 1: 0, 2: 0}, j.after)
	})
}

func TestItemIsFinishedWithTheLastThingMadeFromIt(t *testing.T) {
	second := func(s ints) ints { return pipeline.Map(s, taking(time.Second)) }
	size := func(_ context.Context, batch []int) (int, error) { return len(batch), nil }
	add := func(_ context.Context, sum, n int) (int, error) { return sum + n, nil }
	for name, c := range map[string]struct {
		build   func(ints) ints
		seconds []time.Duration
	}{
		"batch":   {func(s ints) ints { return second(pipeline.Map(pipeline.Batch(s, 2, 0), size)) }, []time.Duration{1, 1, 2}},
		"sliding": {func(s ints) ints { return second(pipeline.Map(pipeline.CountWindows(s, 2, 1), size)) }, []time.Duration{1, 2, 2}},
		"reduce":  {func(s ints) ints { return second(pipeline.Reduce(second(s), 0, add)) }, []time.Duration{4, 4, 4}},
		"tee":     {func(s ints) ints { return pipeline.Tee(s, unchanged, second) }, []time.Duration{1, 2, 3}},
		"shared":  {func(s ints) ints { return pipeline.Merge(s, second(s)) }, []time.Duration{1, 2, 3}},
		"flat map": {func(s ints) ints {
			return second(flatten(pipeline.Map(s, func(_ context.Context, n int) ([]int, error) { return upTo(n), nil })))
		}, []time.Duration{0, 1, 3}},
		"zip": {func(s ints) ints {
			return second(pipeline.Map(pipeline.Zip(count(3), s), func(context.Context, pipeline.Pair[int, int]) (int, error) { return 0, nil }))
		}, []time.Duration{1, 2, 3}},
		"walk": {func(s ints) ints {
			return pipeline.Walk(s, func(s ints) ints { return pipeline.Map(s, taking(time.Second), pipeline.Workers(9)) },
				func(n int) []int { return map[int][]int{0: {1}, 2: {7, 8}, 8: {9}}[n] })
		}, []time.Duration{1, 1, 3}},
	} {
		synctest.Test(t, func(t *testing.T) {
			tracked, j := track(t, count(3))
			collect(t, c.build(tracked))
			assert.Equal(t, upTo(3), j.with(nil), name)
			for n, seconds := range c.seconds {
				assert.Equal(t, seconds*time.Second, j.after[n], "%s: item %d", name, n)
			}
		})
	}
}

func TestEveryItemGivenToEmitIsReportedAfterAnAbort(t *testing.T) {
	tracked, j := track(t, pipeline.From(func(_ context.Context, emit func(int) error) error {
		for n := range 6 { // a fetched batch, all of which must be acknowledged or refused
			_ = emit(n)
		}
		return nil
	}))
	err := pipeline.Map(tracked, failOnThree).Drain(t.Context())
	require.ErrorIs(t, err, errBoom)
	assert.Equal(t, map[int]error{0: nil, 1: nil, 2: nil, 3: err, 4: err, 5: err}, j.errs)
}

func TestItemsThatAreCutOffAreReportedWithoutWaitingForTheRun(t *testing.T) {
	firsts := func(s pipeline.Stream[pipeline.Pair[int, int]]) ints {
		return pipeline.Map(s, func(_ context.Context, p pipeline.Pair[int, int]) (int, error) { return p.First, nil })
	}
	for name, cut := range map[string]func(ints) ints{
		"take": func(s ints) ints { return pipeline.Take(s, 3) },
		"zip":  func(s ints) ints { return firsts(pipeline.Zip(s, count(3))) },
		"loop": func(s ints) ints {
			stop := make(chan struct{})
			time.AfterFunc(time.Minute, func() { close(stop) })
			return pipeline.Until(pipeline.Loop(s, func(s ints) ints { return pipeline.Map(s, taking(time.Second)) },
				func(n int) []int { return []int{n}[:min(n/3, 1)] }), stop)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			tracked, j := track(t, count(8))
			readAhead := pipeline.Map(tracked, taking(time.Second), pipeline.Workers(8))
			defer background(t, pipeline.Map(pipeline.Merge(cut(readAhead), silent()), taking(time.Second)))()
			time.Sleep(time.Hour)
			assert.Equal(t, []int{0, 1, 2}, j.with(nil), name)
			assert.Equal(t, []int{3, 4, 5, 6, 7}, j.with(pipeline.ErrUnfinished), name)
		})
	}
}

func TestTakeFinishesAnItemOnlyIfAllItsPartsGotThrough(t *testing.T) {
	for taken, finished := range map[int][]int{3: {0}, 4: {0, 1}} {
		tracked, j := track(t, count(5))
		collect(t, pipeline.Take(pipeline.FlatMap(tracked, func(_ context.Context, n int, emit func(int) error) error {
			if emit(n) == nil {
				_ = emit(n)
			}
			return nil
		}), taken))
		assert.Equal(t, finished, j.with(nil))
	}
}

func TestItemInHandAtABreakIsUnfinished(t *testing.T) {
	tracked, j := track(t, count(5))
	items, failure := tracked.All(t.Context())
	for n := range items {
		if n == 2 {
			break
		}
	}
	require.NoError(t, failure())
	assert.Equal(t, map[int]error{0: nil, 1: nil, 2: pipeline.ErrUnfinished}, j.errs)
}

func TestSkipAfterTheEndOfTheRunFinishesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		tracked, j := track(t, count(1))
		err := tracked.Each(ctx, func(ctx context.Context, _ int) error {
			<-ctx.Done()
			return pipeline.ErrSkip
		})
		assert.Equal(t, map[int]error{0: context.DeadlineExceeded}, j.errs)
		assert.Equal(t, context.DeadlineExceeded, err)
	})
}

func TestInnerTrackReportsBeforeTheOuter(t *testing.T) {
	var order []int
	note := func(n int, _ error) { order = append(order, n) }
	parts := flatten(pipeline.Map(pipeline.Track(pipeline.FromSlice([]int{10, 20}), note),
		func(_ context.Context, n int) ([]int, error) { return []int{n + 1, n + 2}, nil }))
	err := pipeline.Track(parts, note).Each(t.Context(), func(_ context.Context, n int) error {
		return map[int]error{22: errBoom}[n]
	})
	require.ErrorIs(t, err, errBoom)
	assert.Equal(t, []int{11, 12, 10, 21, 22, 20}, order)
}

func TestPanicInDoneLeavesNoOtherItemUnreported(t *testing.T) {
	for _, sinkErr := range []error{nil, errBoom} {
		reported := 0
		tracked := pipeline.Track(count(10), func(n int, _ error) {
			if reported++; n%2 == 0 {
				panic("mine")
			}
		})
		p := panicOf(func() {
			_ = pipeline.Batch(tracked, 10, 0).Each(t.Context(), func(context.Context, []int) error { return sinkErr })
		})
		assert.Equal(t, "mine", p.(*pipeline.PanicError).Value)
		assert.Equal(t, 10, reported)
	}
}

type blob [256]byte

// A census counts how many of the blobs that it has made are alive.
type census struct {
	mu   sync.Mutex
	made []weak.Pointer[blob]
}

func (c *census) make(_ context.Context, n int) (*blob, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := &blob{byte(min(n, 1))}
	c.made = append(c.made, weak.Make(b))
	return b, nil
}

func (c *census) alive() (n int) {
	runtime.GC()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.made {
		if p.Value() != nil {
			n++
		}
	}
	return n
}

func TestFinishedItemsBehindAStuckOneAreLetGo(t *testing.T) {
	type blobs = pipeline.Stream[*blob]
	for name, account := range map[string]func(blobs) blobs{
		"Track": func(s blobs) blobs { return pipeline.Track(s, func(*blob, error) {}) },
		"Checkpoint": func(s blobs) blobs {
			return pipeline.Checkpoint(s, func(*blob) int { return 0 }, time.Hour, func(context.Context, []*blob) error { return nil })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			var c census
			defer background(t, pipeline.Map(account(pipeline.Map(count(20_000), c.make)), func(ctx context.Context, b *blob) (int, error) {
				return firstIsSlow(ctx, int(b[0]))
			}, pipeline.Workers(2), pipeline.Unordered()))()
			synctest.Wait()
			assert.Less(t, c.alive(), 600, name)
		})
	}
}

func TestAccountingSharesItsAllocations(t *testing.T) {
	const n = 50_000
	for name, tracked := range map[string]ints{
		"Track":      pipeline.Track(count(n), func(int, error) {}),
		"Checkpoint": pipeline.Checkpoint(count(n), func(n int) int { return n % 4 }, time.Hour, func(context.Context, []int) error { return nil }),
	} {
		stream := pipeline.Batch(pipeline.Filter(pipeline.Map(tracked, same, pipeline.Workers(4)), even), 100, 0)
		allocs := testing.AllocsPerRun(1, func() { require.NoError(t, stream.Drain(t.Context())) })
		assert.Less(t, allocs/n, 0.1, name)
	}
}

// careless is a Holder that releases each receipt some number of times.
type careless struct{ releases int }

func (c careless) Item(_ context.Context, _ int, r pipeline.Receipt, _ func(int, pipeline.Receipt) error) error {
	for range c.releases {
		r.Release()
	}
	return nil
}
func (careless) Deadline() time.Time { return time.Time{} }
func (careless) Expire(context.Context, time.Time, func(int, pipeline.Receipt) error) error {
	return nil
}
func (careless) Flush(context.Context, func(int, pipeline.Receipt) error) error { return nil }

func TestReceiptThatIsNotUsedExactlyOnce(t *testing.T) {
	run := func(releases int) *journal {
		tracked, j := track(t, count(2))
		collect(t, pipeline.Hold(tracked, func() pipeline.Holder[int, int] { return careless{releases} }))
		return j
	}
	assert.Equal(t, upTo(2), run(0).with(pipeline.ErrUnfinished))
	require.ErrorContains(t, panicOf(func() { run(2) }).(error), "Receipt: used twice")
}

func TestFlatMapThatGivesUpWithItsContextLeavesItsItemUnfinished(t *testing.T) {
	for _, opts := range [][]pipeline.Option{nil, {pipeline.Workers(1)}} {
		synctest.Test(t, func(t *testing.T) {
			tracked, j := track(t, count(1))
			collect(t, pipeline.Take(pipeline.FlatMap(tracked, func(ctx context.Context, n int, emit func(int) error) error {
				for emit(n) == nil && pause(ctx, time.Second) == nil {
				}
				return nil
			}, opts...), 3))
			assert.Equal(t, []int{0}, j.with(pipeline.ErrUnfinished))
		})
	}
}

func TestBatchesInALoopTieSeedsTogetherInFlatMemory(t *testing.T) {
	const seeds, rounds = 10, 20_000
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	tracked, j := track(t, count(seeds))
	loop := pipeline.Loop(tracked, func(s ints) ints { return flatten(pipeline.Batch(s, 3, 0)) }, func(n int) []int {
		if n >= seeds*rounds {
			return nil
		}
		return []int{n + seeds}
	})
	var early, late uint64
	require.NoError(t, loop.Each(t.Context(), func(_ context.Context, n int) error {
		switch n {
		case 100 * seeds:
			early = heap()
		case seeds * rounds:
			late = heap()
			assert.NotContains(t, j.with(nil), 0)
		}
		return nil
	}))
	assert.Less(t, late, early+1<<20)
	assert.Equal(t, upTo(seeds), j.with(nil))
}
