package sqlite

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/crawler/search"
)

// A testIndex is a store whose index is written directly, with no crawl.
type testIndex struct {
	*Store
	t      *testing.T
	writer *writer
}

// A testDoc is found under its ID, which serves as its URL. With neither title
// nor text it is removed.
type testDoc struct {
	id                int
	host, title, text string
}

func newTestIndex(t *testing.T, docs ...testDoc) testIndex {
	t.Helper()
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "crawl.db"))
	require.NoError(t, err)
	w, err := newWriter(s)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, w.sql.exec(`INSERT INTO index_words (index_words) VALUES ('integrity-check')`))
		assert.NoError(t, w.sql.disconnect())
		assert.NoError(t, s.Close())
	})
	x := testIndex{s, t, w}
	require.NoError(t, x.put(docs...))
	return x
}

func (x testIndex) put(docs ...testDoc) error {
	sql := x.writer.sql
	return sql.transact(x.t.Context(), `BEGIN IMMEDIATE`, func() error {
		var changes []indexChange
		for _, d := range docs {
			change := indexChange{page: int64(d.id), host: d.host}
			if d.title+d.text != "" {
				change.doc = new(search.Analyze(d.title, d.text))
			}
			changes = append(changes, change)
			err := sql.exec(`REPLACE INTO pages (id, status, error, content_type, canonical, fetched, url, title, text)
				VALUES (?1, 200, '', '', '', 0, ?1, ?2, ?3)`, d.id, d.title, d.text)
			if err != nil {
				return err
			}
		}
		return updateIndex(sql.conn, changes)
	})
}

// ask returns the URLs of the hits, separated by spaces.
func (x testIndex) ask(req search.Request) string {
	x.t.Helper()
	results, err := x.Search(x.t.Context(), req)
	require.NoError(x.t, err, req.Query)
	var urls []string
	for _, hit := range results.Hits {
		urls = append(urls, hit.URL)
	}
	return strings.Join(urls, " ")
}

func (x testIndex) find(query string) string {
	x.t.Helper()
	return x.ask(search.Request{Query: query})
}

func TestSearchUnderstandsWhatPeopleType(t *testing.T) {
	x := newTestIndex(t,
		testDoc{1, "a", "Café", "Call foo.bar() from C++ or not"},
		testDoc{2, "a", "Bar", "foo, then C"},
		testDoc{3, "a", "旅行", "東京都に行きます。한국어를 배웁니다"},
		testDoc{4, "a", "", "北京。都市 " + strings.Repeat("long", 100)},
	)
	for query, want := range map[string]string{
		"CAFE": "1", "caf*": "1", "caf": "", "bar foo": "2 1", `"foo bar"`: "1", "foo.bar()": "1", `"foo b"*`: "1",
		`"bar foo"`: "", "foo -call": "2", `foo -"foo bar" -nothing`: "2", "foo -caf*": "2", "-foo": "", "foo -foo": "",
		"c++": "1", "c": "2", "OR NOT": "1", `"`: "", `"foo bar`: "1", "'; --": "", "*": "", "": "", "title:foo": "",
		"京都": "3", "京": "4 3", "旅": "3", "한국": "3", "都東": "", "§1": "", "foo\x00then": "2",
		strings.Repeat("long", 100): "4",
	} {
		assert.Equal(t, want, x.find(query), "%q", query)
	}
}

func TestLongestQueriesAreAnswered(t *testing.T) {
	var words []string
	for i := range 400 {
		words = append(words, fmt.Sprint(i))
	}
	x := newTestIndex(t, testDoc{1, "a", "x", strings.Join(words, " ")})
	assert.Equal(t, "1", x.find(strings.Join(words, " ")))
	assert.Equal(t, "1", x.find(strings.Join(words, ".")))
	assert.Empty(t, x.find("x -"+strings.Join(words, " -")))
	_, err := x.Search(t.Context(), search.Request{Query: strings.Repeat("x ", search.MaxQueryBytes)})
	assert.ErrorIs(t, err, search.ErrBadRequest)
}

