package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/postgres/internal/postings"
	"github.com/braid/braid/internal/sleep"
)

// Each commit writes a segment, and a search looks in all of them. So segments
// of like size are merged, until they are as large as is good to hold in memory.
const (
	mergeWidth   = 16
	largeSegment = 2 << 20 // bytes
)

func queueSegment(tx *pgx.Batch, documents []int64, blocks []postings.Block) {
	words, data, size := make([][]byte, len(blocks)), make([][]byte, len(blocks)), 0
	for i, b := range blocks {
		words[i], data[i] = b.LastWord, b.Data
		size += len(b.Data)
	}
	tx.Queue(`
		WITH segment AS (INSERT INTO segments (bytes, size, documents) VALUES ($1, cardinality($2::bigint[]), $2) RETURNING id)
		INSERT INTO blocks SELECT (SELECT id FROM segment), * FROM unnest($3::bytea[], $4::bytea[])`,
		size, documents, words, data)
}

// keepIndexCompact compacts after commits. A failure loses nothing, and the
// work is found again after the next commit of any worker.
func (w *session) keepIndexCompact(ctx context.Context) {
	for {
		_ = w.pool.attempt(ctx, w.compact)
		_ = sleep.For(ctx, pollInterval) // the select sees that ctx has ended
		select {
		case <-w.indexed:
		case <-ctx.Done():
			return
		}
	}
}

// compact merges small segments, and rewrites those that are a fifth replaced
// documents once the whole index is.
func (w *session) compact(ctx context.Context) error {
	rows, _ := w.pool.Query(ctx, `
		SELECT array_agg(id) FROM (
			SELECT id, tier, (row_number() OVER (PARTITION BY tier ORDER BY id) - 1) / $1 AS turn
			FROM (SELECT id, floor(ln($2::float8 / (bytes + 1)) / ln($1::int)) AS tier FROM segments WHERE bytes < $2) small
		) s GROUP BY tier, turn HAVING count(*) = $1
		UNION ALL
		SELECT ARRAY[id] FROM segments s
		WHERE (SELECT documents FROM crawl) < 0.8 * (SELECT sum(size) FROM segments)
			AND (SELECT count(*) FROM documents WHERE id = ANY (s.documents)) < 0.8 * size`,
		mergeWidth, largeSegment)
	groups, err := pgx.CollectRows(rows, pgx.RowTo[[]int64])
	for _, group := range groups {
		if err == nil {
			err = pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error { return merge(ctx, tx, group) })
		}
	}
	return err
}

// merge replaces segments with one that has their live documents. It leaves out
// any that another worker is merging.
func merge(ctx context.Context, tx pgx.Tx, segments []int64) error {
	var live []int64
	err := tx.QueryRow(ctx, `
		WITH taken AS (
			DELETE FROM segments WHERE id = ANY (ARRAY(SELECT id FROM segments WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED))
			RETURNING id, documents),
		posted AS (SELECT unnest(documents) AS id FROM taken),
		live AS (SELECT id FROM documents WHERE id = ANY (ARRAY(TABLE posted))),
		forgotten AS (DELETE FROM hidden WHERE document = ANY (ARRAY(TABLE posted EXCEPT TABLE live)))
		SELECT ARRAY(SELECT id FROM taken), ARRAY(TABLE live)`,
		segments).Scan(&segments, &live)
	if err != nil {
		return err
	}
	keep := make(map[int64]bool, len(live))
	for _, document := range live {
		keep[document] = true
	}
	var index postings.Builder
	err = eachBlock(ctx, tx, func(block []byte) { index.Merge(block, keep) },
		"DELETE FROM blocks WHERE segment = ANY ($1) RETURNING data", segments)
	if err != nil || len(live) == 0 {
		return err
	}
	var batch pgx.Batch
	queueSegment(&batch, live, index.Blocks())
	return tx.SendBatch(ctx, &batch).Close()
}
