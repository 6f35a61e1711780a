package durable

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable/store"
)

// No notification says that another process has finished the last job. So UntilEmpty
// polls for that, at intervals that double from the first of these to the second.
const (
	firstWaitStep = 2 * time.Millisecond
	maxWaitStep   = 100 * time.Millisecond
)

// maxSettleSize is how many bytes of follow-ups end a transaction.
const maxSettleSize = 16 << 20

var errThenAfterDoneTx = errors.New("a task's Then was called after DoneTx, too late for its transaction")

// A consumer is a worker as a [pipeline.Consumer].
type consumer[T any] struct {
	*worker

	// These belong to Settle, and then to Close.
	crashed    []store.Return // jobs that were running when a stage failed, for Close to charge
	crashCause error
	misuse     error // errThenAfterDoneTx, which Close returns even if Take is not called again
	unfinished int   // tasks that were running when the run was aborted
}

func (c *consumer[T]) Take(ctx context.Context) (*Task[T], bool, error) {
	for {
		job, ok, err := c.next(ctx)
		if !ok {
			return nil, false, c.recordFailure(err)
		}
		t := &Task[T]{ID: job.ID, Key: job.Key, Attempt: c.attemptNumber(job.Tries),
			attempt: attempt{Ref: job.Ref, Tries: job.Tries, batch: job.batch, keyed: job.Key != ""}}
		if err = unmarshal(job.Value, &t.Value); err == nil {
			return t, true, nil
		}
		if err := c.giveBack(ctx, buried(uncharged(job.Running), fmt.Errorf("cannot decode the value: %w", err))); err != nil {
			return nil, false, c.recordFailure(err)
		}
	}
}

func (c *consumer[T]) Wait(ctx context.Context, flush func()) (bool, error) {
	if c.untilEmpty || c.isolating || c.paused {
		flush()
	}
	timeout := pollInterval
	if c.paused {
		timeout = isolationPoll
	} else if l := c.lease.Load(); l != nil && l.Err() == nil && !c.isolating {
		timeout = c.claimer.untilNextLook()
	}
	if c.untilEmpty && c.held.Load() == 0 {
		if empty, err := c.queue.IsEmpty(ctx); empty || err != nil {
			return false, c.recordFailure(err)
		}
		c.waitStep = min(max(2*c.waitStep, firstWaitStep), maxWaitStep)
		timeout = min(timeout, c.waitStep)
	}
	select {
	case <-c.wake:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return true, ctx.Err()
}

func (c *consumer[T]) Settle(ctx context.Context, outcomes []pipeline.Outcome[*Task[T]]) error {
	s := settlement{done: make([]store.Done, 0, len(outcomes))}
	for _, outcome := range outcomes {
		c.judge(&s, &outcome.Item.attempt, outcome.Err)
		if s.size >= maxSettleSize {
			if err := c.settle(ctx, s); err != nil {
				return err
			}
			s = settlement{}
		}
	}
	return c.settle(ctx, s)
}

// judge adds to s what becomes of an attempt's job. unfinished is the error of its outcome.
func (c *consumer[T]) judge(s *settlement, a *attempt, unfinished error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A stage may see its context end, and call Fail, a moment before the run's ends.
	excused := a.excused || a.failure != nil && (errors.Is(a.failure, c.run.Err()) || unfinished != nil && errors.Is(a.failure, context.Canceled))
	if unfinished != nil || excused {
		c.unfinished++
	}
	switch r := (store.Return{Ref: a.Ref, Tries: a.Tries}); {
	case a.tx == txRefused:
		s.returned = append(s.returned, r)
	case a.failure != nil && !excused:
		s.returned = append(s.returned, c.failed(r, a.failure))
	case failedTheRun(unfinished) && c.failure.Load() == nil:
		c.crashed, c.crashCause = append(c.crashed, r), unfinished
	case unfinished != nil || excused:
		s.returned = append(s.returned, r)
	case a.tx != txNone: // the store ignores this if the commit has deleted the job
		s.returned = append(s.returned, c.failed(r, errNotCommitted))
		if a.tx == txThenTooLate {
			c.misuse = c.recordFailure(errThenAfterDoneTx)
		}
	default:
		s.done, a.done = append(s.done, store.Done{Ref: a.Ref, Then: a.followUps}), true
		s.size += a.followUpSize
	}
	s.unblocks = s.unblocks || a.keyed || len(a.followUps) > 0
}

// failedTheRun tells a stage's error or panic from a run that was cancelled or
// stopped reading.
func failedTheRun(err error) bool {
	if err == nil {
		return false
	}
	_, failed := errors.AsType[*pipeline.StageError](err)
	_, panicked := errors.AsType[*pipeline.PanicError](err)
	return failed || panicked
}

func (c *consumer[T]) Close(ctx context.Context) error {
	defer c.endIsolation()
	c.stop()
	returned := c.batch.Load().close(true)
	if c.suspect != nil {
		returned = append(returned, uncharged(c.suspect.Running))
	}
	met := crash{cause: c.crashCause, aloneInWorker: c.unfinished == 1}
	met.aloneInCrash = met.aloneInWorker && (!c.sharesRun.Load() || c.isolation != nil && c.isolation.alone.Load())
	for _, r := range c.crashed {
		returned = append(returned, c.config.crashed(r, met))
	}
	if len(returned) > 0 {
		if err := c.queue.Settle(ctx, nil, returned); err != nil {
			return fmt.Errorf("give back %d jobs: %w", len(returned), err)
		}
	}
	return c.misuse
}
