// Package search_test compares the speed of the crawler's search with bleve's, and
// its answers with Pagefind's.
package search_test

import (
	"context"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/programs"
	"github.com/braid/braid/bench/internal/sites"
	"github.com/braid/braid/bench/search/peer"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

var indexDir = flag.String("indexes", "", "keep the indexes in this `directory`, and use those that are there")

func TestMain(m *testing.M) {
	flag.Parse()
	if *indexDir == "" {
		dir, err := os.MkdirTemp("", "braid-search")
		if err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(dir) //nolint:errcheck // nothing is left to do about it
		*indexDir = dir
	}
	m.Run()
}

// A corpus is some sites, with an index of them for each engine.
type corpus struct {
	name  string
	sites []*sites.Site
}

var allSites = corpus{"all", sites.Tuned}

func (c corpus) storePath() string { return filepath.Join(*indexDir, c.name+".db") }
func (c corpus) blevePath() string { return filepath.Join(*indexDir, c.name+".bleve") }

func missing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

// An engine is one side of a comparison.
type engine struct {
	name   string
	search func(context.Context, search.Request) (search.Results, error)
}

// openEngines builds both indexes unless they exist. bleve is given the titles
// and text that the crawl extracted.
func (c corpus) openEngines(b *testing.B) (braid, bleve engine) {
	b.Helper()
	if missing(c.blevePath()) {
		require.NoError(b, peer.Create(b.Context(), c.blevePath(), c.pages(b)))
	}
	index, err := peer.Open(c.blevePath())
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, index.Close()) })
	return engine{"braid", c.openStore(b).Search}, engine{"bleve", index.Search}
}

// openStore crawls the sites, unless that has been done.
func (c corpus) openStore(b *testing.B) *sqlite.Store {
	b.Helper()
	if missing(c.storePath()) {
		var seeds []string
		for _, site := range c.sites {
			seeds = append(seeds, site.Serve(b))
		}
		c.crawl(b, seeds...)
	}
	return openStore(b, c.storePath())
}

// crawl runs the crawl command on the corpus's store.
func (c corpus) crawl(b *testing.B, args ...string) {
	b.Helper()
	require.NoError(b, os.MkdirAll(*indexDir, 0o750))
	args = append([]string{"crawl", "--db", c.storePath()}, args...)
	out, err := exec.CommandContext(b.Context(), programs.Crawler(b), args...).CombinedOutput()
	require.NoError(b, err, "%s", out)
}

func openStore(b *testing.B, path string) *sqlite.Store {
	b.Helper()
	st, err := sqlite.Open(b.Context(), path)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, st.Close()) })
	return st
}

// pages returns the distinct pages that have text, in an order that
// depends on neither the crawl nor its ports, so that samples are repeatable.
func (c corpus) pages(b *testing.B) (pages []peer.Page) {
	b.Helper()
	seen := map[peer.Page]bool{}
	for page, err := range c.openStore(b).Pages(b.Context(), store.Filter{Outcome: store.OK}) {
		require.NoError(b, err)
		if content := (peer.Page{Title: page.Title, Text: page.Text}); page.Text != "" && !seen[content] {
			seen[content] = true
			pages = append(pages, peer.Page{URL: page.URL, Title: page.Title, Text: page.Text})
		}
	}
	slices.SortFunc(pages, func(p, q peer.Page) int {
		if p.Title != q.Title {
			return strings.Compare(p.Title, q.Title)
		}
		return strings.Compare(p.Text, q.Text)
	})
	return pages
}
