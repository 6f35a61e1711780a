package durable_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store"
)

func TestEndingARunGivesJobsBackAtOnceAndAtNoCost(t *testing.T) {
	slow := func(ctx context.Context, tk *task) (*task, error) { return tk, sleep(ctx, time.Second) }
	timeout := func(t *testing.T) context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	for name, run := range map[string]func(*testing.T, *queue){
		"cancel": func(t *testing.T, q *queue) {
			require.ErrorIs(t, pipeline.Map(q.Stream(), slow, pipeline.Workers(4)).Drain(timeout(t)), context.DeadlineExceeded)
		},
		"cancel, reported through Fail": func(t *testing.T, q *queue) {
			require.Error(t, q.Stream().Each(timeout(t), func(ctx context.Context, tk *task) error {
				if err := sleep(ctx, time.Second); err != nil {
					tk.Fail(err)
				}
				return nil
			}))
		},
		"Until": func(t *testing.T, q *queue) {
			require.NoError(t, pipeline.Until(pipeline.Map(q.Stream(), slow, pipeline.Workers(4)), timeout(t).Done()).Drain(t.Context()))
		},
		"Take": func(t *testing.T, q *queue) {
			require.NoError(t, pipeline.Take(pipeline.Map(q.Stream(), slow, pipeline.Workers(4)), 5).Drain(t.Context()))
			assert.EqualValues(t, 45, counts(t, q).Queued)
		},
		"break": func(t *testing.T, q *queue) {
			tasks, err := pipeline.Map(q.Stream(), slow, pipeline.Workers(4)).All(t.Context())
			for range tasks {
				break
			}
			require.NoError(t, err())
		},
	} {
		t.Run(name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, st durable.Store) {
				q := open(t, st, durable.Attempts(2))
				add(t, q, numbered(0, 50, "")...)
				run(t, q)
				left := counts(t, q)
				assert.Equal(t, durable.Counts{Queued: left.Queued}, left)
				assert.Greater(t, left.Queued, int64(30))
				workOff(t, q, func(tk *task) { assert.Equal(t, 1, tk.Attempt) })
			})
		})
	}
}

func TestJobThatFailsItsRunsIsBuriedAndItsNeighboursAreNot(t *testing.T) {
	for _, attempts := range []int{1, 2, 5} {
		for _, panics := range []bool{false, true} {
			inMemory(t, func(t *testing.T, st durable.Store) {
				q := open(t, st, durable.Attempts(attempts))
				add(t, q, numbered(0, 40, "")...)
				var done sync.Map
				run := func() (err error) {
					defer func() {
						if recover() != nil {
							err = errBoom
						}
					}()
					// Nothing but isolation flushes the batches, since the stream never ends.
					ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
					defer cancel()
					return pipeline.Batch(q.Stream(), 4, time.Minute).Each(ctx, func(ctx context.Context, batch []*task) error {
						for _, tk := range batch {
							assert.LessOrEqual(t, tk.Attempt, attempts)
							if tk.Value == 13 && panics {
								panic(errBoom)
							} else if tk.Value == 13 {
								return errBoom
							}
							done.Store(tk.Value, true)
						}
						return sleep(ctx, time.Second)
					}, pipeline.Workers(3))
				}
				failedRuns := 0
				for ; assert.Less(t, failedRuns, 10) && run() != context.DeadlineExceeded; failedRuns++ { //nolint:errorlint // it is not wrapped
				}
				assert.Equal(t, max(attempts, min(attempts, 2)+1), failedRuns)
				require.Equal(t, durable.Counts{Dead: 1}, counts(t, q))
				assert.Equal(t, 13, dead(t, q)[0].Value)
				assert.Contains(t, dead(t, q)[0].Error, "boom")
				for n := range 40 {
					_, ok := done.Load(n)
					assert.Equal(t, n != 13, ok)
				}
			})
		}
	}
}

func TestJobLosesNoRetryToItsNeighboursCrash(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st, durable.Attempts(3))
		add(t, q, job{}, job{})
		require.ErrorIs(t, pipeline.Batch(q.UntilEmpty(), 2, time.Hour).Each(t.Context(), func(context.Context, []*task) error { return errBoom }), errBoom)
		assert.Len(t, workOff(t, q, func(tk *task) { tk.Fail(errBoom) }), 2*3)
	})
}

func TestJobsThatWereInACrashAreClaimedAFewAtATime(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st)
		add(t, q, numbered(0, 1500, "")...)
		stored, err := st.Queue(t.Context(), "test")
		require.NoError(t, err)
		_, err = stored.Claim(t.Context(), store.Claim{Token: 1, Worker: 1, From: 500, Limit: 1500, Bytes: 1 << 20}) // by a dead worker
		require.NoError(t, err)
		most := int64(0)
		workOff(t, q, func(tk *task) {
			if tk.Attempt > 1 && tk.Value%50 == 0 {
				time.Sleep(5 * time.Millisecond) // for the done marks
				most = max(most, counts(t, q).Running)
			}
		})
		assert.InDelta(t, 33, most, 31)
	})
}

