package pipeline_test

import (
	"context"
	"errors"
	"slices"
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

func batched(s ints) ints { return flatten(pipeline.Batch(s, 7, 0)) }

func emitAll(items []int, emit func(int) error) (err error) {
	for i := 0; err == nil && i < len(items); i++ {
		err = emit(items[i])
	}
	return err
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
		"Tee":         {func(s ints) ints { return pipeline.Tee(s, unchanged, unchanged) }, "multiplied"},
		"two readers": {func(s ints) ints { return pipeline.Merge(s, pipeline.Map(s, same)).Named("culprit") }, "multiplied"},
		"before a Route": {func(s ints) ints {
			return pipeline.Route(repeating(s, map[int]int{5: 2}).Named("culprit"), odd, unchanged, unchanged)
		}, "multiplied"},
		"after a batch":   {func(s ints) ints { return pipeline.Map(batched(s), skip).Named("culprit") }, "dropped"},
		"between batches": {func(s ints) ints { return batched(pipeline.Map(batched(s), skip).Named("culprit")) }, "dropped"},
		"both, in one batch": {func(s ints) ints {
			return repeating(batched(s), map[int]int{5: 0, 6: 2}).Named("culprit")
		}, "multiplied an item and culprit dropped another"},
		"both, in two stages": {func(s ints) ints {
			return pipeline.Map(repeating(batched(s), map[int]int{6: 2}).Named("culprit"), skip).Named("other")
		}, "multiplied an item and other dropped another"},
		"both, while taking batches apart": {func(s ints) ints {
			return pipeline.FlatMap(pipeline.Batch(s, 7, 0), func(_ context.Context, batch []int, emit func(int) error) error {
				return emitAll(map[int][]int{0: batch[1:], 7: append(batch, 7)}[batch[0]], emit)
			}).Named("culprit")
		}, "dropped"},
		"both, after windows": {func(s ints) ints {
			return repeating(pipeline.Distinct(flatten(pipeline.CountWindows(s, 4, 2))), map[int]int{5: 0, 6: 2}).Named("culprit")
		}, "dropped"},
		"both, after a Process": {func(s ints) ints {
			return repeating(processed(s), map[int]int{5: 0, 6: 2}).Named("culprit")
		}, "dropped"},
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
				if name != "after a Process" && name != "between batches" { // which overlap, once an item is missing
					assert.Greater(t, len(q.ready), 950, "it fails at once")
				}
			})
		})
	}
}

func TestLoopOnsBodyMayRegroupItemsOrUndoWhatItMultiplies(t *testing.T) {
	type response struct{ items []int }
	for name, body := range map[string]func(ints) ints{
		"copies":            func(s ints) ints { return processed(pipeline.Distinct(repeating(s, map[int]int{5: 3}))) },
		"copies in batches": func(s ints) ints { return pipeline.Distinct(batched(repeating(batched(s), map[int]int{5: 20}))) },
		"a Process in one branch": func(s ints) ints {
			return batched(pipeline.Route(s, func(n int) int { return min(n%7, 1) }, unchanged, processed))
		},
		"shards, some empty": func(s ints) ints {
			return flatten(pipeline.FlatMap(pipeline.Batch(s, 2, 0), func(_ context.Context, batch []int, emit func([]int) error) error {
				return errors.Join(emit(nil), emit(batch))
			}))
		},
		"a response for each sliding window": func(s ints) ints {
			windows := pipeline.TimeWindows(pipeline.Map(s, taking(time.Second)), 3*time.Second, time.Second/2)
			responses := pipeline.Map(windows, func(_ context.Context, w []int) (response, error) { return response{w}, nil })
			return pipeline.Distinct(pipeline.FlatMap(responses, func(_ context.Context, r response, emit func(int) error) error {
				return emitAll(r.items, emit)
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				assert.ElementsMatch(t, upTo(100), collect(t, pipeline.LoopOn(newLedger(tree(100, 3), 0), body)))
			})
		})
	}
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
