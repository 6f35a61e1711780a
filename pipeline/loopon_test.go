package pipeline_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// ledger is a Queue whose committed state outlives a run.
type ledger struct {
	next      func(int) []int
	failAt    int // the commit that would pass this many results fails
	committed chan struct{}

	mu     sync.Mutex
	ready  []int
	taken  map[int]bool
	done   []int
	groups int
}

func newLedger(next func(int) []int, seeds ...int) *ledger {
	return &ledger{next: next, committed: make(chan struct{}, 1), ready: seeds, taken: map[int]bool{}}
}

func (l *ledger) restart() {
	for n := range l.taken {
		l.ready = append(l.ready, n)
	}
	clear(l.taken)
}

func (l *ledger) Take(context.Context) (n int, ok bool, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.ready) == 0 {
		return 0, false, nil
	}
	n, l.ready = l.ready[0], l.ready[1:]
	l.taken[n] = true
	return n, true, nil
}

func (l *ledger) Wait(ctx context.Context) (bool, error) {
	l.mu.Lock()
	ready, taken := len(l.ready), len(l.taken)
	l.mu.Unlock()
	if ready > 0 || taken == 0 {
		return ready > 0, nil
	}
	select {
	case <-l.committed:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (l *ledger) Commit(_ context.Context, results []int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failAt > 0 && len(l.done)+len(results) > l.failAt {
		return errBoom
	}
	l.groups++
	for _, n := range results {
		delete(l.taken, n)
		l.done, l.ready = append(l.done, n), append(l.ready, l.next(n)...)
	}
	select {
	case l.committed <- struct{}{}:
	default:
	}
	return nil
}

func TestLoopOnsSinkSeesEveryResultThroughFailures(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.notInLoop {
			return
		}
		q, start := newLedger(tree(3000, 7), 0), time.Now()
		seen, failOn := map[int]bool{}, 700
		run := func() error {
			q.restart()
			defer func() {
				for _, n := range q.done {
					require.True(t, seen[n], "%d was committed before the sink had it", n)
				}
			}()
			return s.build(pipeline.LoopOn(q, s.build)).Each(t.Context(), func(_ context.Context, n int) error {
				if n == failOn {
					return errBoom
				}
				seen[n] = true
				return nil
			})
		}
		require.ErrorIs(t, run(), errBoom)
		failOn, q.failAt = -1, len(q.done)+500
		require.ErrorIs(t, run(), errBoom)
		q.failAt = 0
		require.NoError(t, run())
		slices.Sort(q.done)
		assert.Equal(t, upTo(3000), q.done)
		assert.Zero(t, time.Since(start), "a queue with nothing to give waits for no timer")
	})
}

func TestLoopOnCommitsWhatATakeLetThrough(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.notInLoop {
			return
		}
		q := newLedger(tree(3000, 7), 0)
		assert.ElementsMatch(t, collect(t, pipeline.Take(pipeline.LoopOn(q, s.build), 100)), q.done)
		assert.Len(t, q.done, 100)

		q = newLedger(tree(3000, 7), 0)
		failing := pipeline.LoopOn(q, func(in ints) ints {
			return s.build(pipeline.Map(in, func(context.Context, int) (int, error) { return 0, errBoom }, pipeline.Workers(2)))
		})
		require.ErrorIs(t, pipeline.Take(failing, 100).Drain(t.Context()), errBoom)
	})
}

func TestLoopOnTakesNoMoreThanItCanWorkOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newLedger(tree(0, 1), upTo(100)...)
		time.AfterFunc(time.Millisecond, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			assert.Len(t, q.taken, 4)
		})
		collect(t, pipeline.LoopOn(q, func(in ints) ints { return pipeline.Map(in, taking(time.Second), pipeline.Workers(4)) }))
	})
}

func TestLoopOnCommitsInGroupsWhileTheQueueIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newLedger(tree(0, 1), upTo(100)...)
		collect(t, pipeline.LoopOn(q, func(in ints) ints { return pipeline.Map(in, taking(11*time.Millisecond)) }))
		assert.Equal(t, 10, q.groups)
	})
}

func TestUntilCommitsEverythingThatLoopOnTook(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.notInLoop {
			return
		}
		q, stop := newLedger(tree(0, 1), upTo(5000)...), make(chan struct{})
		time.AfterFunc(time.Second, func() { close(stop) })
		got := collect(t, pipeline.Until(pipeline.LoopOn(q, func(in ints) ints {
			return pipeline.Map(s.build(in), taking(time.Millisecond), pipeline.Workers(2))
		}), stop))
		assert.Empty(t, q.taken)
		assert.NotEmpty(t, q.ready)
		assert.Equal(t, q.done, got)
	})
}

