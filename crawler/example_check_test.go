package crawler_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/store"
)

// Check a site's build before it is published.
func ExampleConfig_check() {
	public, err := os.MkdirTemp("", "public")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(public) }()
	err = os.CopyFS(public, fstest.MapFS{
		"index.html":       {Data: []byte(`<img src="/project/logo.png" alt="Logo"> <a href="guide/#instal">Install</a>`)},
		"guide/index.html": {Data: []byte(`<h2 id="install">Install</h2> <a href="https://go.dev/">Go</a>`)},
	})
	if err != nil {
		log.Panic(err)
	}

	ctx, st := context.Background(), memory.New()
	c, err := crawler.New(crawler.Config{Seeds: []string{public}, BaseURL: "https://example.org/project/", Check: true, NoIndex: true})
	if err != nil {
		log.Panic(err)
	}
	if err := c.Run(ctx, st); err != nil {
		log.Panic(err)
	}
	report, err := store.ReportLinks(ctx, st)
	if err != nil {
		log.Panic(err)
	}
	for _, page := range report.ByPage() {
		fmt.Println(page.Page)
		for _, fault := range page.Faults {
			fmt.Printf("  %s (%s): %s\n", fault.Href, fault.Text, fault.Link.Error)
		}
	}
	fmt.Println("not checked:", report.Unchecked[0].URLs)
	// Output:
	// https://example.org/project/index.html
	//   /project/logo.png (Logo): 404 Not Found
	//   guide/#instal (Install): the page has no such fragment
	// not checked: [https://go.dev/]
}
