package search_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/bench/internal/sites"
	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/web"
)

// BenchmarkSearchDuringCrawl is the median search over HTTP, by one of 64 clients that
// search without a pause for as long as it takes to crawl the Python
// documentation into the same store. Any error fails the benchmark. bleve is
// absent because another process cannot search it while it is written.
func BenchmarkSearchDuringCrawl(b *testing.B) {
	const clients = 64
	queries := []string{"the", "asyncio queue", `"context manager"`, "dict* -list", "import os", "unicodedata"}
	seed := sites.Python.Serve(b)
	var times []time.Duration
	for b.Loop() {
		st := openStore(b, filepath.Join(b.TempDir(), "crawl.db"))
		server := httptest.NewServer(web.Handler(st, web.Options{}))
		b.Cleanup(server.Close)
		server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = clients

		c, err := crawler.New(crawler.Config{Seeds: []string{seed}})
		require.NoError(b, err)
		crawled := make(chan struct{})
		var group errgroup.Group
		group.Go(func() error {
			defer close(crawled)
			return c.Run(b.Context(), st)
		})
		each := make([][]time.Duration, clients)
		for client := range clients {
			group.Go(func() error {
				for n := client; ; n++ {
					start := time.Now()
					if err := searchOverHTTP(server, queries[n%len(queries)]); err != nil {
						return err
					}
					each[client] = append(each[client], time.Since(start))
					select {
					case <-crawled:
						return nil
					default:
					}
				}
			})
		}
		require.NoError(b, group.Wait())
		times = append(times, slices.Concat(each...)...)
	}
	reportTimes(b, times)
	b.ReportMetric(float64(len(times))/b.Elapsed().Seconds(), "searches/s")
}

func searchOverHTTP(server *httptest.Server, query string) error {
	response, err := server.Client().Get(server.URL + "/search.json?q=" + url.QueryEscape(query))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var results search.Results
	if err := json.NewDecoder(response.Body).Decode(&results); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || len(results.Hits) != min(results.Total, search.DefaultLimit) {
		return fmt.Errorf("%s: %s with %d hits of %d", query, response.Status, len(results.Hits), results.Total)
	}
	return nil
}
