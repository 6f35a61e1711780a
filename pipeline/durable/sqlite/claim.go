package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/braid/braid/pipeline/durable/store"
)

func (q *queue) Keys(ctx context.Context, after string, limit int, _ int64) (keys []string, err error) {
	err = q.read(ctx, func(c session) (err error) {
		// Every blob is greater than the empty text, and drivers disagree on how to bind an empty blob.
		keys, err = list(c, `WITH RECURSIVE found(k) AS (
				SELECT (SELECT min(key) FROM`+ready+`AND key > coalesce(?2, ''))
				UNION ALL
				SELECT (SELECT min(key) FROM`+ready+`AND key > k) FROM found WHERE k IS NOT NULL LIMIT ?3)
			SELECT k FROM found WHERE k IS NOT NULL`, []any{q.id, blobOrNull(after), limit}, itself[string])
		return err
	})
	return keys, err
}

func (q *queue) LastKey(ctx context.Context) (key string, err error) {
	err = q.read(ctx, func(c session) error {
		return c.get(`SELECT coalesce(max(key), '') FROM`+ready+`AND key IS NOT NULL`, []any{q.id}, &key)
	})
	return key, err
}

func (q *queue) Claim(ctx context.Context, claim store.Claim) (jobs []store.Running, err error) {
	err = q.write(ctx, func(c session) (err error) {
		if jobs, err = q.choose(c, claim); err != nil || len(jobs) == 0 {
			return err
		}
		slices.SortFunc(jobs, func(a, b store.Running) int { return cmp.Compare(a.Seq, b.Seq) })
		seqs := make([]int64, len(jobs))
		for i, job := range jobs {
			seqs[i] = job.Seq
		}
		_, err = c.exec(`UPDATE braid_durable_jobs SET claim = ?, worker = ? WHERE seq IN `+listOf(seqs), claim.Token, claim.Worker)
		return err
	})
	if err != nil {
		return nil, err
	}
	return jobs, nil
}

// choose reads the jobs that a claim gets.
func (q *queue) choose(c session, claim store.Claim) (jobs []store.Running, err error) {
	const first = `SELECT seq, failures, crashes, id, value FROM` + ready + `AND key IS ?2 ORDER BY seq LIMIT `
	query, keys, limits := first+`?3`, []string{""}, []any{claim.Limit}
	if len(claim.Keys) > 0 {
		query = first + `max(0, min(?3, ?4 - (SELECT count(*) FROM` + running + `AND key = ?2)))`
		keys, limits = claim.Keys, []any{claim.Each, claim.PerKey}
	}
	prepared, err := c.conn.PrepareContext(c.ctx, query)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()

	job, bytes := store.Running{Ref: store.Ref{Token: claim.Token}, Worker: claim.Worker}, 0
	hasRoom := func() bool { return len(jobs) < claim.Limit && bytes < claim.Bytes }
	take := func(rows *sql.Rows, err error) error {
		if err != nil {
			return err
		}
		defer rows.Close()
		for hasRoom() && rows.Next() {
			var failures, crashes int64 // Scan reaches an int only by way of text
			var id []byte
			if err := rows.Scan(&job.Seq, &failures, &crashes, &id, &job.Value); err != nil {
				return err
			}
			job.ID, job.Tries = string(id), store.Tries{Failures: int(failures), Crashes: int(crashes)}
			jobs, bytes = append(jobs, job), bytes+len(job.Value)
		}
		return rows.Err()
	}
	for i := 0; i < len(keys) && hasRoom() && err == nil; i++ {
		job.Key = keys[i]
		err = take(prepared.QueryContext(c.ctx, append([]any{q.id, blobOrNull(job.Key)}, limits...)...))
	}
	return jobs, err
}
