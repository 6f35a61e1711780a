package pipeline_test

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// lender is a Consumer of the numbers below total, which ends when all are settled.
type lender struct {
	total   int
	settle  func(context.Context) error // optional
	settled chan struct{}

	mu       sync.Mutex
	taken    int
	outcomes map[int]error
	closed   bool
}

func newLender(total int) *lender {
	return &lender{total: total, settled: make(chan struct{}, 1), outcomes: map[int]error{}}
}

func (l *lender) stream() ints {
	return pipeline.Consume(func(context.Context) pipeline.Consumer[int] { return l })
}

func (l *lender) Take(context.Context) (int, bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken == l.total {
		return 0, false, nil
	}
	l.taken++
	return l.taken - 1, true, nil
}

func (l *lender) Wait(ctx context.Context, flush func()) (bool, error) {
	l.mu.Lock()
	left := l.total - len(l.outcomes)
	l.mu.Unlock()
	if left == 0 {
		return false, nil
	}
	flush()
	select {
	case <-l.settled:
	case <-ctx.Done():
	}
	return true, ctx.Err()
}

func (l *lender) Settle(ctx context.Context, outcomes []pipeline.Outcome[int]) error {
	if l.settle != nil {
		if err := l.settle(ctx); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, o := range outcomes {
		if _, again := l.outcomes[o.Item]; again || l.closed {
			return errors.New("settled twice, or after Close")
		}
		l.outcomes[o.Item] = o.Err
	}
	select {
	case l.settled <- struct{}{}:
	default:
	}
	return ctx.Err()
}

func (l *lender) Close(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return nil
}

func untimedBatches(s ints) ints { return flatten(pipeline.Batch(s, 1000, 0)) }

func TestConsumerThatWaitsForItsItemsNeverHangs(t *testing.T) {
	for name, build := range map[string]func(a, b ints) ints{
		"a batch after each": func(a, b ints) ints { return pipeline.Merge(untimedBatches(a), untimedBatches(b)) },
		"a batch after both": func(a, b ints) ints { return untimedBatches(pipeline.Merge(untimedBatches(a), b)) },
		"one is shared":      func(a, b ints) ints { return untimedBatches(pipeline.Merge(untimedBatches(a), a, b)) },
		"one is cut short": func(a, b ints) ints {
			return untimedBatches(pipeline.Merge(pipeline.Take(pipeline.Map(a, same, pipeline.Workers(3)), 5), b))
		},
		"a Take that is not reached": func(a, _ ints) ints { return untimedBatches(pipeline.Take(a, 500)) },
		"a Zip with plenty of partners": func(a, _ ints) ints {
			pairs := pipeline.Zip(a, pipeline.Buffer(pipeline.FromSlice(upTo(5000)), 10))
			return untimedBatches(pipeline.Map(pairs, func(context.Context, pipeline.Pair[int, int]) (int, error) { return 0, nil }))
		},
		"a sorted merge": func(a, b ints) ints {
			return untimedBatches(pipeline.MergeSorted(cmp.Compare[int], time.Second, a, pipeline.Filter(a, even), b))
		},
		"sliding windows": func(a, _ ints) ints { return flatten(pipeline.CountWindows(a, 10, 3)) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, b := newLender(50), newLender(70)
				require.NoError(t, build(a.stream(), b.stream()).Drain(t.Context()))
				assert.True(t, a.closed)
				assert.Len(t, a.outcomes, a.taken)
				assert.Len(t, b.outcomes, b.taken)
			})
		})
	}
}

func TestBatchesAfterAConsumerFlushOnlyWhenNothingMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := pipeline.Map(newLender(25).stream(), func(ctx context.Context, n int) (int, error) {
			return taking(time.Duration(n)*time.Second)(ctx, n)
		}, pipeline.Workers(8))
		batches, err := pipeline.Batch(slow, 10, 0).Collect(t.Context())
		require.NoError(t, err)
		assert.Equal(t, [][]int{upTo(10), upTo(20)[10:], upTo(25)[20:]}, batches)
	})
}

func TestConsumerHearsWhyItemsAreUnfinished(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.notInLoop {
			return
		}
		l := newLender(100)
		err := s.build(l.stream()).Each(t.Context(), func(_ context.Context, n int) error {
			if n == 40 {
				time.Sleep(time.Minute)
				return errBoom
			}
			return nil
		})
		require.ErrorIs(t, err, errBoom)
		assert.Equal(t, err, l.outcomes[40])
		assert.Len(t, l.outcomes, l.taken)
		assert.True(t, l.closed)
	})
}

func TestPanicInARangeLoopIsAFailureToAConsumer(t *testing.T) {
	l := newLender(1)
	items, _ := l.stream().All(t.Context()) //braidvet:ignore the acknowledgements are under test
	assert.PanicsWithValue(t, "mine", func() {
		for range items {
			panic("mine")
		}
	})
	assert.ErrorAs(t, l.outcomes[0], new(*pipeline.StageError))
}

func TestConsumerIsClosedWhileTheRunGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLender(100)
		late := pipeline.Map(pipeline.FromSlice([]int{0}), func(context.Context, int) (int, error) {
			time.Sleep(time.Second)
			l.mu.Lock()
			defer l.mu.Unlock()
			assert.True(t, l.closed)
			return 0, nil
		})
		collect(t, pipeline.Merge(pipeline.Take(pipeline.Map(l.stream(), same, pipeline.Workers(4)), 3), late))
	})
}

func TestLastSettleMayBeSlowAndMayFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, want := range []error{nil, errBoom} {
			l := newLender(100)
			l.settle = func(context.Context) error { time.Sleep(time.Minute); return want }
			require.ErrorIs(t, pipeline.Take(l.stream(), 1).Drain(t.Context()), want)
			assert.True(t, l.closed)
		}
	})
}

func TestSlowSettleHoldsUpTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLender(1_000_000)
		l.settle = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		require.ErrorIs(t, l.stream().Drain(ctx), context.DeadlineExceeded)
		assert.Less(t, l.taken, 20_000)
		assert.Equal(t, time.Minute+3*time.Second, time.Since(start))
	})
}

func TestPanicInSettleComesOutOfTheSink(t *testing.T) {
	l := newLender(100)
	l.settle = func(context.Context) error { panic(errBoom) }
	assert.Panics(t, func() { _ = l.stream().Drain(t.Context()) })
	assert.True(t, l.closed)
}

func TestStagesThatCouldHoldLeasedItemsForeverAreRefused(t *testing.T) {
	for _, leased := range []ints{newLender(1).stream(), pipeline.LoopOn(newLedger(nil), unchanged)} {
		assert.PanicsWithValue(t, "pipeline: Reduce: cannot follow a durable queue, which would wait forever for the items that it holds; fold them in Each", func() {
			pipeline.Reduce(pipeline.Map(leased, same), 0, func(context.Context, int, int) (int, error) { return 0, nil })
		})
		assert.PanicsWithValue(t, "pipeline: Zip: cannot pair two durable queues, since each could wait for the other's items", func() {
			pipeline.Zip(leased, newLender(1).stream())
		})
		for _, other := range []ints{pipeline.Filter(leased, even), newLender(1).stream()} {
			assert.PanicsWithValue(t, "pipeline: MergeSorted: needs an idle time, since several inputs come from durable queues and could wait for each other forever", func() {
				pipeline.MergeSorted(cmp.Compare[int], 0, leased, other)
			})
		}
	}
}
