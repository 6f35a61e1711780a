package crawler_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing/fstest"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

// newSite serves three linked pages on loopback. One of their links is broken.
func newSite() *httptest.Server {
	return httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.html": {Data: []byte(`<title>Home</title><a href="knots.html">Knots</a>`)},
		"knots.html": {Data: []byte(`<title>Knots</title><p>A braid has three strands.<p><a href="ropes.html">Ropes</a>`)},
		"ropes.html": {Data: []byte(`<title>Ropes</title><a href="hemp.html">Hemp</a>`)},
	}))
}

// newShop serves two products, which are listed on two pages, and a basket.
func newShop() *httptest.Server {
	return httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.html":  {Data: []byte(`<a class=product href=hemp.html>Hemp</a> <a rel=next href=more.html>More</a> <a href=basket.html>Basket</a>`)},
		"more.html":   {Data: []byte(`<meta charset=utf-8><a class=product href=silk.html>Silk</a>`)},
		"hemp.html":   {Data: []byte(`<h1>Hemp rope</h1><p class=price>€12`)},
		"silk.html":   {Data: []byte(`<h1>Silk cord</h1><p class=price>€30`)},
		"basket.html": {Data: []byte(`<h1>Total</h1><p class=price>€0`)},
	}))
}

// newStore opens a store in a temporary folder.
func newStore() (st *sqlite.Store, remove func()) {
	dir, err := os.MkdirTemp("", "crawl")
	if err != nil {
		log.Fatal(err)
	}
	if st, err = sqlite.Open(context.Background(), filepath.Join(dir, "crawl.db")); err != nil {
		log.Fatal(err)
	}
	return st, func() { _, _ = st.Close(), os.RemoveAll(dir) }
}

func Example() {
	ctx := context.Background()
	site := newSite()
	defer site.Close()
	st, remove := newStore()
	defer remove()

	c, err := crawler.New(crawler.Config{
		Seeds: []string{site.URL},
		OnPage: func(_ context.Context, page store.Page) error {
			fmt.Printf("%d %q\n", page.Status, page.Title)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(ctx, st); err != nil {
		log.Fatal(err)
	}

	results, err := st.Search(ctx, search.Request{Query: "strands"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("found:", results.Hits[0].Title)
	// Output:
	// 200 "Home"
	// 200 "Knots"
	// 200 "Ropes"
	// 404 ""
	// found: Knots
}

// Extracts a name and a price from each product, and follows only the links that
// lead to products.
func ExampleCrawl() {
	shop := newShop()
	defer shop.Close()

	err := crawler.Crawl(context.Background(), crawler.Config{
		Seeds: []string{shop.URL},
		OnHTML: func(_ context.Context, d *crawler.Document) error {
			if price := d.Text(".price"); price != "" {
				fmt.Println(d.Text("h1"), price)
			}
			d.Links = d.Hrefs("a.product, a[rel=next]")
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// Hemp rope €12
	// Silk cord €30
}

// A link check needs no text.
func Example_brokenLinks() {
	ctx := context.Background()
	site := newSite()
	defer site.Close()
	st, remove := newStore()
	defer remove()

	c, err := crawler.New(crawler.Config{Seeds: []string{site.URL}, NoIndex: true})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(ctx, st); err != nil {
		log.Fatal(err)
	}

	links, err := store.BrokenLinks(ctx, st)
	if err != nil {
		log.Fatal(err)
	}
	for _, link := range links {
		fmt.Printf("%s: %s, on %s\n", path.Base(link.URL), link.Error, path.Base(link.Referrers[0]))
	}
	// Output: hemp.html: 404 Not Found, on ropes.html
}

// Each run goes on from what the store holds.
func Example_resume() {
	site := newSite()
	defer site.Close()
	st, remove := newStore()
	defer remove()

	for _, config := range []crawler.Config{
		{Seeds: []string{site.URL}, MaxPages: 2},
		{MaxPages: 100}, // takes up what the limit kept out
		{Refresh: true}, // asks for every page again
	} {
		c, err := crawler.New(config)
		if err != nil {
			log.Fatal(err)
		}
		if err := c.Run(context.Background(), st); err != nil {
			log.Fatal(err)
		}
		status := c.Status()
		fmt.Println(status.Outcomes, "unchanged:", status.Unchanged)
	}
	// Output:
	// map[ok:2 skipped:1] unchanged: 0
	// map[broken:1 ok:3] unchanged: 0
	// map[broken:1 ok:3] unchanged: 3
}
