package account_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/memory"
)

// A crawl that met a limit is incomplete, and can say what that cost one page.
func ExampleReader() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html><a href="/guide">Guide</a>`)
	}))
	defer site.Close()
	ctx, crawl := context.Background(), memory.New()
	c, err := crawler.New(crawler.Config{Seeds: []string{site.URL}, MaxDepth: new(0)})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(ctx, crawl); err != nil {
		log.Fatal(err)
	}

	reader := account.NewReader(crawl)
	a, err := reader.Account(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.State, "-", a.Gaps[0].What)
	guide, err := reader.Why(ctx, "/guide")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(guide.Reason)
	// Output:
	// incomplete - 1 URL was skipped because the depth limit of 0 was reached
	// It was skipped because the depth limit of 0 was reached. To go further, run again with a higher --max-depth.
}
