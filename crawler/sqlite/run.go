package sqlite

import (
	"context"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/store"
)

// LatestRun implements [store.Reader]. A run's worker is alive while it holds the
// lock on the file.
func (s *Store) LatestRun(ctx context.Context) (store.Run, error) {
	run, err := s.recordedRun(ctx)
	for err == nil && run.State == store.Running {
		if isCrawling(s.path) {
			run.Ended = time.Time{}
			break
		}
		// It was killed, unless it has just ended or another has just begun.
		earlier := run
		if run, err = s.recordedRun(ctx); run == earlier {
			run.State = store.Interrupted
		}
	}
	return run, err
}

func (s *Store) recordedRun(ctx context.Context) (run store.Run, err error) {
	err = s.read(ctx, func(sql *statements) error {
		return sql.each(`SELECT state, cause, started, active FROM run`, func(row *sqlite3.Stmt) {
			run = store.Run{
				State: store.RunState(row.ColumnText(0)), Cause: row.ColumnText(1),
				Started: time.UnixMilli(row.ColumnInt64(2)), Ended: time.UnixMilli(row.ColumnInt64(3)),
			}
		})
	})
	return run, err
}

func (w *writer) startRun() error {
	return w.sql.exec(`REPLACE INTO run VALUES (1, ?1, '', ?2, ?2)`, string(store.Running), time.Now().UnixMilli())
}

func (s *session) End(ctx context.Context, state store.RunState, cause string) error {
	err := s.write(ctx, func(w *writer) error { return w.sql.exec(`UPDATE run SET state = ?, cause = ?`, string(state), cause) })
	if err == nil && state == store.Finished {
		s.writer.mergeIndex(ctx, s.store.index.Compact)
	}
	return err
}

// Setup implements [store.Reader].
func (s *Store) Setup(ctx context.Context) (setup store.Setup, err error) {
	err = s.read(ctx, func(sql *statements) (err error) {
		setup, _, err = readSetup(sql, setupMark{})
		return err
	})
	return setup, err
}

// A setupMark has the IDs of the last seed and settings that have been read.
type setupMark struct{ seed, settings int64 }

// readSetup returns what is newer than a mark, and the mark after that.
func readSetup(sql *statements, since setupMark) (setup store.Setup, next setupMark, err error) {
	next = since
	err = sql.each(`SELECT id, url, moved_from FROM seeds WHERE id > ? ORDER BY id`, func(row *sqlite3.Stmt) {
		next.seed = row.ColumnInt64(0)
		setup.Seeds = append(setup.Seeds, store.Seed{URL: row.ColumnText(1), From: row.ColumnText(2)})
	}, since.seed)
	if err != nil {
		return setup, next, err
	}
	err = sql.each(`SELECT serial, settings FROM crawl WHERE serial > ?`, func(row *sqlite3.Stmt) {
		next.settings, setup.Settings = row.ColumnInt64(0), row.ColumnBlob(1, nil)
	}, since.settings)
	return setup, next, err
}
