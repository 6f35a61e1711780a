package durable_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
)

func TestJobsRunOnceAndInOrder(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, start := open(t, st), time.Now()
		assert.Empty(t, workOff(t, q, nil))
		add(t, q, numbered(0, 3000, "")...)
		assert.Equal(t, upTo(3000), workOff(t, q, nil))
		assert.Zero(t, counts(t, q))
		assert.Less(t, time.Since(start), 50*time.Millisecond)
	})
}

func TestDelayedJobStartsWhenItIsDue(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, start := open(t, st), time.Now()
		add(t, q, job{Value: 2500, At: start.Add(2500 * time.Millisecond)}, job{Value: 70, At: start.Add(70 * time.Millisecond)}, job{At: start.Add(-time.Hour)})
		assert.Equal(t, durable.Counts{Queued: 3}, counts(t, q))
		seen := workOff(t, q, func(tk *task) { assert.Equal(t, time.Duration(tk.Value)*time.Millisecond, time.Since(start)) })
		assert.Len(t, seen, 3)
	})
}

func TestIdleStreamWakesAtOnce(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, ran := open(t, st), make(chan time.Time, 1)
		background(t, func(ctx context.Context) error {
			return q.Stream().Each(ctx, func(context.Context, *task) error { ran <- time.Now(); return nil })
		})
		for _, j := range []job{{}, {Key: "a"}, {}} {
			time.Sleep(time.Minute + 300*time.Millisecond)
			added := time.Now()
			add(t, q, j)
			assert.Equal(t, added, <-ran)
		}
	})
}

func TestFailedJobBacksOffAndIsBuriedWithItsCause(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st, durable.Attempts(5), durable.Backoff(time.Second, 6*time.Second))
		add(t, q, job{Value: 7, ID: "id", Key: "key"})
		var starts []time.Time
		workOff(t, q, func(tk *task) {
			starts = append(starts, time.Now())
			assert.Equal(t, []any{len(starts), "id", "key"}, []any{tk.Attempt, tk.ID, tk.Key})
			tk.Then(job{Value: 8})
			tk.Fail(fmt.Errorf("try %d", tk.Attempt))
			tk.Fail(errBoom)
		})
		require.Len(t, starts, 5)
		for i, bounds := range [][2]float64{{1, 1.25}, {2, 2.5}, {4, 5}, {6, 6}} {
			assert.InDelta(t, (bounds[0]+bounds[1])/2, starts[i+1].Sub(starts[i]).Seconds(), (bounds[1]-bounds[0])/2+0.02)
		}
		require.Equal(t, durable.Counts{Dead: 1}, counts(t, q))
		got := dead(t, q)[0]
		assert.Equal(t, []any{7, "id", "key", "try 5"}, []any{got.Value, got.ID, got.Key, got.Error})
	})
}

func TestRetryWithoutBackoffGoesToTheEndOfTheLine(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store, durable.Attempts(2), durable.Backoff(0, 0), durable.PerKey(1))
		add(t, q, numbered(0, 3, "key")...)
		assert.Equal(t, []int{0, 1, 2, 0}, workOff(t, q, func(tk *task) {
			if tk.Value == 0 {
				tk.Fail(errBoom)
			}
		}))
	})
}

func TestBackoffDoesNotOverflow(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, start := open(t, st, durable.Attempts(100), durable.Backoff(time.Second, time.Second)), time.Now()
		add(t, q, job{})
		workOff(t, q, func(tk *task) { tk.Fail(nil) })
		assert.InDelta(t, 99, time.Since(start).Seconds(), 1)
	})
}

func TestFollowUpMayReuseItsParentsID(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st)
		add(t, q, job{ID: "tick"}, job{Value: -1, ID: "tick"})
		assert.Equal(t, upTo(4), workOff(t, q, func(tk *task) {
			add(t, q, job{Value: -1, ID: "tick"})
			if tk.Value < 3 {
				tk.Then(job{Value: tk.Value + 1, ID: "tick", At: time.Now().Add(time.Minute)})
			}
		}))
	})
}

