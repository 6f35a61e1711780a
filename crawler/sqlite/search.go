package sqlite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/braid/braid/crawler/search"
)

// maxSearches returns how many searches may run at a time. Searching is all
// CPU, and the spares let quick searches past a few slow ones.
func maxSearches() int { return runtime.GOMAXPROCS(0) + 2 }

// Search implements [store.Reader].
//
// FTS5 only finds the matching pages. Its bm25 looks up the length of every
// match, and its snippet is quadratic in the hits on a page.
func (s *Store) Search(ctx context.Context, req search.Request) (results search.Results, err error) {
	query, err := req.Parse()
	if err != nil {
		return results, err
	}
	if err := s.searches.Acquire(ctx, 1); err != nil {
		return results, err
	}
	defer s.searches.Release(1)
	err = s.withReader(ctx, func(r *reader) (err error) {
		defer r.surviveExhaustion(&err)
		results, err = r.search(req, query)
		return err
	})
	return results, err
}

var errTooBroad = errors.New("the search needs too much memory: try a longer prefix")

// surviveExhaustion, when deferred, turns the driver's panic at the limit of a
// connection's memory into an error. FTS5 gathers all of a prefix's occurrences
// in memory, so a* can reach that limit in a very large index.
func (r *reader) surviveExhaustion(err *error) {
	switch cause := recover(); {
	case cause == nil:
	case fmt.Sprint(cause) == sqlite3.NOMEM.Error():
		*err = errTooBroad
		for _, stmt := range r.sql.prepared {
			resetAfterPanic(stmt)
		}
	default:
		panic(cause)
	}
}

// resetAfterPanic resets stmt. If it is the one that failed, that works, but
// repeats the panic.
func resetAfterPanic(stmt *sqlite3.Stmt) {
	defer func() { _ = recover() }()
	_ = stmt.Reset()
}

// Hosts implements [store.Reader]. The largest come first.
func (s *Store) Hosts(ctx context.Context) (hosts []search.Host, err error) {
	if err := s.searches.Acquire(ctx, 1); err != nil { // a search page asks for both
		return nil, err
	}
	defer s.searches.Release(1)
	err = s.read(ctx, func(sql *statements) error {
		return sql.each(`SELECT name, pages FROM index_hosts WHERE pages > 0 ORDER BY pages DESC, name`,
			func(row *sqlite3.Stmt) {
				hosts = append(hosts, search.Host{Name: row.ColumnText(0), Pages: row.ColumnInt(1)})
			})
	})
	return hosts, err
}

// registerRanking gives the reader's connection FTS5 and the function consider.
func (r *reader) registerRanking() error {
	return fts5.RegisterCustom(r.sql.conn, func(api *fts5.API) error {
		return api.CreateFunction("consider", func(row fts5.Context, result sqlite3.Context, _ ...sqlite3.Value) {
			if err := r.ranking.consider(row); err != nil {
				result.ResultError(err)
			}
		})
	})
}

func (r *reader) search(req search.Request, query search.Query) (search.Results, error) {
	results := search.Results{Hits: []search.Hit{}}
	if len(query.Include) == 0 {
		return results, nil
	}
	ranked, total, err := r.rank(req, query)
	if err != nil {
		return search.Results{}, err
	}
	results.Total = total
	for _, doc := range ranked[min(req.Offset, len(ranked)):] {
		err := r.sql.each(`
			SELECT url, title, text FROM pages WHERE id = (SELECT page FROM index_docs WHERE id = ?)`,
			func(row *sqlite3.Stmt) {
				url, title := row.ColumnText(0), row.ColumnText(1)
				raw := row.ColumnRawText(2) // may be megabytes, and Hit keeps none of it
				text := unsafe.String(unsafe.SliceData(raw), len(raw))
				results.Hits = append(results.Hits, query.Hit(url, title, text, doc.score))
			}, int64(doc.id))
		if err != nil {
			return search.Results{}, err
		}
	}
	return results, nil
}

// rank returns the best matches up to the end of the requested page, best
// first, and how many there are in all.
func (r *reader) rank(req search.Request, query search.Query) (best []scoredDoc, total int, err error) {
	var pages int
	var meanBody float64
	err = r.sql.each(`SELECT sum(pages), total(words) / sum(pages) FROM index_hosts`, func(row *sqlite3.Stmt) {
		pages, meanBody = row.ColumnInt(0), row.ColumnFloat(1)
	})
	if err != nil {
		return nil, 0, err
	}
	match := expression(query.Include, " AND ")
	if req.Host != "" {
		var host int64 // 0 is no host's ID
		err := r.sql.each(`SELECT id FROM index_hosts WHERE name = lower(?)`,
			func(row *sqlite3.Stmt) { host = row.ColumnInt64(0) }, req.Host)
		if err != nil {
			return nil, 0, err
		}
		match += " AND " + hostWord(host)
	}
	if len(query.Exclude) > 0 {
		match = "(" + match + ") NOT (" + expression(query.Exclude, " OR ") + ")"
	}

	// A lone term's rarity scales every score alike, so it can wait for the count.
	lone := len(query.Include) == 1
	terms := make([]search.Evidence, len(query.Include))
	for i, term := range query.Include {
		terms[i] = search.Evidence{Rarity: 1, Words: len(term.Words)}
		if lone {
			break
		}
		matching, err := r.pagesWith(term)
		if err != nil || matching == 0 {
			return nil, 0, err
		}
		terms[i].Rarity = search.Rarity(matching, pages)
	}

	keep := min(req.Offset, pages) + min(req.Limit, pages)
	r.ranking = &ranking{terms: terms, meanBody: meanBody, keep: keep, byHost: req.Host != ""}
	defer func() { r.ranking = nil }()
	// Reading rank calls consider. That returns NULL, so no row has to leave SQLite.
	if err := r.sql.exec(`SELECT 1 FROM index_words(?, 'consider()') WHERE rank`, match); err != nil {
		return nil, 0, err
	}
	best, total = r.ranking.sorted(), r.ranking.total
	if lone {
		for i := range best {
			best[i].score *= search.Rarity(total, pages)
		}
	}
	return best, total, nil
}

// pagesWith returns the number of pages that have term.
func (r *reader) pagesWith(term search.Term) (n int, err error) {
	scan := func(row *sqlite3.Stmt) { n = row.ColumnInt(0) }
	if len(term.Words) == 1 && !term.Prefix { // the vocabulary takes half the time
		err = r.sql.each(`SELECT doc FROM index_vocabulary WHERE term = ?`, scan, term.Words[0])
	} else {
		err = r.sql.each(`SELECT count(*) FROM index_words(?)`, scan, term.String())
	}
	return n, err
}

// expression joins terms in FTS5's query language. Folded words need no escaping.
func expression(terms []search.Term, operator string) string {
	quoted := make([]string, len(terms))
	for i, term := range terms {
		quoted[i] = term.String()
	}
	return strings.Join(quoted, operator)
}
