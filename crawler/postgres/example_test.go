package postgres_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/postgres"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/internal/exampletest"
	"github.com/braid/braid/internal/pgtest"
)

// Every process that runs this with the same database works on the same crawl.
func Example() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html><title>Menu</title>Crème brûlée")
	}))
	defer site.Close()

	ctx := context.Background()
	st, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer st.Close()

	c, err := crawler.New(crawler.Config{Seeds: []string{site.URL}})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.Run(ctx, st); err != nil { // returns when no worker has work left
		log.Fatal(err)
	}
	results, err := st.Search(ctx, search.Request{Query: "creme"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results.Hits[0].Title)
}

// The example needs a server, so it has no Output comment and is run from here.
func TestExampleRuns(t *testing.T) {
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	assert.Equal(t, "Menu\n", exampletest.Output(t, Example))
}
