package postgres

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/internal/pgdb"
	"github.com/braid/braid/pipeline/durable/store"
)

// A queue is a [store.Queue]. Its methods call those of functions.sql.
type queue struct {
	*Store
	id int32
}

const (
	addSQL    = `SELECT braid_durable.add($1, $2, $3, $4, $5)`
	finishSQL = `SELECT braid_durable.finish($1, $2, $3, $4, $5, $6, $7, $8)`
)

// Add is not repeated after an outage, which could add jobs twice.
func (q *queue) Add(ctx context.Context, jobs []store.Job) error {
	if q.open.Err() != nil {
		return store.ErrClosed
	}
	args := append([]any{q.id}, jobColumns(jobs)...)
	return pgdb.RetryConflicts(func() error {
		_, err := q.pool.Exec(ctx, addSQL, args...)
		return err
	})
}

func (q *queue) Promote(ctx context.Context, limit int) (moved int, next time.Duration, err error) {
	var seconds *float64
	err = q.work(ctx, ordinary, func(b *pgx.Batch) {
		atomically(b, func() {
			b.Queue(`SELECT * FROM braid_durable.promote($1, $2)`, q.id, limit).QueryRow(into(&moved, &seconds))
		})
	})
	if err != nil || seconds == nil || *seconds >= store.Never.Seconds()-1 {
		return moved, store.Never, err
	}
	return moved, max(0, time.Duration(*seconds*float64(time.Second))), nil
}

func (q *queue) Keys(ctx context.Context, after string, limit int, from int64) ([]string, error) {
	var found [][]byte
	err := q.work(ctx, ordinary, func(b *pgx.Batch) {
		b.Queue(`SELECT braid_durable.keys($1, $2, $3, $4)`, q.id, []byte(after), limit, from).QueryRow(into(&found))
	})
	return column(found, func(key []byte) string { return string(key) }), err
}

func (q *queue) LastKey(ctx context.Context) (string, error) {
	var key []byte
	err := q.work(ctx, ordinary, func(b *pgx.Batch) {
		b.Queue(`SELECT braid_durable.last_key($1)`, q.id).QueryRow(into(&key))
	})
	return string(key), err
}

func (q *queue) Claim(ctx context.Context, c store.Claim) (jobs []store.Running, err error) {
	err = q.work(ctx, ordinary, func(b *pgx.Batch) {
		atomically(b, func() {
			b.Queue(`SELECT braid_durable.claim($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
				q.id, c.Token, c.Worker, c.Limit, c.Bytes, c.From, column(c.Keys, bytesOrNull), c.Each, c.PerKey)
		})
		b.Queue(`SELECT * FROM braid_durable.claimed($1, $2)`, q.id, c.Token).Query(func(rows pgx.Rows) (err error) {
			jobs, err = list(rows, store.Running{Ref: store.Ref{Token: c.Token}, Worker: c.Worker}, func(r *store.Running) []any {
				return []any{&r.Seq, &r.Failures, &r.Crashes, (*bytesAsString)(&r.ID), (*bytesAsString)(&r.Key), &r.Value}
			})
			return err
		})
	})
	return jobs, err
}

func (q *queue) Settle(ctx context.Context, done []store.Done, returned []store.Return) error {
	call := ordinary
	for _, d := range done {
		call.Timeout += time.Duration(store.Size(d.Then)) * time.Microsecond // a second for a megabyte
	}
	return q.work(ctx, call, func(b *pgx.Batch) {
		atomically(b, func() {
			if len(done) > 0 {
				b.Queue(finishSQL, append([]any{q.id}, doneColumns(done)...)...)
			}
			if len(returned) > 0 {
				b.Queue(`SELECT braid_durable.give_back($1, $2, $3, $4, $5, $6, $7)`, append([]any{q.id}, returnColumns(returned)...)...)
			}
		})
	})
}

func (q *queue) Renew(ctx context.Context, worker int64, ttl time.Duration) error {
	return q.work(ctx, pgdb.Call{Timeout: min(max(ttl/4, time.Second), silenceLimit), Urgent: true}, func(b *pgx.Batch) {
		atomically(b, func() { b.Queue(`SELECT braid_durable.renew($1, $2)`, worker, ttl.Microseconds()) })
	})
}

func (q *queue) MarkAlone(ctx context.Context, job store.Ref, alone bool) error {
	return q.work(ctx, ordinary, func(b *pgx.Batch) {
		atomically(b, func() { b.Queue(`SELECT braid_durable.mark_alone($1, $2, $3, $4)`, q.id, job.Token, job.Seq, alone) })
	})
}

func (q *queue) Orphans(ctx context.Context) (orphans []store.Running, err error) {
	err = q.work(ctx, ordinary, func(b *pgx.Batch) {
		b.Queue(`SELECT * FROM braid_durable.orphans($1)`, q.id).Query(func(rows pgx.Rows) (err error) {
			orphans, err = list(rows, store.Running{}, func(r *store.Running) []any {
				return []any{&r.Token, &r.Seq, &r.Failures, &r.Crashes, &r.Worker, &r.Alone}
			})
			return err
		})
	})
	return orphans, err
}

func (q *queue) Watch(wake func(from int64)) (stop func()) {
	q.calls.RLock()
	defer q.calls.RUnlock()
	if q.open.Err() != nil {
		return func() {}
	}
	return q.client.Listen("braid_durable_"+strconv.Itoa(int(q.id)), pgdb.Listener{
		Timeout: silenceLimit,
		Notify: func(payload string) {
			from, _ := strconv.ParseInt(payload, 10, 64) // zero is always safe
			wake(from)
		},
		CatchUp: func() { wake(0) },
	})
}

func (q *queue) IsEmpty(ctx context.Context) (empty bool, err error) {
	err = q.work(ctx, ordinary, func(b *pgx.Batch) {
		b.Queue(`SELECT braid_durable.is_empty($1)`, q.id).QueryRow(into(&empty))
	})
	return empty, err
}

func (q *queue) Counts(ctx context.Context) (n store.Counts, err error) {
	err = q.ask(ctx, func() error {
		return q.pool.QueryRow(ctx, `SELECT * FROM braid_durable.counts($1)`, q.id).Scan(&n.Queued, &n.Running, &n.Dead)
	})
	return n, err
}

func (q *queue) Dead(ctx context.Context, after int64, limit int) (jobs []store.Dead, last int64, err error) {
	err = q.ask(ctx, func() (err error) {
		rows, _ := q.pool.Query(ctx, `SELECT seq, value, id, key, cause, died, (SELECT max(seq) FROM braid_durable.dead WHERE queue = $1)
			FROM braid_durable.dead WHERE queue = $1 AND seq > $2 ORDER BY seq LIMIT $3`, q.id, after, limit)
		jobs, err = list(rows, store.Dead{}, func(d *store.Dead) []any {
			return []any{&d.Seq, &d.Value, (*bytesAsString)(&d.ID), (*bytesAsString)(&d.Key), (*bytesAsString)(&d.Cause), &d.Died, &last}
		})
		return err
	})
	return jobs, last, err
}

func (q *queue) RemoveDead(ctx context.Context, seqs []int64, requeue bool) error {
	return q.ask(ctx, func() error {
		_, err := q.pool.Exec(ctx, `SELECT braid_durable.remove_dead($1, $2, $3)`, q.id, seqs, requeue)
		return err
	})
}
