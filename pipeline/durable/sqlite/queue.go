package sqlite

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/braid/braid/pipeline/durable/store"
)

// The jobs of queue ?1 in each state. Naming the index keeps the plans from
// depending on statistics, which are always out of date for a queue.
const (
	ready   = ` braid_durable_jobs INDEXED BY braid_durable_ready WHERE queue = ?1 AND claim IS NULL AND due IS NULL `
	delayed = ` braid_durable_jobs INDEXED BY braid_durable_delayed WHERE queue = ?1 AND due IS NOT NULL `
	running = ` braid_durable_jobs INDEXED BY braid_durable_running WHERE queue = ?1 AND claim IS NOT NULL `
)

// rowsPerInsert keeps a statement under the 999 parameters of old versions.
const rowsPerInsert = 64

// A queue is a [store.Queue].
type queue struct {
	*Store
	id int64
}

func (q *queue) Add(ctx context.Context, jobs []store.Job) error {
	return q.change(ctx, func(c session) (bool, error) { return true, q.insert(c, jobs) })
}

func (q *queue) insert(c session, jobs []store.Job) error {
	whole := len(jobs) - len(jobs)%rowsPerInsert
	if err := q.insertBy(c, jobs[:whole], rowsPerInsert); err != nil {
		return err
	}
	return q.insertBy(c, jobs[whole:], len(jobs)-whole)
}

