package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store"
)

var errOtherStore = errors.New("the queue is not in a SQLite store")

// AddTx is [durable.Queue.Add] within tx, a transaction on the queue's database.
// The jobs exist if and when tx commits. After an error, roll tx back.
func AddTx[T any](ctx context.Context, tx *sql.Tx, q *durable.Queue[T], jobs ...durable.Job[T]) error {
	return durable.AddWith(q, jobs, func(in store.Queue, jobs []store.Job) error {
		return changeTx(session{ctx, tx}, in, func(q *queue, c session) error { return q.insert(c, jobs) })
	})
}

// DoneTx marks tasks as done and stores their follow-ups within tx, a
// transaction on their queue's database. What else tx does then happens exactly
// once for each job. Call it after [durable.Task.Then], and end tx before the
// task is finished. If tx does not commit, the jobs have failed.
//
// DoneTx returns [durable.ErrLeaseLost] if a job has passed to another worker, and
// another error if a task has failed. Neither costs the other tasks an attempt.
// After any error, roll tx back.
func DoneTx[T any](ctx context.Context, tx *sql.Tx, tasks ...*durable.Task[T]) error {
	return durable.DoneWith(tasks, func(in store.Queue, _ int64, done []store.Done) (deleted int, err error) {
		err = changeTx(session{ctx, tx}, in, func(q *queue, c session) (err error) {
			deleted, err = q.finish(c, done)
			return err
		})
		return deleted, err
	})
}

// changeTx is change within a user's transaction. A worker that is woken before
// the commit waits for the write lock in its claim.
func changeTx(c session, in store.Queue, statements func(*queue, session) error) error {
	q, ok := in.(*queue)
	if !ok {
		return errOtherStore
	}
	if err := q.countChange(c); err != nil {
		return err
	}
	defer q.wakeWatchers()
	return statements(q, c)
}
