package sqlite

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/ranking"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite/internal/segments"
)

// maxSearches returns how many searches may run at a time. Searching is all
// CPU, and the spares let quick searches past a few slow ones.
func maxSearches() int { return runtime.GOMAXPROCS(0) + 2 }

// readIndex is read, for at most maxSearches callers at a time.
func (s *Store) readIndex(ctx context.Context, f func(*statements) error) error {
	if err := s.searches.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.searches.Release(1)
	return s.read(ctx, f)
}

// Hosts implements [store.Reader]. The largest come first.
func (s *Store) Hosts(ctx context.Context) (hosts []search.Host, err error) {
	err = s.readIndex(ctx, func(sql *statements) error {
		return sql.each(`SELECT name, pages FROM index_hosts WHERE pages > 0 ORDER BY pages DESC, name`,
			func(row *sqlite3.Stmt) {
				hosts = append(hosts, search.Host{Name: row.ColumnText(0), Pages: row.ColumnInt(1)})
			})
	})
	return hosts, err
}

// Search implements [store.Reader].
func (s *Store) Search(ctx context.Context, req search.Request) (search.Results, error) {
	query, err := req.Parse()
	if err != nil {
		return search.Results{}, err
	}
	var results search.Results
	err = s.readIndex(ctx, func(sql *statements) (err error) {
		var best []ranking.Entry
		if best, results.Total, err = rank(sql, req, query); err == nil {
			results.Hits, err = present(sql, query, best)
		}
		return err
	})
	if err != nil {
		return search.Results{}, err
	}
	return results, nil
}

// rank returns the requested page of matches, and how many there are in all.
func rank(sql *statements, req search.Request, query search.Query) (best []ranking.Entry, total int, err error) {
	var x ranking.Index
	err = sql.each(`
		SELECT sum(pages), total(words) / sum(pages), (SELECT id FROM index_hosts WHERE name = lower(?)) FROM index_hosts`,
		func(row *sqlite3.Stmt) {
			x.Pages, x.MeanBody, x.Host = row.ColumnInt(0), row.ColumnFloat(1), row.ColumnInt64(2) // 0 is no host's ID
		}, req.Host)
	if err != nil {
		return nil, 0, err
	}
	index, err := segments.Open(func(query string, row func([]byte) bool, args ...any) error {
		return sql.while(query, func(stmt *sqlite3.Stmt) bool { return row(stmt.ColumnRawBlob(0)) }, args...)
	}, "index_words")
	if err != nil {
		return nil, 0, err
	}
	x.Postings = func(term search.Term) ([]ranking.Posting, error) { return postingsOf(index, term) }
	x.Lengths = func(document int64) search.Lengths { return docID(document).lengths() }
	return x.Rank(req, query)
}

// present gives each of docs its title and snippet.
func present(sql *statements, query search.Query, docs []ranking.Entry) ([]search.Hit, error) {
	hits := make([]search.Hit, 0, len(docs))
	for _, doc := range docs {
		err := sql.each(`SELECT url, title, text FROM pages WHERE id = (SELECT page FROM index_docs WHERE id = ?)`,
			func(row *sqlite3.Stmt) {
				url, title := row.ColumnText(0), row.ColumnText(1)
				raw := row.ColumnRawText(2) // may be megabytes, and Hit keeps none of it
				hits = append(hits, query.Hit(url, title, unsafe.String(unsafe.SliceData(raw), len(raw)), doc.Score))
			}, doc.Document)
		if err != nil {
			return nil, err
		}
	}
	return hits, nil
}
