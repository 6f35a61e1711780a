package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/internal/indexing"
	"github.com/braid/braid/internal/sleep"
)

// mergeLock names the advisory lock that lets one transaction at a time remove segments.
const mergeLock = "'segments'::regclass::bigint"

// A beginner is a connection or a pool.
type beginner interface {
	Begin(ctx context.Context) (pgx.Tx, error)
}

// keepIndexCompact merges segments after commits. A failure loses nothing, and the
// work is found again after the next commit of any worker.
func (w *session) keepIndexCompact(ctx context.Context) {
	for {
		select {
		case <-w.indexed:
		case <-ctx.Done():
			return
		}
		_ = w.pool.attempt(ctx, func(ctx context.Context) error { return mergeIndex(ctx, w.pool, false, w.store.index.Merge) })
		_ = sleep.For(ctx, pollInterval) // the select sees that ctx has ended
	}
}

// mergeIndex takes steps of merging, each in a transaction, while any is due. If
// another worker is merging it waits for that, or else leaves the work to it.
func mergeIndex(ctx context.Context, db beginner, wait bool, step func(context.Context, index.Transaction) (bool, error)) error {
	lock := "SELECT pg_try_advisory_xact_lock(" + mergeLock + ")"
	if wait {
		lock = "SELECT true FROM pg_advisory_xact_lock(" + mergeLock + ")"
	}
	return indexing.Repeat(func() (merged bool, err error) {
		err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) (err error) {
			var locked bool
			if err = tx.QueryRow(ctx, lock).Scan(&locked); err == nil && locked {
				merged, err = step(ctx, indexRows{tx})
			}
			return err
		})
		return merged, err
	})
}
