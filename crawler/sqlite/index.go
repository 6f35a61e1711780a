package sqlite

import (
	"errors"
	"math"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/braid/braid/crawler/internal/ranking"
	"github.com/braid/braid/crawler/search"
)

// indexSchema creates the search index. FTS5 is given words that
// [search.Analyze] has already folded, so its plainest tokenizer only has to
// split them at spaces, and it keeps no text of its own. Searches read it with
// package segments.
//
// A large hashsize makes a commit write one segment, and a high automerge
// rewrites each word fewer times as the index grows. With crisismerge well above
// that, a merge is spread over many commits rather than stalling one.
const indexSchema = `
CREATE VIRTUAL TABLE index_words USING fts5(
	title, body, host,
	content = '', contentless_delete = 1, tokenize = "ascii tokenchars '+#'");
INSERT INTO index_words (index_words, rank) VALUES ('hashsize', 16777216), ('automerge', 16), ('crisismerge', 64);

CREATE TABLE index_hosts (
	id    INTEGER PRIMARY KEY,
	name  TEXT NOT NULL UNIQUE,
	pages INTEGER NOT NULL, -- how many are indexed
	words INTEGER NOT NULL  -- in their bodies together
) STRICT;

CREATE TABLE index_docs (
	id    INTEGER PRIMARY KEY, -- a docID, and the row in index_words
	page  INTEGER NOT NULL UNIQUE,
	host  INTEGER NOT NULL,
	words INTEGER NOT NULL
) STRICT;
`

// A docID names one version of a page in the index. Its high bits count up,
// because FTS5 is fast only for ascending rows. Its low bits hold the page's
// lengths, roughly, which spares ranking a look-up for every matching page.
type docID int64

const (
	bodyBits    = 6 // the body's length, on a logarithmic scale
	bodySteps   = 4 // steps of that scale to a doubling
	titleBits   = 4 // the title's length, and again the name's
	lengthsBits = bodyBits + 2*titleBits
	maxBody     = 1<<bodyBits - 1
	maxTitle    = 1<<titleBits - 1
)

// next returns the ID that follows id for a page with the given lengths.
func (id docID) next(n search.Lengths) docID {
	body := int(math.Round(bodySteps * math.Log2(float64(1+n.Body))))
	lengths := min(body, maxBody)<<(2*titleBits) | min(n.Title, maxTitle)<<titleBits | min(n.Name, maxTitle)
	return (id>>lengthsBits+1)<<lengthsBits | docID(lengths)
}

func (id docID) lengths() search.Lengths {
	return search.Lengths{
		Body:  bodyLengths[id>>(2*titleBits)&maxBody],
		Title: int(id >> titleBits & maxTitle),
		Name:  int(id & maxTitle),
	}
}

var bodyLengths = func() (words [maxBody + 1]int) {
	for step := range words {
		words[step] = int(math.Round(math.Exp2(float64(step)/bodySteps))) - 1
	}
	return words
}()

// registerIndex lets conn create and update the index.
func registerIndex(conn *sqlite3.Conn) error { return fts5.Register(conn) }

// An indexChange replaces what the index holds for a page.
type indexChange struct {
	page int64
	host string
	doc  *search.Document // nil removes the page, if it is there
}

// updateIndex applies changes, in order, within the caller's transaction. Call
// it last: a later statement may make FTS5 write out a segment early.
func updateIndex(conn *sqlite3.Conn, changes []indexChange) (err error) {
	if len(changes) == 0 {
		return nil
	}
	sql := statements{conn: conn}
	defer func() { err = errors.Join(err, sql.close()) }()

	final := make(map[int64]int, len(changes)) // the last change to each page
	for i, c := range changes {
		final[c.page] = i
	}
	for _, c := range changes {
		if err := removeDoc(&sql, c.page); err != nil {
			return err
		}
	}
	var last docID
	err = sql.each(`SELECT max(id) FROM index_docs`, func(row *sqlite3.Stmt) { last = docID(row.ColumnInt64(0)) })
	if err != nil {
		return err
	}

	// The small tables come first, for the same reason that the caller's do.
	type addition struct {
		id   docID
		host int64
		doc  *search.Document
	}
	additions := make([]addition, 0, len(final))
	for i, c := range changes {
		if c.doc == nil || final[c.page] != i {
			continue
		}
		last = last.next(c.doc.Lengths)
		host, err := listDoc(&sql, last, c)
		if err != nil {
			return err
		}
		additions = append(additions, addition{last, host, c.doc})
	}
	for _, a := range additions {
		err := sql.exec(`INSERT INTO index_words (rowid, title, body, host) VALUES (?, ?, ?, ?)`,
			int64(a.id), a.doc.Title, a.doc.Body, ranking.HostWord(a.host))
		if err != nil {
			return err
		}
	}
	return nil
}

// listDoc enters a page in index_docs and its host's totals, and returns the host's ID.
func listDoc(sql *statements, id docID, c indexChange) (host int64, err error) {
	words := int64(c.doc.Lengths.Body)
	err = sql.each(`
		INSERT INTO index_hosts (name, pages, words) VALUES (?1, 1, ?2)
		ON CONFLICT DO UPDATE SET pages = pages + 1, words = words + ?2 RETURNING id`,
		func(row *sqlite3.Stmt) { host = row.ColumnInt64(0) }, c.host, words)
	if err != nil {
		return 0, err
	}
	return host, sql.exec(`INSERT INTO index_docs VALUES (?, ?, ?, ?)`, int64(id), c.page, host, words)
}

// removeDoc takes a page out of the index, if it is there.
func removeDoc(sql *statements, page int64) error {
	var id, host, words int64
	err := sql.each(`SELECT id, host, words FROM index_docs WHERE page = ?`, func(row *sqlite3.Stmt) {
		id, host, words = row.ColumnInt64(0), row.ColumnInt64(1), row.ColumnInt64(2)
	}, page)
	if err != nil || id == 0 {
		return err
	}
	if err := sql.exec(`UPDATE index_hosts SET pages = pages - 1, words = words - ? WHERE id = ?`, words, host); err != nil {
		return err
	}
	if err := sql.exec(`DELETE FROM index_docs WHERE id = ?`, id); err != nil {
		return err
	}
	return sql.exec(`DELETE FROM index_words WHERE rowid = ?`, id)
}
