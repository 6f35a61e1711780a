package durable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/braid/braid/pipeline/durable/store"
)

// ErrLeaseLost says that a job is no longer its task's to finish, because the
// worker was frozen or cut off for longer than the [TTL].
var ErrLeaseLost = errors.New("durable: the job's lease was lost")

var errNoCause = errors.New("the task's Fail was called with a nil error")

// A Task is one attempt at a job. Its methods are safe for concurrent use.
//
// Then and Fail panic once the job is done. [pipeline.Stream.Collect] and
// [pipeline.Stream.ToChan] finish a task as they take it, so call both earlier.
type Task[T any] struct {
	Value T
	ID    string
	Key   string
	// Attempt counts from 1. It grows with each failure and each crash, up to [Attempts].
	Attempt int

	attempt attempt
}

// An attempt is the part of a task that does not depend on its type.
type attempt struct {
	store.Ref
	store.Tries
	batch *batch // nil in a Task that a user's test has made
	keyed bool

	mu           sync.Mutex
	followUps    []store.Job
	followUpSize int
	failure      error
	excused      bool // the failure came after the run or the lease had ended
	tx           txState
	done         bool
}

// txState is what DoneTx has done with a task.
type txState uint8

const (
	txNone        txState = iota
	txCalled              // only the commit of that transaction marks the job done
	txThenTooLate         // Then was called after it
	txRefused             // through no fault of the job: a lease was lost, or another task in the call had failed
)

// Then names follow-ups, which are added to the queue in the transaction that
// marks this job done. One of them may have this job's ID. A follow-up that
// [Queue.Add] would refuse fails the task.
func (t *Task[T]) Then(jobs ...Job[T]) {
	encoded, err := encode(jobs)
	if err == nil {
		err = t.attempt.addFollowUps(encoded)
	}
	if err != nil {
		t.Fail(fmt.Errorf("follow-ups: %w", err))
	}
}

func (a *attempt) addFollowUps(jobs []store.Job) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	mustHold(!a.done, "Then was called after the job was done")
	size := a.followUpSize + store.Size(jobs)
	if size > maxAddSize {
		return errTooMany
	}
	if a.followUps, a.followUpSize = append(a.followUps, jobs...), size; a.tx == txCalled && len(jobs) > 0 {
		a.tx = txThenTooLate
	}
	return nil
}

// Fail makes the job be tried again after a [Backoff], or buries it with err as
// its cause if this was its last attempt. It voids [Task.Then]. Both take effect
// when the task is finished, so later stages still get it, unless the caller also
// returns [pipeline.ErrSkip]. The first call counts.
//
// A failure after the run was cancelled or the lease was lost costs no attempt.
func (t *Task[T]) Fail(err error) {
	if err == nil {
		err = errNoCause
	}
	a := &t.attempt
	excused := a.batch != nil && (a.batch.worker.run.Err() != nil || a.batch.lease.Err() != nil)
	a.mu.Lock()
	defer a.mu.Unlock()
	mustHold(!a.done, "Fail was called after the job was done")
	if a.failure == nil {
		a.failure, a.excused = err, excused
	}
}

// Context returns a context that ends, with the cause [ErrLeaseLost], before the
// job can pass to another worker. Use it for work that must not overlap with a
// second attempt, or exceed [PerKey]. It says nothing of the pipeline's run.
func (t *Task[T]) Context() context.Context {
	if t.attempt.batch == nil {
		return context.Background()
	}
	return t.attempt.batch.lease.Context()
}

// DoneWith is for stores, which build their DoneTx on it. It calls finish for the
// tasks of each worker. finish does what [store.Queue.Settle] would, in the user's
// transaction, and returns how many of the jobs were still running.
func DoneWith[T any](tasks []*Task[T], finish func(in store.Queue, worker int64, done []store.Done) (int, error)) error {
	if slices.ContainsFunc(tasks, func(t *Task[T]) bool { return t.attempt.batch == nil }) {
		return errors.New("durable: DoneTx: a task did not come from a queue")
	}
	byWorker, seen := map[*worker][]store.Done{}, make(map[*Task[T]]bool, len(tasks))
	var failure error
	for _, t := range tasks {
		if seen[t] {
			continue
		}
		seen[t] = true
		if done, err := t.attempt.enterTx(); err != nil {
			failure = err
		} else {
			byWorker[t.attempt.batch.worker] = append(byWorker[t.attempt.batch.worker], done)
		}
	}
	if failure != nil {
		for _, t := range tasks {
			t.attempt.refuseTxUnlessFailed()
		}
		return fmt.Errorf("durable: DoneTx: a task has failed: %w", failure)
	}
	for w, done := range byWorker {
		deleted, err := finish(w.queue, w.id, done)
		if err != nil {
			return fmt.Errorf("durable: DoneTx: %w", err)
		}
		if deleted < len(done) {
			// If no lease has ended, the fault is the caller's, and free retries would never end.
			if slices.ContainsFunc(tasks, func(t *Task[T]) bool { return t.attempt.batch.lease.Err() != nil }) {
				for _, t := range tasks {
					t.attempt.refuseTx()
				}
			}
			return ErrLeaseLost
		}
	}
	return nil
}

// enterTx leaves the job's done mark to a user's transaction, and returns what that must
// store. If the attempt has failed, it returns the failure instead.
func (a *attempt) enterTx() (store.Done, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failure != nil {
		return store.Done{}, a.failure
	}
	a.tx = txCalled
	return store.Done{Ref: a.Ref, Then: a.followUps}, nil
}

// refuseTx makes the job go back to the queue at no cost.
func (a *attempt) refuseTx() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tx = txRefused
}

func (a *attempt) refuseTxUnlessFailed() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failure == nil {
		a.tx = txRefused
	}
}
