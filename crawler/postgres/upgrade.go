package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/internal/indexing"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgdb"
	"github.com/braid/braid/internal/sleep"
)

// olderWorkers is the error of the script from_format_1.sql.
const olderWorkers = "BR003"

// pageChunk is how many whole pages are read at a time.
const pageChunk = 128

// upgrade creates the schema if that is allowed, or brings it to this format, and
// then its index to this analyzer. Each of the two is one transaction, and whoever
// comes next finishes what a killed process left.
func (s *Store) upgrade(ctx context.Context) error {
	err := s.schema.Check(ctx, s.pool)
	if errors.Is(err, pgdb.ErrMissing) && s.mayCreate {
		return s.schema.Ensure(ctx, s.pool)
	}
	if errors.Is(err, pgdb.ErrVersion) {
		err = explainDenial(s.migrate(ctx))
	}
	if err != nil {
		return err
	}
	if due, err := isReindexDue(ctx, s.pool); err != nil || !due {
		return err
	}
	if err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return reindex(ctx, tx) }); err != nil {
		return explainDenial(err)
	}
	_ = mergeIndex(ctx, s.pool, false, s.index.Compact) // it only makes searches faster
	return nil
}

// migrate gives the leases of older workers, which may have been killed, time to lapse.
func (s *Store) migrate(ctx context.Context) error {
	for deadline := time.Now().Add(s.leaseTTL + time.Second); ; {
		err := s.schema.Ensure(ctx, s.pool)
		if pgdb.SQLState(err) != olderWorkers {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w, with an older version of the crawler: stop its workers, or let them finish", store.ErrBusy)
		}
		if err := sleep.For(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func explainDenial(err error) error {
	if pgdb.SQLState(err) == "42501" || pgdb.IsStandby(err) { // insufficient_privilege
		return fmt.Errorf("an older version of the crawler wrote it: open it once as the role that owns it, which upgrades it (%w)", err)
	}
	return err
}

func isReindexDue(ctx context.Context, db querier) (bool, error) {
	rows, _ := db.Query(ctx, "SELECT indexed FROM crawl")
	indexed, err := pgx.CollectOneRow(rows, pgx.RowTo[bool])
	if err != nil {
		return false, err
	}
	segments, err := readSegments(ctx, db)
	return !indexed || index.Outdated(segments), err
}

// reindex makes the index anew from the stored pages. A client that freezes in
// the middle is disconnected, since everybody else waits for it.
func reindex(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `
		SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '1min';
		SELECT pg_advisory_xact_lock(`+mergeLock+`); `+lockPages)
	if err != nil {
		return err
	}
	if due, err := isReindexDue(ctx, tx); err != nil || !due { // another client came first
		return err
	}
	if _, err := tx.Exec(ctx, "DELETE FROM blocks; DELETE FROM segments; UPDATE crawl SET indexed = true"); err != nil {
		return err
	}
	buffer := newIndexBuffer(ctx, tx)
	for after := int64(0); ; {
		rows, _ := tx.Query(ctx, "SELECT id FROM pages WHERE id > $1 AND searchable ORDER BY id LIMIT $2", after, pageChunk)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			return buffer.Flush()
		}
		if err := indexStored(ctx, tx, buffer, ids); err != nil {
			return err
		}
		after = slices.Max(ids)
	}
}

// lockPages keeps commits out for the rest of a transaction, so that no segment
// made from a stored page can come after that of the page which replaces it.
const lockPages = "LOCK TABLE pages IN SHARE ROW EXCLUSIVE MODE"

func newIndexBuffer(ctx context.Context, tx pgx.Tx) *indexing.Buffer {
	return &indexing.Buffer{Write: func(segment index.NewSegment) error {
		_, err := tx.Exec(ctx, addSegment, segment.Summary, segment.Blocks)
		return err
	}}
}

// indexStored puts those of some pages that searches should find into buffer.
func indexStored(ctx context.Context, tx pgx.Tx, buffer *indexing.Buffer, ids []int64) error {
	query := selectEntries(store.Filter{With: store.Analyzed}, "SELECT unnest($1::bigint[]) AS id") + " WHERE p.searchable AND NOT u.excluded"
	rows, _ := tx.Query(ctx, query, ids)
	entries, err := pgx.CollectRows(rows, scanEntry)
	for i := 0; err == nil && i < len(entries); i++ {
		err = buffer.PutStored(entries[i].id, &entries[i].Page)
	}
	return err
}
