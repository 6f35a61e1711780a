package sqlite

import (
	"context"
	"slices"
	"time"

	"github.com/braid/braid/pipeline/durable/store"
)

func (q *queue) Settle(ctx context.Context, done []store.Done, returned []store.Return) error {
	return q.change(ctx, func(c session) (bool, error) {
		deleted, err := q.finish(c, done)
		if err != nil {
			return false, err
		}
		changed, err := q.giveBack(c, returned)
		return deleted+changed > 0, err
	})
}

// finish deletes the jobs that are still running under their claims, adds their
// follow-ups, and returns how many they were.
func (q *queue) finish(c session, done []store.Done) (deleted int, err error) {
	if len(done) == 0 {
		return 0, nil
	}
	deleteOne, err := c.conn.PrepareContext(c.ctx, `DELETE FROM braid_durable_jobs WHERE seq = ? AND claim = ?`)
	if err != nil {
		return 0, err
	}
	defer deleteOne.Close()
	var followUps []store.Job
	byClaim := map[int64][]int64{} // the jobs without follow-ups, which can go together
	for _, d := range done {
		if len(d.Then) == 0 {
			byClaim[d.Token] = append(byClaim[d.Token], d.Seq)
			continue
		}
		n, err := rowsChanged(deleteOne.ExecContext(c.ctx, d.Seq, d.Token))
		if err != nil {
			return 0, err
		}
		if n > 0 {
			deleted, followUps = deleted+1, append(followUps, d.Then...)
		}
	}
	for token, seqs := range byClaim {
		n, err := c.exec(`DELETE FROM braid_durable_jobs WHERE claim = ? AND seq IN `+listOf(seqs), token)
		if err != nil {
			return 0, err
		}
		deleted += n
	}
	return deleted, q.insert(c, followUps)
}

// giveBack returns how many of the jobs were still running under their claims.
func (q *queue) giveBack(c session, returned []store.Return) (changed int, err error) {
	now := time.Now()
	dead := slices.DeleteFunc(slices.Clone(returned), func(r store.Return) bool { return r.Cause == "" })
	_, err = execEach(c, `INSERT INTO braid_durable_dead (queue, id, key, value, died, cause)
		SELECT queue, id, key, value, ?, ? FROM braid_durable_jobs WHERE seq = ? AND claim = ?`,
		dead, func(r store.Return) []any { return []any{now.UnixMicro(), r.Cause, r.Seq, r.Token} })
	if err != nil {
		return 0, err
	}
	buried, err := execEach(c, `DELETE FROM braid_durable_jobs WHERE seq = ? AND claim = ?`,
		dead, func(r store.Return) []any { return []any{r.Seq, r.Token} })
	if err != nil {
		return 0, err
	}
	changed, err = execEach(c, `UPDATE braid_durable_jobs SET claim = NULL, worker = NULL, alone = 0, failures = ?, crashes = ?, due = ?
		WHERE seq = ? AND claim = ?`, returned, func(r store.Return) []any {
		return []any{r.Failures, r.Crashes, dueOrNull(now.Add(r.Delay), now), r.Seq, r.Token}
	})
	return buried + changed, err
}
