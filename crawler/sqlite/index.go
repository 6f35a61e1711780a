package sqlite

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/index"
)

// blockBits is how many low bits of a block's row ID hold its number.
const blockBits = 24

// indexRows is the search index's tables, within a transaction. It is an
// [index.Snapshot] and an [index.Transaction].
type indexRows struct{ sql *statements }

func (r indexRows) Segments(context.Context) (segments []index.Segment, err error) {
	err = r.sql.each(`SELECT id, summary FROM segments ORDER BY id`, func(row *sqlite3.Stmt) {
		segments = append(segments, index.Segment{ID: row.ColumnInt64(0), Summary: row.ColumnBlob(1, nil)})
	})
	return segments, err
}

func (r indexRows) Blocks(_ context.Context, keys []index.BlockKey, visit func(int, []byte)) error {
	for i, key := range keys {
		err := r.sql.each(`SELECT data FROM blocks WHERE id = ?`,
			func(row *sqlite3.Stmt) { visit(i, row.ColumnRawBlob(0)) }, key.Segment<<blockBits|int64(key.Number))
		if err != nil {
			return err
		}
	}
	return nil
}

// Excerpts reads texts through a blob handle, since they may have megabytes.
func (r indexRows) Excerpts(_ context.Context, wanted []index.Excerpt, visit func(int, index.StoredPage)) (err error) {
	if len(wanted) == 0 {
		return nil
	}
	blob, err := r.sql.conn.OpenBlob("main", "pages", "text", wanted[0].Page, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, blob.Close()) }()
	for i, e := range wanted {
		text, err := readExcerpt(blob, e)
		if err == nil {
			err = r.sql.each(`SELECT url, title, outline FROM pages JOIN outlines USING (id) WHERE id = ?`, func(row *sqlite3.Stmt) {
				visit(i, index.StoredPage{URL: row.ColumnText(0), Title: row.ColumnText(1), Outline: row.ColumnRawBlob(2), Text: text})
			}, e.Page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readExcerpt(blob *sqlite3.Blob, e index.Excerpt) ([]byte, error) {
	if err := blob.Reopen(e.Page); err != nil {
		return nil, err
	}
	start, end := min(int64(e.Start), blob.Size()), min(int64(e.End), blob.Size())
	if _, err := blob.Seek(start, io.SeekStart); err != nil {
		return nil, err
	}
	text := make([]byte, end-start)
	_, err := io.ReadFull(blob, text)
	return text, err
}

func (r indexRows) Replace(_ context.Context, old []int64, merged index.NewSegment) error {
	for _, id := range old {
		err := cmp.Or(
			r.sql.exec(`DELETE FROM blocks WHERE id >= ? AND id < ?`, id<<blockBits, (id+1)<<blockBits),
			r.sql.exec(`DELETE FROM segments WHERE id = ?`, id))
		if err != nil {
			return err
		}
	}
	if len(merged.Blocks) == 0 {
		return nil
	}
	return r.add(merged)
}

func (r indexRows) add(segment index.NewSegment) error {
	if err := r.sql.exec(`INSERT INTO segments (summary) VALUES (?)`, segment.Summary); err != nil {
		return err
	}
	id := r.sql.conn.LastInsertRowID()
	for number, data := range segment.Blocks {
		if err := r.sql.exec(`INSERT INTO blocks VALUES (?, ?)`, id<<blockBits|int64(number), data); err != nil {
			return err
		}
	}
	return nil
}
