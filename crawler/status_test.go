package crawler_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func TestStatusNamesTheLimitAndTheRequestsInFlight(t *testing.T) {
	const host = "site.test"
	for _, c := range []struct {
		config   crawler.Config
		robots   string
		want     crawler.Limit
		requests int
	}{
		{crawler.Config{PerHost: 3}, "", crawler.Limit{Setting: "per-host", Reason: "3 requests at a time to one host", Host: host}, 3},
		{crawler.Config{Workers: 2}, "", crawler.Limit{Setting: "workers", Reason: "2 requests at a time"}, 2},
		{crawler.Config{Delay: time.Second}, "", crawler.Limit{Setting: "delay", Reason: "a pause of 1s between requests", Host: host}, 1},
		{crawler.Config{}, "User-agent: *\nCrawl-delay: 1", crawler.Limit{Reason: "Crawl-delay", Host: host}, 1},
		{crawler.Config{PerHost: 20}, "", crawler.Limit{}, 8},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := web{}
			s := w.add("http://"+host, routes{"/robots.txt": html(c.robots), "/": links(numbered(8)...), "*": new(gauge).slowLeaf(10 * time.Second)})
			c.config.Seeds, c.config.Transport = []string{s.url}, w
			running, err := crawler.New(c.config)
			require.NoError(t, err)
			time.AfterFunc(5*time.Second, func() {
				status := running.Status()
				assert.Equal(t, c.want, status.Limit)
				if assert.Len(t, status.Busy, 1) {
					assert.Equal(t, c.requests, status.Busy[0].Requests)
					assert.InDelta(t, 4, time.Since(status.Busy[0].Oldest).Seconds(), 1.1)
				}
			})
			require.NoError(t, running.Run(t.Context(), newMemoryDB(t)))
			assert.Zero(t, running.Status().Limit)
		})
	}
}

func TestStoreRecordsHowEachRunEnded(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		s := serve(t, routes{"/": links(numbered(9)...), "/gone": reply(404, ""), "*": leaf})
		latest := func() store.Run {
			run, err := d.LatestRun(t.Context())
			require.NoError(t, err)
			return run
		}
		_, err := d.try(crawler.Config{}, s.url+"/gone")
		require.Error(t, err)
		assert.Equal(t, store.Failed, latest().State)
		assert.Equal(t, err.Error(), latest().Cause)

		for _, graceful := range []bool{true, false} {
			ctx, cancel := context.WithCancel(t.Context())
			var c *crawler.Crawler
			c, err = crawler.New(crawler.Config{Seeds: []string{s.url}, OnPage: func(context.Context, store.Page) error {
				assert.Equal(t, store.Running, latest().State)
				map[bool]func(){true: c.Stop, false: cancel}[graceful]()
				return nil
			}})
			require.NoError(t, err)
			assert.Equal(t, graceful, c.Run(ctx, d) == nil)
			assert.Equal(t, store.Interrupted, latest().State)
			cancel()
		}

		d.crawl(crawler.Config{})
		assert.Equal(t, store.Finished, latest().State)
		assert.WithinRange(t, latest().Ended, latest().Started, time.Now().Add(time.Second))
	})
}
