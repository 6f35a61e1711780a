package durable_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store"
)

// slowAdds is a store whose nth Add first calls commit.
type slowAdds struct {
	durable.Store
	commit  func(ctx context.Context, n int64) error
	commits atomic.Int64
}

func (s *slowAdds) Queue(ctx context.Context, name string) (store.Queue, error) {
	q, err := s.Store.Queue(ctx, name)
	return slowAddsQueue{q, s}, err
}

type slowAddsQueue struct {
	store.Queue
	slow *slowAdds
}

func (q slowAddsQueue) Add(ctx context.Context, jobs []store.Job) error {
	if err := q.slow.commit(ctx, q.slow.commits.Add(1)); err != nil {
		return err
	}
	return q.Queue.Add(ctx, jobs)
}

// addEach makes one call of Add a millisecond, each with its own timeout.
func addEach(t *testing.T, q *queue, timeouts ...time.Duration) []error {
	errs := make([]error, len(timeouts))
	var calls sync.WaitGroup
	for i, timeout := range timeouts {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			errs[i] = q.Add(ctx, job{Value: i})
		})
		time.Sleep(time.Millisecond)
	}
	calls.Wait()
	return errs
}

func TestConcurrentAddsShareACommitButNotTheirDeadlines(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		slow := &slowAdds{Store: st, commit: func(ctx context.Context, _ int64) error { return sleep(ctx, 20*time.Millisecond) }}
		q, late := open(t, slow), context.DeadlineExceeded
		errs := addEach(t, q, time.Hour, 5*time.Millisecond, time.Hour, 25*time.Millisecond, time.Hour)
		for i, want := range []error{nil, late, nil, late, nil} {
			assert.ErrorIs(t, errs[i], want)
		}
		assert.EqualValues(t, 2, slow.commits.Load())
		assert.Equal(t, []int{0, 2, 3, 4}, workOff(t, q, nil), "a call that gives up before the commit begins is left out")
	})
}

func TestAllWhoShareACommitGetItsError(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, &slowAdds{Store: st, commit: func(context.Context, int64) error { time.Sleep(20 * time.Millisecond); return errBoom }})
		for _, err := range addEach(t, q, time.Hour, time.Hour, time.Hour) {
			assert.ErrorIs(t, err, errBoom)
		}
	})
}

func TestCommitThatHangsHoldsUpNoOtherAndEndsWithItsCallers(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, &slowAdds{Store: st, commit: func(ctx context.Context, n int64) error {
			if n <= 2 {
				<-ctx.Done()
			}
			return ctx.Err()
		}})
		time.AfterFunc(time.Second, func() { assert.Equal(t, []error{nil}, addEach(t, q, time.Second)) })
		addEach(t, q, time.Hour, time.Hour, time.Hour)
		assert.Equal(t, durable.Counts{Queued: 1}, counts(t, q))
	})
}
