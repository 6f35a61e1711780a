package crawler_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

func Example() {
	ctx := context.Background()
	site := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.html": {Data: []byte(`<title>Home</title><a href="knots.html">Knots</a>`)},
		"knots.html": {Data: []byte(`<title>Knots</title><p>A braid has three strands.`)},
	}))
	defer site.Close()
	dir, err := os.MkdirTemp("", "crawl")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	db, err := sqlite.Open(ctx, filepath.Join(dir, "crawl.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	c, err := crawler.New(crawler.Config{
		Seeds: []string{site.URL},
		OnPage: func(_ context.Context, page store.Page) error {
			fmt.Println(page.Outcome, page.Title)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(ctx, db); err != nil {
		log.Fatal(err)
	}

	results, err := db.Search(ctx, search.Request{Query: "strands"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results.Hits[0].Snippet)
	// Output:
	// ok Home
	// ok Knots
	// A braid has three strands.
}
