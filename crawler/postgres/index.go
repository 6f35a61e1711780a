package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/braid/braid/crawler/internal/index"
)

// addSegment takes a segment's summary and blocks.
const addSegment = "SELECT add_segment($1, $2)"

// indexRows is the search index's tables, within a transaction. It is an
// [index.Snapshot] and an [index.Transaction].
type indexRows struct{ tx pgx.Tx }

func (r indexRows) Segments(ctx context.Context) ([]index.Segment, error) {
	return readSegments(ctx, r.tx)
}

func readSegments(ctx context.Context, db querier) ([]index.Segment, error) {
	rows, _ := db.Query(ctx, "SELECT id, summary FROM segments ORDER BY id") // the rows report any error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[index.Segment])
}

func (r indexRows) Blocks(ctx context.Context, keys []index.BlockKey, visit func(int, []byte)) error {
	segments, numbers := make([]int64, len(keys)), make([]int, len(keys))
	for i, key := range keys {
		segments[i], numbers[i] = key.Segment, key.Number
	}
	rows, _ := r.tx.Query(ctx, `
		SELECT k.i - 1, b.data FROM unnest($1::bigint[], $2::int[]) WITH ORDINALITY k (segment, number, i),
		LATERAL (SELECT data FROM blocks WHERE segment = k.segment AND number = k.number LIMIT 1) b`, segments, numbers)
	var i int
	var data pgtype.DriverBytes
	_, err := pgx.ForEachRow(rows, []any{&i, &data}, func() error {
		visit(i, data)
		return nil
	})
	return err
}

func (r indexRows) Excerpts(ctx context.Context, wanted []index.Excerpt, visit func(int, index.StoredPage)) error {
	ids, starts, ends := make([]int64, len(wanted)), make([]int, len(wanted)), make([]int, len(wanted))
	for i, e := range wanted {
		ids[i], starts[i], ends[i] = e.Page, e.Start, e.End
	}
	// A character has at least one byte, so the inner cut loses none that is wanted,
	// and spares the server decompressing the rest. Far into a text, counting characters
	// costs more than that saves.
	rows, _ := r.tx.Query(ctx, `
		SELECT e.i - 1, p.* FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) WITH ORDINALITY e (id, start, stop, i),
		LATERAL (
			SELECT url, title, outline,
				substr(convert_to(CASE WHEN stop < 1e5 THEN substr(text, 1, stop::int) ELSE text END, 'UTF8'), least(start, 1e8)::int + 1, least(stop - start, 1e8)::int)
			FROM pages WHERE id = e.id LIMIT 1) p`, ids, starts, ends)
	var i int
	var page index.StoredPage
	_, err := pgx.ForEachRow(rows, []any{&i, &page.URL, &page.Title, &page.Outline, &page.Text}, func() error {
		visit(i, page)
		return nil
	})
	return err
}

func (r indexRows) Replace(ctx context.Context, old []int64, merged index.NewSegment) error {
	var batch pgx.Batch
	batch.Queue("DELETE FROM blocks WHERE segment = ANY ($1)", old)
	batch.Queue("DELETE FROM segments WHERE id = ANY ($1)", old)
	if len(merged.Blocks) > 0 {
		batch.Queue(addSegment, merged.Summary, merged.Blocks)
	}
	return r.tx.SendBatch(ctx, &batch).Close()
}
