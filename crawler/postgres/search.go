package postgres

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/braid/braid/crawler/internal/ranking"
	"github.com/braid/braid/crawler/postgres/internal/postings"
	"github.com/braid/braid/crawler/search"
)

// Search implements [store.Reader].
//
// The index is not a tsvector, which keeps 255 places of a word, none past
// 16,383 and 1 MB in all, and has to be read whole to rank a page. It is a
// table of posting lists, which workers build and searches read directly.
func (s *Store) Search(ctx context.Context, req search.Request) (search.Results, error) {
	query, err := req.Parse()
	if err != nil {
		return search.Results{}, err
	}
	results := search.Results{Hits: []search.Hit{}}
	if !isText(req.Host) {
		return results, nil
	}
	readOnly := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	err = s.read(ctx, func() error {
		return pgx.BeginTxFunc(ctx, s.pool, readOnly, func(tx pgx.Tx) error {
			best, total, err := rank(ctx, tx, req, query)
			if err != nil {
				return err
			}
			results.Total = total
			results.Hits, err = present(ctx, tx, query, best)
			return err
		})
	})
	if err != nil {
		return search.Results{}, err
	}
	return results, nil
}

// isText reports whether PostgreSQL can take s as text.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// blockSource reads from each segment the blocks that end inside a range of
// words, and the one after them.
func blockSource(ctx context.Context, tx pgx.Tx) postings.Source {
	return func(low, high []byte, visit func([]byte)) error {
		return eachBlock(ctx, tx, visit, `
			SELECT data FROM segments s, LATERAL (
				(SELECT data FROM blocks WHERE segment = s.id AND last_word >= $1 AND last_word < $2 OFFSET 0)
				UNION ALL
				(SELECT data FROM blocks WHERE segment = s.id AND last_word >= $2 ORDER BY last_word LIMIT 1)
			) b`, low, high)
	}
}

func eachBlock(ctx context.Context, tx pgx.Tx, visit func([]byte), query string, args ...any) error {
	rows, _ := tx.Query(ctx, query, args...) // the rows report any error
	defer rows.Close()
	for rows.Next() {
		var block pgtype.DriverBytes
		if err := rows.Scan(&block); err != nil {
			return err
		}
		visit(block)
	}
	return rows.Err()
}

func present(ctx context.Context, tx pgx.Tx, query search.Query, best []ranking.Entry) ([]search.Hit, error) {
	hits := make([]search.Hit, len(best))
	var batch pgx.Batch
	for i, e := range best {
		batch.Queue("SELECT url, title, text FROM pages WHERE id = (SELECT page FROM documents WHERE id = $1)", e.Document).
			QueryRow(func(row pgx.Row) error {
				var url, title, text string
				err := row.Scan(&url, &title, &text)
				hits[i] = query.Hit(url, title, text, e.Score)
				return err
			})
	}
	return hits, tx.SendBatch(ctx, &batch).Close()
}