func TestRanking(t *testing.T) {
	filler := func(n int) string { return strings.Repeat(" lorem", n) }
	for name, c := range map[string]struct {
		query         string
		worse, better testDoc
	}{
		"more often":    {"fox", testDoc{text: "fox" + filler(9)}, testDoc{text: "fox fox" + filler(8)}},
		"shorter":       {"fox", testDoc{text: "fox" + filler(100)}, testDoc{text: "fox" + filler(10)}},
		"rarer":         {"fox lorem", testDoc{text: "fox lorem lorem"}, testDoc{text: "fox fox lorem"}},
		"in the title":  {"fox", testDoc{title: "Dogs", text: strings.Repeat("fox ", 50)}, testDoc{title: "The quick brown fox", text: filler(50)}},
		"whole name":    {"map", testDoc{title: "Uses of Map | Docs", text: "map map map"}, testDoc{title: "Map | The Long Docs", text: "map"}},
		"numbered":      {"index types", testDoc{title: "Types", text: "index types types"}, testDoc{title: "11.2. Index Types", text: "index types"}},
		"shorter title": {"map", testDoc{title: "Docs | Uses of Map", text: "map"}, testDoc{title: "Docs | Map", text: "map"}},
	} {
		c.worse.id, c.better.id = 1, 2
		x := newTestIndex(t, c.worse, c.better, testDoc{id: 3, text: filler(10)})
		assert.Equal(t, "2 1", x.find(c.query), name)
	}
}

func TestPagesOfResultsFitTogether(t *testing.T) {
	var docs []testDoc
	for id := 1; id <= 50; id++ { // with many ties
		docs = append(docs, testDoc{id: id, text: strings.Repeat("word ", 1+id%4)})
	}
	x := newTestIndex(t, docs...)
	var pages []string
	for offset := 0; offset < 50; offset += 7 {
		pages = append(pages, x.ask(search.Request{Query: "word", Limit: 7, Offset: offset}))
	}
	assert.Equal(t, x.ask(search.Request{Query: "word", Limit: math.MaxInt}), strings.Join(pages, " "))

	past, err := x.Search(t.Context(), search.Request{Query: "word", Limit: math.MaxInt, Offset: math.MaxInt})
	require.NoError(t, err)
	assert.Equal(t, search.Results{Total: 50, Hits: []search.Hit{}}, past)
}

func TestSearchesSeeWholeCommits(t *testing.T) {
	version := func(n int) []testDoc {
		text := fmt.Sprint("version ", n)
		return []testDoc{{id: 1, text: text}, {id: 2, text: text}}
	}
	x := newTestIndex(t, version(0)...)
	group, ctx := errgroup.WithContext(t.Context())
	for range 64 {
		group.Go(func() error {
			for range 5 {
				r, err := x.Search(ctx, search.Request{Query: "version"})
				if err != nil {
					return err
				}
				if r.Total != 2 || len(r.Hits) != 2 || r.Hits[0].Snippet != r.Hits[1].Snippet {
					return fmt.Errorf("saw part of a commit: %+v", r)
				}
			}
			return nil
		})
	}
	for n := range 30 {
		assert.NoError(t, x.put(version(n)...))
	}
	require.NoError(t, group.Wait())
}

func TestSearchStopsWhenItsContextEnds(t *testing.T) {
	var docs []testDoc
	for id := 1; id <= 1000; id++ {
		docs = append(docs, testDoc{id: id, text: "word"})
	}
	x := newTestIndex(t, docs...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	finished := false
	require.NoError(t, x.read(ctx, func(sql *statements) error { // the next search gets this connection
		return sql.conn.Trace(sqlite3.TRACE_STMT|sqlite3.TRACE_ROW, func(event sqlite3.TraceEvent, stmt, _ any) error {
			if stmt, ok := stmt.(*sqlite3.Stmt); ok && strings.Contains(stmt.SQL(), "index_words_idx") {
				cancel()
			} else if ok && strings.Contains(stmt.SQL(), "FROM pages") {
				finished = true
			}
			return nil
		})
	}))
	_, err := x.Search(ctx, search.Request{Query: "word"})
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, finished)
	assert.Equal(t, "1", x.ask(search.Request{Query: "word", Limit: 1}), "the connection is fit for use")
}

func TestDocIDsAscendAndKeepLengthsRoughly(t *testing.T) {
	var last docID
	for _, body := range []int{50_000, 0, 1, 2, 30, 4000} {
		id := last.next(search.Lengths{Body: body, Title: 7, Name: 99})
		assert.Greater(t, id, last)
		got := id.lengths()
		assert.InDelta(t, body, got.Body, 0.1*float64(body))
		assert.Equal(t, search.Lengths{Body: got.Body, Title: 7, Name: maxTitle}, got)
		last = id
	}
}
