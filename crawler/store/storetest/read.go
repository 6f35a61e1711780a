package storetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

var readTests = []test{
	{"RecordComesBackAsItWasCommitted", func(t *testing.T, c *crawl) {
		c.seed(site, site+"known")
		result := c.ok(site)
		result.Page = store.Page{
			URL: site, Outcome: store.Truncated, Status: 200, Error: "too large", ContentType: "text/html",
			Title: `It's "é" \ 日本`, Text: "text", Canonical: other, Fetched: time.Unix(1_700_000_000, 0),
			Links: []string{site + "z", outside, site + "known", site},
		}
		c.record(result)
		c.restart()
		pages := c.pages(store.Filter{})
		require.Len(t, pages, 1, "URLs that were not tried have no record")
		assert.True(t, result.Page.Fetched.Equal(pages[0].Fetched))
		pages[0].Fetched = result.Page.Fetched
		assert.Equal(t, result.Page, pages[0])

		brief := c.pages(store.Filter{Brief: true})[0]
		assert.Equal(t, result.Page.Title, brief.Title)
		assert.Empty(t, brief.Text)
		assert.Empty(t, brief.Links)
	}},

	{"FiltersAndCountsLeaveOutUnlistedRecords", func(t *testing.T, c *crawl) {
		c.seed(site+"c", site+"b", site+"a", site+"unlisted", site+"queued")
		unlisted := c.ok(site+"unlisted", site+"b")
		unlisted.Unlisted = true
		c.record(c.ok(site+"a"), c.result(site+"b", store.Broken), c.ok(site+"c"), unlisted)
		urls := func(filter store.Filter) (urls []string) {
			for _, page := range c.pages(filter) {
				urls = append(urls, page.URL)
			}
			return urls
		}
		assert.Equal(t, []string{site + "c", site + "b", site + "a"}, urls(store.Filter{}))
		assert.Equal(t, []string{site + "b"}, urls(store.Filter{Outcome: store.Broken}))
		assert.Equal(t, []string{site + "a"}, urls(store.Filter{URL: site + "a"}))
		assert.Empty(t, urls(store.Filter{URL: site + "unlisted"}))
		assert.Equal(t, store.Counts{Outcomes: map[store.Outcome]int{store.OK: 2, store.Broken: 1}, Queued: 1}, c.counts())
		referrers, err := c.store.Referrers(t.Context(), []string{site + "b"})
		require.NoError(t, err)
		assert.Equal(t, map[string][]store.Referrer{site + "b": {{URL: site + "unlisted"}}}, referrers)

		for _, err := range c.store.Pages(t.Context(), store.Filter{}) {
			require.NoError(t, err)
			break // which must leave the store usable
		}
		c.refresh()
		c.record(c.ok(site + "b"))
		assert.Equal(t, store.Counts{Outcomes: map[store.Outcome]int{store.OK: 3}, Queued: 4}, c.counts())
	}},

	{"BrokenLinksNameThePagesToFix", func(t *testing.T, c *crawl) {
		c.seed(site+"a", site+"b", site+"c", site+"unlinked")
		c.record(c.ok(site+"a", site+"gone"), c.ok(site+"b", site+"old"), c.ok(site+"c", site+"gone", site+"mended"), c.result(site+"unlinked", store.Broken))
		gone := c.result(site+"gone", store.Broken)
		gone.Page.Status, gone.Page.Error = 404, "404 Not Found"
		c.record(gone, c.result(site+"mended", store.Broken), c.result(site+"old", store.Redirect, site+"gone"))
		c.commit(store.Batch{Sitemaps: []store.Sitemap{{URL: site + "unlinked.xml"}}})
		c.record(c.result(site+"unlinked.xml", store.Broken))
		c.refresh()
		c.record(c.ok(site + "c"))

		links, err := store.BrokenLinks(t.Context(), c.store)
		require.NoError(t, err)
		assert.Equal(t, []store.BrokenLink{
			{URL: site + "unlinked"},
			{URL: site + "gone", Status: 404, Error: "404 Not Found", Referrers: []string{site + "a", site + "b"}},
		}, links)
	}},

	{"ReplacedRecordIsFoundByItsNewWordsOnly", func(t *testing.T, c *crawl) {
		c.seed(site, other)
		c.record(c.indexed(site, site, "old words"), c.indexed(other, other, "other words"))
		c.refresh()
		c.record(c.indexed(site, site, "new words"), c.result(other, store.Broken))
		assert.Equal(t, []string{site}, c.hits("words"))
		assert.Empty(t, c.hits("old"))
		hosts, err := c.store.Hosts(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []search.Host{{Name: store.HostOf(site), Pages: 1}}, hosts)
	}},

	{"SearchHasOneSyntax", func(t *testing.T, c *crawl) {
		texts := map[string]string{
			site + "a": "Café au lait in 東京都", site + "b": "lait au java.util.HashMap and c++",
			site + "long": strings.Repeat("filler words ", 20_000) + "the finale",
		}
		for url, text := range texts {
			c.seed(url)
			c.record(c.indexed(url, url, text))
		}
		for query, want := range map[string][]string{
			"CAFE": {"a"}, "lait au": {"a", "b"}, `"au lait"`: {"a"}, "lait -cafe": {"b"}, "hashm*": {"b"},
			"東京": {"a"}, "京": {"a"}, "c++": {"b"}, `"the finale"`: {"long"}, `"`: {}, "absent": {},
		} {
			for i := range want {
				want[i] = site + want[i]
			}
			assert.Equal(t, want, c.hits(query), query)
		}
	}},

	{"HugePagesAndURLsAreKeptWhole", func(t *testing.T, c *crawl) {
		var long strings.Builder // that does not compress
		random := rand.New(rand.NewPCG(5, 6))
		for range 1500 {
			fmt.Fprintf(&long, "%x", random.Uint64())
		}
		links := []string{site + long.String(), "http://" + long.String() + ".test/"}
		for i := range 3000 {
			links = append(links, fmt.Sprint(outside, i))
		}
		c.seed(site)
		c.record(c.ok(site, links...))
		assert.Equal(t, links, c.pages(store.Filter{})[0].Links)
		assert.ElementsMatch(t, links[:2], c.queued())
	}},
}