func TestDroppedAndMultipliedTasksAreDone(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st)
		add(t, q, numbered(0, 30, "")...)
		copies := pipeline.FlatMap(q.UntilEmpty(), func(_ context.Context, tk *task, emit func(int) error) error {
			for range tk.Value % 3 {
				if err := emit(tk.Value); err != nil {
					return err
				}
			}
			return nil
		}, pipeline.Workers(3))
		got, err := copies.Collect(t.Context())
		require.NoError(t, err)
		assert.Len(t, got, 30)
		assert.Zero(t, counts(t, q))
	})
}

func TestBatchesFlushWhenUntilEmptyRunsDry(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, start := open(t, st), time.Now()
		add(t, q, numbered(0, 25, "")...)
		var sizes []int
		require.NoError(t, pipeline.Batch(q.UntilEmpty(), 10, time.Hour).Each(t.Context(), func(_ context.Context, batch []*task) error {
			if sizes = append(sizes, len(batch)); len(batch) == 5 {
				batch[0].Then(job{})
			}
			return nil
		}))
		assert.Equal(t, []int{10, 10, 5, 1}, sizes)
		assert.Less(t, time.Since(start), time.Second)
	})
}

func TestBatchesKeepTheirWaitUnderStream(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, start := open(t, st), time.Now()
		add(t, q, numbered(0, 5, "")...)
		require.NoError(t, pipeline.Take(pipeline.Batch(q.Stream(), 10, time.Minute), 1).Drain(t.Context()))
		assert.Equal(t, time.Minute, time.Since(start))
		assert.Zero(t, counts(t, q))
	})
}

func TestReduceIsRefusedAfterAQueue(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		assert.Panics(t, func() {
			pipeline.Reduce(open(t, st).UntilEmpty(), 0, func(_ context.Context, n int, _ *task) (int, error) { return n + 1, nil })
		})
	})
}

func TestValueThatCannotBeDecodedIsBuried(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		other, err := durable.Open[any](t.Context(), st, "test")
		require.NoError(t, err)
		require.NoError(t, other.Add(t.Context(), durable.Job[any]{Value: 1}, durable.Job[any]{Value: "two"}, durable.Job[any]{Value: 3}))
		q := open(t, st)
		assert.Equal(t, []int{1, 3}, workOff(t, q, nil))
		got := dead(t, q)
		require.Len(t, got, 1)
		assert.Contains(t, got[0].Error, "cannot decode the value: json: cannot unmarshal string")
		assert.Equal(t, `"two"`, string(got[0].JSON))
	})
}

func TestAddRefusesAllJobsForOneThatIsBad(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, err := durable.Open[any](t.Context(), st, "test")
		require.NoError(t, err)
		long := strings.Repeat("x", durable.MaxValueSize)
		for problem, bad := range map[string]durable.Job[any]{
			"the value is too large: it has 1048578 bytes, and the limit is 1048576": {Value: long},
			"the ID is too large":     {ID: long[:durable.MaxNameSize+1]},
			"the key is too large":    {Key: long[:durable.MaxNameSize+1]},
			"json: unsupported value": {Value: math.NaN()},
		} {
			require.ErrorContains(t, q.Add(t.Context(), durable.Job[any]{}, bad), `queue "test": add: job 2 of 2: `+problem)
		}
		assert.Zero(t, counts(t, open(t, st)))
		require.NoError(t, q.Add(t.Context(), durable.Job[any]{Value: long[2:], ID: long[:durable.MaxNameSize]}))
		_, err = durable.Open[int](t.Context(), st, long)
		require.ErrorIs(t, err, durable.ErrTooLarge)
	})
}

