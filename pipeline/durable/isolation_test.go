package durable_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store"
	"github.com/braid/braid/pipeline/durable/store/storetest"
)

// addCrashed adds a job that has been in that many crashes.
func addCrashed(t *testing.T, st durable.Store, crashes int) store.Queue {
	add(t, open(t, st), job{})
	stored, err := st.Queue(t.Context(), "test")
	require.NoError(t, err)
	jobs, err := stored.Claim(t.Context(), store.Claim{Token: 1, Worker: 1, Limit: 1, Bytes: 1})
	require.NoError(t, err)
	require.NoError(t, stored.Settle(t.Context(), nil, []store.Return{{Ref: jobs[0].Ref, Tries: store.Tries{Crashes: crashes}}}))
	return stored
}

// A spy is a store of one queue, which remembers the last call of MarkAlone.
type spy struct {
	storeQueue
	alone atomic.Bool
}

type storeQueue = store.Queue

func (s *spy) Queue(context.Context, string) (store.Queue, error) { return s, nil }

func (s *spy) MarkAlone(ctx context.Context, job store.Ref, alone bool) error {
	s.alone.Store(alone)
	return s.storeQueue.MarkAlone(ctx, job, alone)
}

func TestJobThatFailsARunDoesNotBuryOneOfAnotherQueueInIt(t *testing.T) {
	for _, attempts := range []int{1, 3} {
		inMemory(t, func(t *testing.T, st durable.Store) {
			opts := []durable.Option{durable.Attempts(attempts), durable.Backoff(0, 0)}
			poison, innocent := open(t, st, opts...), open(t, new(storetest.Memory), opts...)
			add(t, poison, job{Value: 13})
			add(t, innocent, job{})
			for failedRuns := 0; pipeline.Merge(poison.UntilEmpty(), innocent.UntilEmpty()).Each(t.Context(), func(ctx context.Context, tk *task) error {
				if tk.Value == 13 {
					time.Sleep(time.Second)
					return errBoom
				}
				return sleep(ctx, 5*time.Second)
			}, pipeline.Workers(2)) != nil; failedRuns++ {
				require.Less(t, failedRuns, 10)
			}
			assert.Equal(t, durable.Counts{Dead: 1}, counts(t, poison))
			assert.Zero(t, counts(t, innocent))
		})
	}
}

func TestJobIsMarkedAloneOnlyWhileNoOtherQueueRunsAny(t *testing.T) {
	for _, c := range []struct {
		name     string
		crashes  int           // of the default 10 attempts
		otherJob time.Duration // how long each job of the other queue takes
		alone    time.Duration // for how long the suspect is marked
	}{
		{"before its last attempt", 8, time.Second, 0},
		{"on its last attempt", 9, time.Second, 0},
		{"after one crash more", 10, time.Second, 15 * time.Second},
		{"after two", 11, time.Second, 30 * time.Second},
		{"beside a job that outlasts the pause", 10, 20 * time.Second, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			inMemory(t, func(t *testing.T, st durable.Store) {
				stored := &spy{storeQueue: addCrashed(t, st, c.crashes)}
				other := open(t, new(storetest.Memory))
				add(t, other, numbered(0, 3, "")...)
				otherDone := make(chan struct{})
				go func() {
					defer close(otherDone)
					start := time.Now()
					workOff(t, other, func(*task) {
						assert.False(t, stored.alone.Load())
						time.Sleep(c.otherJob)
						assert.False(t, stored.alone.Load())
					})
					assert.LessOrEqual(t, time.Since(start), 3*c.otherJob+c.alone+time.Second)
				}()
				time.Sleep(100 * time.Millisecond)
				workOff(t, open(t, stored), func(*task) {
					start := time.Now()
					for stored.alone.Load() {
						time.Sleep(100 * time.Millisecond)
					}
					assert.InDelta(t, c.alone, time.Since(start), float64(time.Second))
					<-otherDone // which a pause without a limit would make a deadlock
				})
			})
		})
	}
}

func TestWorkerThatStartsLaterEndsTheMark(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		stored := &spy{storeQueue: addCrashed(t, st, 9)}
		other := open(t, new(storetest.Memory))
		add(t, other, job{})
		workOff(t, open(t, stored), func(*task) {
			time.Sleep(time.Minute)
			assert.True(t, stored.alone.Load())
			assert.Len(t, workOff(t, other, func(*task) { assert.False(t, stored.alone.Load()) }), 1)
		})
	})
}
