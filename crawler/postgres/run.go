package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/crawler/store"
)

// LatestRun implements [store.Reader]. A worker that was killed counts as alive
// until its leases lapse.
func (s *Store) LatestRun(ctx context.Context) (run store.Run, err error) {
	var started, ended pgtype.Timestamptz
	var alive, died bool
	err = s.read(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		return db.QueryRow(ctx, `
			SELECT state, cause, date_trunc('milliseconds', started), date_trunc('milliseconds', greatest(started, ended, seen)),
				(expires > clock_timestamp()) IS TRUE, (seen > ended) IS TRUE
			FROM run, (SELECT max(seen) AS seen, max(expires) AS expires FROM workers) w`).
			Scan(&run.State, &run.Cause, &started, &ended, &alive, &died)
	})
	run.Started, run.Ended = started.Time, ended.Time
	switch {
	case alive:
		run = store.Run{State: store.Running, Started: run.Started}
	case died: // after the last to leave had left
		run.State, run.Cause = store.Interrupted, ""
	}
	return run, err
}

// startRun also makes the worker's row, so that of two that join at once only one
// finds itself alone.
func (k *keeper) startRun(ctx context.Context, conn *pgx.Conn) error {
	return conn.QueryRow(ctx, "SELECT NOT start_run($1), keep_alive($1, $2, true)", k.id, k.store.leaseTTL).Scan(&k.joinedRun, nil)
}

// End leaves it to Close to tell the database, which it does as the worker leaves.
func (w *session) End(ctx context.Context, state store.RunState, cause string) error {
	if state == store.Finished { // a failure leaves the index as good, if slower
		_ = w.pool.attempt(ctx, func(ctx context.Context) error { return mergeIndex(ctx, w.pool, true, w.store.index.Compact) })
	}
	w.ending.Store(&store.Run{State: state, Cause: cause})
	return nil
}

// Setup implements [store.Reader].
func (s *Store) Setup(ctx context.Context) (setup store.Setup, err error) {
	err = s.read(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		var batch pgx.Batch
		queueSetup(&batch, &setup, new(setupMark))
		return db.SendBatch(ctx, &batch).Close()
	})
	return setup, err
}

// A setupMark has the serials of the last seed and settings that have been read.
type setupMark struct{ seed, settings int64 }

// queueSetup has batch read what is newer than a mark, and advance that.
func queueSetup(batch *pgx.Batch, setup *store.Setup, mark *setupMark) {
	batch.Queue("SELECT serial, url, source FROM seeds WHERE serial > $1 ORDER BY serial", mark.seed).Query(func(rows pgx.Rows) (err error) {
		setup.Seeds, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (seed store.Seed, err error) {
			err = row.Scan(&mark.seed, &seed.URL, &seed.From)
			return seed, err
		})
		return err
	})
	batch.Queue("SELECT serial, CASE WHEN serial > $1 THEN data END FROM settings", mark.settings).QueryRow(func(row pgx.Row) error {
		return row.Scan(&mark.settings, &setup.Settings)
	})
}