func TestBadFollowUpFailsItsTask(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st, durable.Attempts(1))
		add(t, q, job{})
		workOff(t, q, func(tk *task) { tk.Then(job{Value: 1}, job{ID: strings.Repeat("x", 2000)}) })
		assert.Contains(t, dead(t, q)[0].Error, "follow-ups: job 2 of 2: the ID is too large")
	})
}

func TestMisusePanics(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st)
		add(t, q, job{})
		finished, err := q.UntilEmpty().Collect(t.Context())
		require.NoError(t, err)
		for want, misuse := range map[string]func(){
			"Attempts: n must be at least 1":              func() { durable.Attempts(0) },
			"Backoff: first must be between zero and max": func() { durable.Backoff(2, 1) },
			"PerKey: n must be at least 1":                func() { durable.PerKey(0) },
			"TTL: d must be at least a millisecond":       func() { durable.TTL(30) },
			"Fail was called after the job was done":      func() { finished[0].Fail(errBoom) },
			"Then was called after the job was done":      func() { finished[0].Then(job{}) },
		} {
			assert.PanicsWithValue(t, "durable: "+want, misuse)
		}
	})
}

func TestDeadJobsCanBeRequeuedAndDeletedWhileListed(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store, durable.Attempts(1))
		add(t, q, numbered(0, 70, "")...)
		workOff(t, q, func(tk *task) { tk.Fail(errors.New("nul \x00, bad \xff" + strings.Repeat("é", 5000))) })
		var want []int
		for j, err := range q.Dead(t.Context()) {
			require.NoError(t, err)
			require.True(t, strings.HasPrefix(j.Error, "nul ?, bad ?éé") && len(j.Error) <= 4<<10)
			switch j.Value % 3 {
			case 0:
				require.NoError(t, errors.Join(q.Requeue(t.Context(), j), q.Requeue(t.Context(), j)))
			case 1:
				add(t, q, job{Value: j.Value})
			default:
				require.NoError(t, q.Delete(t.Context(), j))
				continue
			}
			want = append(want, j.Value)
		}
		assert.Equal(t, durable.Counts{Queued: 47, Dead: 23}, counts(t, q))
		assert.Equal(t, want, workOff(t, q, nil))
	})
}

func TestRequeueLeavesAJobDeadWhileItsIDIsTaken(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store, durable.Attempts(1))
		for n, id := range []string{"twice", "", "twice", "taken", ""} {
			add(t, q, job{Value: n, ID: id})
			workOff(t, q, func(tk *task) { tk.Fail(errBoom) })
		}
		add(t, q, job{Value: 9, ID: "taken"})
		for _, want := range [][]int{{9, 0, 1, 4}, {2, 3}} {
			require.NoError(t, q.Requeue(t.Context(), dead(t, q)...))
			assert.Equal(t, want, workOff(t, q, nil))
		}
		assert.Zero(t, counts(t, q))
	})
}

func TestDeadEndsThoughJobsKeepDying(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st, durable.Attempts(1))
		add(t, q, numbered(0, 100, "")...)
		background(t, func(ctx context.Context) error {
			return q.Stream().Each(ctx, func(_ context.Context, tk *task) error { tk.Fail(errBoom); return nil })
		})
		time.Sleep(time.Second)
		listed := 0
		for j, err := range q.Dead(t.Context()) {
			require.NoError(t, err)
			require.NoError(t, q.Requeue(t.Context(), j))
			time.Sleep(time.Second)
			synctest.Wait()
			listed++
			require.LessOrEqual(t, listed, 100)
		}
		assert.Equal(t, 100, listed)
	})
}

func TestClosingTheStoreFailsItsRuns(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store)
		add(t, q, job{})
		err := q.Stream().Each(t.Context(), func(context.Context, *task) error { return d.store.Close() })
		require.ErrorContains(t, err, "the store is closed")
		require.ErrorContains(t, q.Add(t.Context(), job{}), "the store is closed")
	})
}