// insertBy inserts jobs with one statement of that many rows.
func (q *queue) insertBy(c session, jobs []store.Job, rows int) error {
	if len(jobs) == 0 {
		return nil
	}
	row := ",(" + strconv.FormatInt(q.id, 10) + ",?,?,?,?)"
	insert, err := c.conn.PrepareContext(c.ctx,
		`INSERT INTO braid_durable_jobs (queue, id, key, due, value) VALUES `+strings.Repeat(row, rows)[1:]+` ON CONFLICT DO NOTHING`)
	if err != nil {
		return err
	}
	defer insert.Close()
	now := time.Now()
	args := make([]any, 0, 4*rows)
	for chunk := range slices.Chunk(jobs, rows) {
		args = args[:0]
		for _, job := range chunk {
			args = append(args, blobOrNull(job.ID), blobOrNull(job.Key), dueOrNull(job.At, now), job.Value)
		}
		if _, err := insert.ExecContext(c.ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func blobOrNull(s string) any {
	if s == "" {
		return nil
	}
	return []byte(s)
}

func dueOrNull(at, now time.Time) any {
	if !at.After(now) {
		return nil
	}
	return at.UnixMicro()
}

func (q *queue) Promote(ctx context.Context, limit int) (moved int, next time.Duration, err error) {
	findNext := func(c session) error {
		var due sql.NullInt64
		err := c.get(`SELECT min(due) FROM`+delayed, []any{q.id}, &due)
		if next = store.Never; due.Valid {
			next = max(0, time.Until(time.UnixMicro(due.Int64)))
		}
		return err
	}
	if err := q.read(ctx, findNext); err != nil || next > 0 {
		return 0, next, err
	}
	err = q.change(ctx, func(c session) (bool, error) {
		seqs, err := list(c, `SELECT seq FROM`+delayed+`AND due <= ?2 ORDER BY due, seq LIMIT ?3`,
			[]any{q.id, time.Now().UnixMicro(), limit}, itself[int64])
		if err != nil {
			return false, err
		}
		moved, err = execEach(c, `UPDATE braid_durable_jobs SET due = NULL, seq = (SELECT max(seq) + 1 FROM braid_durable_jobs) WHERE seq = ?`,
			seqs, func(seq int64) []any { return []any{seq} })
		if err != nil {
			return false, err
		}
		return moved > 0, findNext(c)
	})
	return moved, next, err
}

func (q *queue) Renew(ctx context.Context, worker int64, ttl time.Duration) error {
	return q.write(ctx, func(c session) error {
		now := time.Now()
		if _, err := c.exec(`DELETE FROM braid_durable_workers WHERE expires <= ?`, now.UnixMicro()); err != nil {
			return err
		}
		_, err := c.exec(`REPLACE INTO braid_durable_workers VALUES (?, ?)`, worker, now.Add(ttl).UnixMicro())
		return err
	})
}

func (q *queue) MarkAlone(ctx context.Context, job store.Ref, alone bool) error {
	return q.write(ctx, func(c session) error {
		_, err := c.exec(`UPDATE braid_durable_jobs SET alone = ? WHERE seq = ? AND claim = ?`, alone, job.Seq, job.Token)
		return err
	})
}

func (q *queue) Orphans(ctx context.Context) (orphans []store.Running, err error) {
	err = q.read(ctx, func(c session) (err error) {
		orphans, err = list(c, `SELECT claim, seq, failures, crashes, worker, alone FROM`+running+
			`AND worker NOT IN (SELECT id FROM braid_durable_workers WHERE expires > ?2)`, []any{q.id, time.Now().UnixMicro()},
			func(r *store.Running) []any {
				return []any{&r.Token, &r.Seq, &r.Failures, &r.Crashes, &r.Worker, &r.Alone}
			})
		return err
	})
	return orphans, err
}

func (q *queue) IsEmpty(ctx context.Context) (empty bool, err error) {
	err = q.read(ctx, func(c session) error {
		return c.get(`SELECT NOT (EXISTS (SELECT 1 FROM`+running+`) OR EXISTS (SELECT 1 FROM`+delayed+`) OR EXISTS (SELECT 1 FROM`+ready+`))`,
			[]any{q.id}, &empty)
	})
	return empty, err
}

func (q *queue) Counts(ctx context.Context) (n store.Counts, err error) {
	err = q.read(ctx, func(c session) error {
		return c.get(`SELECT (SELECT count(*) FROM`+ready+`) + (SELECT count(*) FROM`+delayed+`), (SELECT count(*) FROM`+running+`),
			(SELECT count(*) FROM braid_durable_dead WHERE queue = ?1)`, []any{q.id}, &n.Queued, &n.Running, &n.Dead)
	})
	return n, err
}

func (q *queue) Dead(ctx context.Context, after int64, limit int) (jobs []store.Dead, last int64, err error) {
	err = q.read(ctx, func(c session) (err error) {
		jobs, err = list(c, `SELECT seq, value, coalesce(id, ''), coalesce(key, ''), cause, died,
				(SELECT max(seq) FROM braid_durable_dead WHERE queue = ?1)
			FROM braid_durable_dead WHERE queue = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3`, []any{q.id, after, limit},
			func(d *store.Dead) []any {
				return []any{&d.Seq, &d.Value, &d.ID, &d.Key, &d.Cause, (*microseconds)(&d.Died), &last}
			})
		return err
	})
	return jobs, last, err
}

// microseconds scans a stored time.
type microseconds time.Time

func (m *microseconds) Scan(column any) error {
	var n sql.NullInt64
	err := n.Scan(column)
	*m = microseconds(time.UnixMicro(n.Int64))
	return err
}

func (q *queue) RemoveDead(ctx context.Context, seqs []int64, requeue bool) error {
	return q.change(ctx, func(c session) (bool, error) {
		for chunk := range slices.Chunk(slices.Sorted(slices.Values(seqs)), maxList) {
			var err error
			if requeue {
				chunk, err = q.addAgain(c, chunk)
			}
			if err == nil {
				_, err = c.exec(`DELETE FROM`+deadAmong(chunk), q.id)
			}
			if err != nil {
				return false, err
			}
		}
		return requeue, nil
	})
}

// addAgain adds the dead jobs that have no ID, or are the oldest with one that
// is free, and returns which they were.
func (q *queue) addAgain(c session, seqs []int64) (added []int64, err error) {
	added, err = list(c, `SELECT min(seq) FROM`+deadAmong(seqs)+
		`AND NOT EXISTS (SELECT 1 FROM braid_durable_jobs j WHERE j.queue = ?1 AND j.id = braid_durable_dead.id)
		GROUP BY coalesce(id, seq)`, []any{q.id}, itself[int64])
	if err != nil {
		return nil, err
	}
	_, err = c.exec(`INSERT INTO braid_durable_jobs (queue, id, key, value) SELECT queue, id, key, value FROM`+deadAmong(added)+`ORDER BY seq`, q.id)
	return added, err
}

// deadAmong names those dead jobs of queue ?1.
func deadAmong(seqs []int64) string {
	return ` braid_durable_dead WHERE queue = ?1 AND seq IN ` + listOf(seqs) + ` `
}

// maxList keeps a statement with a list far below the limit on its length.
const maxList = 10_000

// listOf writes numbers as a list for IN. Some drivers take quadratic time to
// bind as many parameters.
func listOf(numbers []int64) string {
	text := []byte{'('}
	for i, n := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, n, 10)
	}
	return string(append(text, ')'))
}
