package web_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/web"
)

// A service mounts the pages under a prefix of its own.
func ExampleHandler() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is only an example's scratch space
	crawl, err := sqlite.Open(context.Background(), filepath.Join(dir, "crawl.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer crawl.Close()

	mux := http.NewServeMux()
	mux.Handle("/docs/", http.StripPrefix("/docs", web.Handler(crawl, web.Options{})))

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest("GET", "/docs/search.json?q=otter", nil))
	fmt.Print(response.Body)
	// Output: {"query":"otter","page":1,"pages":0,"total":0,"hits":[]}
}
