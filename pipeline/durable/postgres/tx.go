package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store"
)

var errOtherStore = errors.New("the queue is not in a PostgreSQL store")

// AddTx is [durable.Queue.Add] within tx, a transaction on the queue's database.
// The jobs exist if and when tx commits. Until it ends, others who add one of
// their IDs wait.
func AddTx[T any](ctx context.Context, tx pgx.Tx, q *durable.Queue[T], jobs ...durable.Job[T]) error {
	return durable.AddWith(q, jobs, func(in store.Queue, jobs []store.Job) error {
		q, ok := in.(*queue)
		if !ok {
			return errOtherStore
		}
		_, err := tx.Exec(ctx, addSQL, append([]any{q.id}, jobColumns(jobs)...)...)
		return err
	})
}

// DoneTx marks tasks as done and stores their follow-ups within tx, a
// transaction on their queue's database. What else tx does then happens exactly
// once for each job. Call it after [durable.Task.Then], and end tx before the
// task is finished. If tx does not commit, the jobs have failed.
//
// DoneTx returns [durable.ErrLeaseLost] if a job has passed to another worker, and
// another error if a task has failed. Neither costs the other tasks an attempt.
// After any error, roll tx back. If the process freezes with tx open, another
// worker ends that session once the TTL has passed.
func DoneTx[T any](ctx context.Context, tx pgx.Tx, tasks ...*durable.Task[T]) error {
	return durable.DoneWith(tasks, func(in store.Queue, worker int64, done []store.Done) (deleted int, err error) {
		q, ok := in.(*queue)
		if !ok {
			return 0, errOtherStore
		}
		var b pgx.Batch
		b.Queue(`SELECT pg_advisory_xact_lock_shared($1)`, worker) // see orphans in functions.sql
		b.Queue(finishSQL, append([]any{q.id}, doneColumns(done)...)...).QueryRow(into(&deleted))
		err = tx.SendBatch(ctx, &b).Close()
		return deleted, err
	})
}
