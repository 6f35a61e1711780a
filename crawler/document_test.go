package crawler_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func onHTML(f func(d *crawler.Document)) crawler.Config {
	var mu sync.Mutex
	return crawler.Config{OnHTML: func(_ context.Context, d *crawler.Document) error {
		mu.Lock()
		defer mu.Unlock()
		f(d)
		return nil
	}}
}

func TestOnHTMLSeesEachHTMLPageDecoded(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/":      html("caf\xe9"+anchors("a.txt", "gone", "moved", "http://away.test/"), "Content-Type", "text/html; charset=latin1", "X-Shop", "1"),
		"/a.txt": html("", "Content-Type", "text/plain"), "/moved": redirect("/b"), "/b": html("<meta name=robots content=noindex,nofollow>" + anchors("c")),
	})
	seen := map[string][]string{}
	crawl(t, onHTML(func(d *crawler.Document) {
		seen[strings.TrimPrefix(d.URL, s.url)] = d.Links
		if d.URL == s.url+"/" {
			assert.Contains(t, string(d.HTML), "café")
			assert.Equal(t, "1", d.Header.Get("X-Shop"))
		}
	}), s.url)
	assert.Equal(t, map[string][]string{"/": {s.url + "/a.txt", s.url + "/gone", s.url + "/moved"}, "/b": nil}, seen)
}

func TestOnHTMLDropsAndAddsLinksWithinTheScope(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/docs/": links("dropped", "missing", "/blog"), "/docs/missing": reply(404, ""), "*": leaf})
	d := crawl(t, onHTML(func(d *crawler.Document) {
		if len(d.Links) > 0 {
			d.Links = append(d.Links[1:], "added#top", s.url+"/docs/added", "/shop", "mailto:a@b.test", "http://[")
		}
	}), s.url+"/docs/")
	d.crawl(crawler.Config{})
	assert.Equal(t, []string{"/docs/", "/docs/added", "/docs/missing"}, s.asked())
	assert.Equal(t, []string{s.url + "/docs/missing", s.url + "/docs/added", s.url + "/shop", s.url + "/blog"}, d.pages(s.url)["/docs/"].Links)
	assert.Len(t, d.broken(), 1)
}

func TestPageForWhichOnHTMLFailsIsOfferedAgain(t *testing.T) {
	t.Parallel()
	s, d, odd := serve(t, routes{"/": leaf}), newDB(t), errors.New("odd page")
	_, err := d.try(crawler.Config{OnHTML: func(context.Context, *crawler.Document) error { return odd }}, s.url)
	require.ErrorIs(t, err, odd)
	_, err = d.try(onHTML(func(d *crawler.Document) { d.Text("p[") }))
	require.ErrorContains(t, err, `"p[" is not a CSS selector`)
	assert.Empty(t, d.pages(""))
	d.crawl(onHTML(func(*crawler.Document) {}))
	assert.Equal(t, outcomes{"/": store.OK}, d.outcomes(s.url))
}

func TestDocumentFindsTextAttributesAndLinks(t *testing.T) {
	d := crawler.Document{URL: "http://site.test/a/b", HTML: []byte(`<base href=/shop/><script id=data>{"n": 1}</script>
		<p> Two <b>ro</b>pes<br>left<script>track()</script> <p>Next <img><img alt=Knot> <a href="x#y"></a><a></a><a href="tel:1"></a>`)}
	assert.Equal(t, "Two ropes left", d.Text("p"))
	assert.JSONEq(t, `{"n": 1}`, d.Text("#data"))
	assert.Empty(t, d.Text("h1"))
	assert.Equal(t, "Knot", d.Attr("img", "alt"))
	assert.Equal(t, []string{"http://site.test/shop/x"}, d.Hrefs("a"))
	assert.Len(t, d.Select("p"), 2)
}

func TestAPageTooDeepForSelectorsSaysSoAndKeepsItsLinks(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": html(strings.Repeat("<div>", 600) + anchors("a")), "/a": leaf})
	pages := crawl(t, onHTML(func(d *crawler.Document) { d.Links = d.Hrefs("a") }), s.url).pages(s.url)
	assert.Equal(t, store.Truncated, pages["/"].Outcome)
	assert.Contains(t, pages["/"].Error, "nest over 512 deep")
	assert.Equal(t, store.OK, pages["/a"].Outcome)
}

func TestCrawlLeavesNoFile(t *testing.T) {
	folder, scratch := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.html"), []byte("words"), 0o600))
	t.Chdir(scratch)
	t.Setenv("TMPDIR", scratch)
	var texts []string
	config := onHTML(func(d *crawler.Document) { texts = append(texts, d.Text("body")) })
	config.Seeds = []string{folder}
	require.NoError(t, crawler.Crawl(t.Context(), config))
	assert.Equal(t, []string{"words"}, texts, "the folder's listing is no page")
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}
