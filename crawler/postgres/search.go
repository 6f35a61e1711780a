package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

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
	if len(query.Include) == 0 || !isText(req.Host) {
		return results, nil
	}
	snapshot := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	err = s.read(ctx, func() error {
		return pgx.BeginTxFunc(ctx, s.pool, snapshot, func(tx pgx.Tx) error {
			ranked, err := rank(ctx, tx, query, req.Host)
			if err != nil {
				return err
			}
			results.Total = len(ranked)
			ranked = ranked[min(req.Offset, len(ranked)):]
			results.Hits, err = present(ctx, tx, query, ranked[:min(req.Limit, len(ranked))])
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

// A match is the documents that satisfy a query, visible or not.
type match struct {
	documents []int64                          // ascending
	terms     []map[int64]postings.Occurrences // for each included term, in all documents that have it
}

func find(source postings.Source, query search.Query) (m match, err error) {
	for i, term := range slices.Concat(query.Include, query.Exclude) {
		found, err := postings.Find(source, term)
		if err != nil {
			return match{}, err
		}
		if i == 0 {
			m.documents = slices.Sorted(maps.Keys(found))
		}
		included := i < len(query.Include)
		if included {
			m.terms = append(m.terms, found)
		}
		m.documents = slices.DeleteFunc(m.documents, func(document int64) bool {
			_, has := found[document]
			return has != included
		})
		if len(m.documents) == 0 {
			break
		}
	}
	return m, nil
}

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

type scoredPage struct {
	id    int64
	score float64
}

// rank returns every page that matches, best first and then longest known.
func rank(ctx context.Context, tx pgx.Tx, query search.Query, host string) ([]scoredPage, error) {
	m, err := find(blockSource(ctx, tx), query)
	if err != nil || len(m.documents) == 0 {
		return nil, err
	}
	// Postings count hidden and replaced documents too, so rarity is among those.
	var posted int
	var meanBody float64
	err = tx.QueryRow(ctx, "SELECT (SELECT sum(size) FROM segments), words::float8 / greatest(visible, 1) FROM crawl").
		Scan(&posted, &meanBody)
	if err != nil {
		return nil, err
	}
	evidence := make([]search.Evidence, len(m.terms))
	for i, found := range m.terms {
		evidence[i] = search.Evidence{Rarity: search.Rarity(len(found), posted), Words: len(query.Include[i].Words)}
	}

	rows, _ := tx.Query(ctx, `
		SELECT id, page, name_words, title_words, body_words FROM documents
		WHERE id = ANY ($1) AND visible AND ($2 = '' OR host = (SELECT id FROM hosts WHERE name = $2))`,
		m.documents, strings.ToLower(host))
	var (
		document, page int64
		lengths        search.Lengths
		ranked         = make([]scoredPage, 0, len(m.documents))
	)
	_, err = pgx.ForEachRow(rows, []any{&document, &page, &lengths.Name, &lengths.Title, &lengths.Body}, func() error {
		for i, found := range m.terms {
			o, e := found[document], &evidence[i]
			e.InBody, e.InTitle, e.TitleAt = o.InBody, o.InTitle, o.TitleAt
		}
		ranked = append(ranked, scoredPage{page, search.Score(evidence, lengths, meanBody)})
		return nil
	})
	slices.SortFunc(ranked, func(a, b scoredPage) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id))
	})
	return ranked, err
}

func present(ctx context.Context, tx pgx.Tx, query search.Query, pages []scoredPage) ([]search.Hit, error) {
	hits := make([]search.Hit, len(pages))
	var batch pgx.Batch
	for i, page := range pages {
		batch.Queue("SELECT url, title, text FROM pages WHERE id = $1", page.id).QueryRow(func(row pgx.Row) error {
			var url, title, text string
			err := row.Scan(&url, &title, &text)
			hits[i] = query.Hit(url, title, text, page.score)
			return err
		})
	}
	return hits, tx.SendBatch(ctx, &batch).Close()
}
