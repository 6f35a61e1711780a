package pipeline_test

import (
	"context"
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

func TestLoopOnResumesAfterAFailedCommit(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.notInLoop {
			return
		}
		q := newLedger(tree(3000, 7), 0)
		q.failAt = 1500
		start := time.Now()
		got, err := pipeline.LoopOn(q, s.build).Collect(t.Context())
		require.ErrorIs(t, err, errBoom)
		assert.Equal(t, q.done, got, "results leave after their commit")

		q.failAt = 0
		q.restart()
		got = append(got, collect(t, pipeline.LoopOn(q, s.build))...)
		slices.Sort(got)
		assert.Equal(t, upTo(3000), got)
		assert.Zero(t, time.Since(start), "a queue with nothing to give does not wait for the commit timer")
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

func TestLoopOnFailsRatherThanHangsOnALostResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newLedger(tree(0, 1), 0, 1, 2)
		err := pipeline.LoopOn(q, func(in ints) ints { return pipeline.Filter(in, even, pipeline.Workers(2)) }).Drain(t.Context())
		require.ErrorContains(t, err, "one result for each item, and is off by -1")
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