// severable is a store whose renewals, claims and settlements hang while it is cut off.
type severable struct {
	durable.Store
	until atomic.Pointer[time.Time]
}

func (s *severable) cutOff(d time.Duration) { s.until.Store(new(time.Now().Add(d))) }

func (s *severable) reach(ctx context.Context) error {
	if until := s.until.Load(); until != nil && time.Until(*until) > 0 {
		return sleep(ctx, time.Until(*until))
	}
	return nil
}

func (s *severable) Queue(ctx context.Context, name string) (store.Queue, error) {
	q, err := s.Store.Queue(ctx, name)
	return severableQueue{q, s}, err
}

type severableQueue struct {
	store.Queue
	link *severable
}

func (q severableQueue) Renew(ctx context.Context, worker int64, ttl time.Duration) error {
	if err := q.link.reach(ctx); err != nil {
		return err
	}
	return q.Queue.Renew(ctx, worker, ttl)
}

func (q severableQueue) Claim(ctx context.Context, c store.Claim) ([]store.Running, error) {
	if err := q.link.reach(ctx); err != nil {
		return nil, err
	}
	return q.Queue.Claim(ctx, c)
}

func (q severableQueue) Settle(ctx context.Context, done []store.Done, returned []store.Return) error {
	if err := q.link.reach(ctx); err != nil {
		return err
	}
	return q.Queue.Settle(ctx, done, returned)
}

func TestLeaseOutlastsASlowJob(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st, durable.TTL(time.Second))
		add(t, q, job{})
		var ran atomic.Int64
		var runs sync.WaitGroup
		for range 2 {
			runs.Go(func() {
				workOff(t, q, func(tk *task) { ran.Add(1); assert.NoError(t, sleep(tk.Context(), time.Minute)) })
				assert.Zero(t, counts(t, q), "UntilEmpty waits for the other worker")
			})
		}
		runs.Wait()
		assert.EqualValues(t, 1, ran.Load())
	})
}

func TestWorkerThatIsCutOffHearsOfItBeforeItsJobPassesOn(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		link := &severable{Store: st}
		q, elsewhere := open(t, link), open(t, st)
		add(t, q, job{})
		var other sync.WaitGroup
		seen := workOff(t, q, func(first *task) {
			link.cutOff(time.Minute)
			other.Go(func() {
				assert.Equal(t, []int{0}, workOff(t, elsewhere, func(second *task) {
					assert.Equal(t, 2, second.Attempt)
					assert.Equal(t, durable.ErrLeaseLost, context.Cause(first.Context()))
				}))
			})
			other.Wait()
			first.Then(job{Value: 1})
		})
		assert.Equal(t, []int{0}, seen, "the late follow-up is not stored")
	})
}

func TestOutageLongerThanTheTTLRepeatsNoJob(t *testing.T) {
	// The workers reconnect one after another.
	for _, c := range []struct{ ttl, apart time.Duration }{{15 * time.Second, time.Second}, {300 * time.Millisecond, 250 * time.Millisecond}} {
		inMemory(t, func(t *testing.T, st durable.Store) {
			add(t, open(t, st), numbered(0, 9, "")...)
			var ran atomic.Int64
			var runs sync.WaitGroup
			for i := range 3 {
				link := &severable{Store: st}
				time.AfterFunc(time.Second, func() { link.cutOff(time.Minute + time.Duration(i)*c.apart) })
				runs.Go(func() {
					workOff(t, open(t, link, durable.TTL(c.ttl)), func(*task) { ran.Add(1); time.Sleep(90 * time.Second) })
				})
			}
			runs.Wait()
			assert.EqualValues(t, 9, ran.Load(), "TTL %v", c.ttl)
		})
	}
}

func TestCancelDoesNotWaitLongForADatabaseThatIsDown(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		link := &severable{Store: st}
		q := open(t, link)
		add(t, q, numbered(0, 100, "")...)
		cancel := background(t, func(ctx context.Context) error {
			return q.Stream().Each(ctx, func(ctx context.Context, _ *task) error { return sleep(ctx, time.Second) }, pipeline.Workers(4))
		})
		time.Sleep(1500 * time.Millisecond)
		link.cutOff(time.Hour)
		time.Sleep(2 * time.Second)
		start := time.Now()
		require.ErrorIs(t, cancel(), context.Canceled)
		assert.Less(t, time.Since(start), 5*time.Second)
		assert.Len(t, workOff(t, open(t, st), nil), 96)
	})
}
