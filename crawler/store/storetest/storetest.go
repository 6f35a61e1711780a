// Package storetest checks that an implementation of [store.Store] keeps the
// promises on which the crawler relies.
package storetest

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

// Run runs the suite. Each of its tests calls create for an empty crawl, and may
// call open more than once, one at a time. Run closes what it opens.
func Run(t *testing.T, create func(t *testing.T) (open func() store.Store)) {
	for _, test := range slices.Concat(queueTests, graphTests, readTests, searchTests, runTests, randomTests()) {
		t.Run(test.name, func(t *testing.T) {
			c := &crawl{t: t, open: create(t)}
			c.start()
			t.Cleanup(c.stop)
			test.run(t, c)
		})
	}
}

type test struct {
	name string
	run  func(*testing.T, *crawl)
}

// The URLs of the tests. Those under outside are not admitted.
const (
	site    = "http://site.test/"
	other   = "http://other.test:8080/"
	outside = "http://outside.test/"
)

func admit(url string) bool { return store.HostOf(url) != store.HostOf(outside) }

// A crawl drives a session by hand.
type crawl struct {
	t       *testing.T
	open    func() store.Store
	store   store.Store
	session store.Session
	leased  map[string]bool
	tasks   map[string]store.Task // handed out and not committed, by URL
}

func (c *crawl) start() {
	c.store, c.leased, c.tasks = c.open(), map[string]bool{}, map[string]store.Task{}
	var err error
	c.session, err = c.store.Join(c.t.Context())
	require.NoError(c.t, err)
}

func (c *crawl) stop() {
	require.NoError(c.t, c.session.Close())
	require.NoError(c.t, c.store.Close())
}

func (c *crawl) restart() {
	c.stop()
	c.start()
}

func (c *crawl) claim(demand store.Demand) store.Supply {
	c.t.Helper()
	supply, err := c.session.Claim(c.t.Context(), demand)
	require.NoError(c.t, err)
	for host := range demand.Release {
		delete(c.leased, host)
		for url := range c.tasks {
			if store.HostOf(url) == host {
				delete(c.tasks, url)
			}
		}
	}
	for _, host := range supply.Hosts {
		require.False(c.t, c.leased[host.Name], "%s was leased twice", host.Name)
		c.leased[host.Name] = true
	}
	for _, task := range supply.Tasks {
		require.NotContains(c.t, c.tasks, task.URL, "handed out twice")
		c.tasks[task.URL] = task
	}
	return supply
}

// claimAll claims whatever is queued.
func (c *crawl) claimAll() store.Supply {
	c.t.Helper()
	demand := store.Demand{Hosts: 100, PerHost: 100_000, More: map[string]int{}}
	for host := range c.leased {
		demand.More[host] = demand.PerHost
	}
	return c.claim(demand)
}

// queued returns the URLs that are queued, having claimed them.
func (c *crawl) queued() []string {
	c.t.Helper()
	c.claimAll()
	urls := []string{}
	for url := range c.tasks {
		urls = append(urls, url)
	}
	slices.Sort(urls)
	return urls
}

func (c *crawl) commit(batch store.Batch) {
	c.t.Helper()
	batch.Admit = admit
	refused, err := c.session.Commit(c.t.Context(), batch)
	require.NoError(c.t, err)
	require.Empty(c.t, refused)
	for _, result := range batch.Results {
		delete(c.tasks, result.Task.URL)
	}
}

func (c *crawl) seed(urls ...string) {
	c.t.Helper()
	var batch store.Batch
	for _, url := range urls {
		batch.Seeds = append(batch.Seeds, store.Seed{URL: url})
	}
	c.commit(batch)
}

func (c *crawl) record(results ...store.Result) {
	c.t.Helper()
	c.commit(store.Batch{Results: results})
}

// task returns the task for url, which must be queued.
func (c *crawl) task(url string) store.Task {
	c.t.Helper()
	if _, ok := c.tasks[url]; !ok {
		c.claimAll()
	}
	require.Contains(c.t, c.tasks, url, "not queued")
	return c.tasks[url]
}

func (c *crawl) result(url string, outcome store.Outcome, links ...string) store.Result {
	c.t.Helper()
	r := store.Result{Task: c.task(url), Page: store.Page{URL: url, Outcome: outcome, Links: links, Fetched: time.Unix(1e9, 0)}}
	if outcome != store.Skipped {
		r.Detail = store.Complete
	}
	return r
}

func (c *crawl) ok(url string, links ...string) store.Result {
	c.t.Helper()
	return c.result(url, store.OK, links...)
}

// indexed returns a result for a page that can be searched. Its canonical URL may be url.
func (c *crawl) indexed(url, canonical, text string) store.Result {
	c.t.Helper()
	r := c.ok(url)
	r.Page.Title, r.Page.Text, r.Page.Canonical = "Title", text, canonical
	r.Index = store.Analyze(&r.Page)
	return r
}

func (c *crawl) refresh() {
	c.t.Helper()
	require.NoError(c.t, c.session.Refresh(c.t.Context()))
}

func (c *crawl) pages(filter store.Filter) []store.Page {
	c.t.Helper()
	var pages []store.Page
	for page, err := range c.store.Pages(c.t.Context(), filter) {
		require.NoError(c.t, err)
		pages = append(pages, page)
	}
	return pages
}

func (c *crawl) depths() map[string]int {
	c.t.Helper()
	depths := map[string]int{}
	for _, page := range c.pages(store.Filter{Brief: true}) {
		depths[page.URL] = page.Depth
	}
	return depths
}

func (c *crawl) counts() store.Counts {
	c.t.Helper()
	counts, err := c.store.Counts(c.t.Context())
	require.NoError(c.t, err)
	return counts
}

// hits returns the URLs that a search finds, sorted.
func (c *crawl) hits(query string) []string {
	c.t.Helper()
	return c.search(search.Request{Query: query})
}

func (c *crawl) search(req search.Request) []string {
	c.t.Helper()
	req.Limit = 100
	results, err := c.store.Search(c.t.Context(), req)
	require.NoError(c.t, err)
	urls := []string{}
	for _, hit := range results.Hits {
		urls = append(urls, hit.URL)
	}
	slices.Sort(urls)
	return urls
}

func urlsOf(tasks []store.Task) []string {
	urls := []string{}
	for _, task := range tasks {
		urls = append(urls, task.URL)
	}
	return urls
}