// repeating emits each item as often as times says, or once.
func repeating(s ints, times map[int]int, opts ...pipeline.Option) ints {
	return pipeline.FlatMap(s, func(_ context.Context, n int, emit func(int) error) (err error) {
		count, ok := times[n]
		for i := 0; err == nil && (i < count || !ok && i == 0); i++ {
			err = emit(n)
		}
		return err
	}, opts...)
}

// passing is a Processor that holds nothing.
type passing struct{}

func (passing) Item(_ context.Context, n int, emit func(int) error) error { return emit(n) }
func (passing) Deadline() time.Time                                       { return time.Time{} }
func (passing) Expire(context.Context, time.Time, func(int) error) error  { return nil }
func (passing) Flush(context.Context, func(int) error) error              { return nil }

func processed(s ints) ints {
	return pipeline.Process(s, func() pipeline.Processor[int, int] { return passing{} })
}

func TestLoopOnNamesTheStageThatDropsOrMultiplies(t *testing.T) {
	skip := pipeline.Skip(func(_ context.Context, n int) (int, error) { return n, map[int]error{5: errBoom}[n] })
	odd := func(n int) int { return n % 2 }
	for name, c := range map[string]struct {
		faulty  func(ints) ints
		problem string
	}{
		"a filter": {func(s ints) ints { return pipeline.Filter(s, even, pipeline.Workers(2)).Named("culprit") }, "dropped"},
		"Skip":     {func(s ints) ints { return pipeline.Map(s, skip).Named("culprit") }, "dropped"},
		"doubling": {func(s ints) ints { return repeating(s, map[int]int{5: 2}, pipeline.Workers(2)).Named("culprit") }, "multiplied"},
		"both":     {func(s ints) ints { return repeating(s, map[int]int{5: 0, 6: 2}).Named("culprit") }, "dropped"},
		"in a branch": {func(s ints) ints {
			return pipeline.Route(s, odd, unchanged, func(s ints) ints { return pipeline.Map(s, skip).Named("culprit") })
		}, "dropped"},
		"Tee": {func(s ints) ints { return pipeline.Tee(s, unchanged, unchanged) }, "multiplied"},
		"after a batch": {func(s ints) ints {
			return pipeline.Map(flatten(pipeline.Batch(s, 7, 0)), skip).Named("culprit")
		}, "off by -1"},
		"after a Process": {func(s ints) ints { return repeating(processed(s), map[int]int{5: 3}).Named("culprit") }, "off by +2"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := newLedger(tree(0, 1), upTo(1000)...)
				err := pipeline.LoopOn(q, func(in ints) ints {
					return pipeline.Map(c.faulty(pipeline.Map(in, taking(time.Millisecond), pipeline.Workers(2))), same, pipeline.Workers(2))
				}).Drain(t.Context())
				require.ErrorContains(t, err, c.problem)
				var failure *pipeline.StageError
				require.ErrorAs(t, err, &failure)
				assert.Contains(t, []string{"culprit", name}, failure.Stage)
				if !strings.HasPrefix(c.problem, "off") {
					assert.Greater(t, len(q.ready), 950, "it fails at once")
				}
			})
		})
	}
}

func TestLoopOnsBodyMayProcessItemsOrUndoWhatItMultiplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := collect(t, pipeline.LoopOn(newLedger(tree(100, 3), 0), func(in ints) ints {
			return processed(pipeline.Distinct(repeating(in, map[int]int{5: 3})))
		}))
		assert.ElementsMatch(t, upTo(100), got)
	})
}

func TestStoppedLoopOnLetsAnInnerLoopFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stop := make(chan struct{})
		time.AfterFunc(time.Millisecond, func() { close(stop) })
		got := collect(t, pipeline.Until(pipeline.LoopOn(newLedger(tree(0, 1), 0), func(in ints) ints {
			hops := pipeline.Loop(in, func(in ints) ints { return pipeline.Map(in, taking(time.Second)) }, tree(4, 1))
			return pipeline.Map(pipeline.Filter(hops, func(_ context.Context, n int) (bool, error) { return n == 3, nil }),
				func(context.Context, int) (int, error) { return 0, nil })
		}), stop))
		assert.Equal(t, []int{0}, got)
	})
}
