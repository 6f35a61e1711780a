package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/store"
)

var queueTests = []test{
	{"DoneOnlyWhenNothingIsQueued", func(t *testing.T, c *crawl) {
		assert.True(t, c.claimAll().Done)
		c.seed(site)
		assert.False(t, c.claimAll().Done)
		assert.False(t, c.claimAll().Done, "a URL that is being visited is still queued")
		assert.True(t, c.session.Holds(store.HostOf(site)))
		c.record(c.ok(site, outside))
		assert.True(t, c.claimAll().Done)
	}},

	{"LimitOnPagesCountsEarlierRunsAndWhatIsInFlight", func(t *testing.T, c *crawl) {
		left := func(requested int) int {
			supply := c.claim(store.Demand{MaxPages: 5, Requested: requested})
			assert.Equal(t, supply.Left, supply.Allowed, "a lone worker with work to do")
			return supply.Left
		}
		c.seed(site, site+"a", site+"b")
		c.claimAll()
		assert.Equal(t, 3, left(2))
		c.record(c.ok(site), c.result(site+"a", store.Blocked))
		assert.Equal(t, 3, left(2))
		c.restart()
		c.claimAll()
		assert.Equal(t, 4, left(0))
		assert.Zero(t, left(9))
	}},

	{"SeedsAreReportedOnceToEachSession", func(t *testing.T, c *crawl) {
		c.seed(site, site)
		assert.Equal(t, []store.Seed{{URL: site}}, c.claim(store.Demand{}).Seeds)
		c.commit(store.Batch{Seeds: []store.Seed{{URL: other, From: site}, {URL: site, From: other}}})
		assert.Equal(t, []store.Seed{{URL: other, From: site}}, c.claim(store.Demand{}).Seeds)
		assert.Empty(t, c.claim(store.Demand{}).Seeds)
		c.restart()
		assert.Equal(t, []store.Seed{{URL: site}, {URL: other, From: site}}, c.claim(store.Demand{}).Seeds)
	}},

	{"SeedIsQueuedAgainOnlyIfUnsettled", func(t *testing.T, c *crawl) {
		c.seed(site, other)
		failed := c.result(other, store.Broken)
		failed.Detail = store.Unsettled
		c.record(c.ok(site), failed)
		c.seed(site, other)
		assert.Equal(t, []string{other}, c.queued())
	}},

	{"ForgottenSeedLeavesNoTraceUnlessItIsQueued", func(t *testing.T, c *crawl) {
		c.seed(site, site+"old")
		c.commit(store.Batch{Seeds: []store.Seed{{URL: site + "typo", From: site + "old"}}})
		c.record(c.result(site+"old", store.Redirect, site+"typo"), c.result(site+"typo", store.Broken))
		c.restart()
		c.claim(store.Demand{})
		c.commit(store.Batch{Forget: []string{site, site + "old", site + "typo", site + "unknown"}, Seeds: []store.Seed{{URL: other}}})
		assert.Equal(t, []store.Seed{{URL: other}}, c.claimAll().Seeds)
		assert.Equal(t, 5, c.claim(store.Demand{MaxPages: 5}).Left)
		assert.Empty(t, c.pages(store.Filter{}))
		assert.Empty(t, c.counts().Outcomes)

		c.record(c.ok(site, site+"typo"))
		assert.Equal(t, 1, c.task(site+"typo").Depth, "a link finds it anew")
		c.restart()
		assert.Equal(t, []store.Seed{{URL: site}, {URL: other}}, c.claim(store.Demand{}).Seeds)
	}},

	{"ClaimKeepsToTheDemandShallowestFirst", func(t *testing.T, c *crawl) {
		c.seed(site)
		c.record(c.ok(site, site+"z", site+"y", site+"x", other))
		c.seed(site + "seed")
		assert.Empty(t, c.claim(store.Demand{PerHost: 10}).Tasks)
		more := store.Demand{More: map[string]int{store.HostOf(site): 2}}
		assert.Equal(t, []string{site + "seed", site + "z"}, urlsOf(c.claim(more).Tasks))
		assert.Equal(t, []string{site + "y", site + "x"}, urlsOf(c.claim(more).Tasks))
		assert.Empty(t, c.claim(more).Tasks)

		c.restart()
		supply := c.claim(store.Demand{Hosts: 1, PerHost: 1})
		require.Len(t, supply.Hosts, 1)
		require.Len(t, supply.Tasks, 1)
		assert.Equal(t, supply.Hosts[0].Name, store.HostOf(supply.Tasks[0].URL))
	}},

	{"UncommittedWorkComesBack", func(t *testing.T, c *crawl) {
		c.seed(site+"a", site+"b")
		c.record(c.ok(site + "a"))
		c.restart()
		assert.Equal(t, []string{site + "b"}, c.queued())
		c.claim(store.Demand{Release: map[string]time.Duration{store.HostOf(site): 0}})
		assert.Equal(t, []string{site + "b"}, c.queued())
	}},

	{"CancelledCommitStoresNothing", func(t *testing.T, c *crawl) {
		c.seed(site)
		result := c.ok(site, site+"a", site+"b")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := c.session.Commit(ctx, store.Batch{Results: []store.Result{result}, Admit: func(string) bool { return true }})
		require.ErrorIs(t, err, context.Canceled)
		assert.Empty(t, c.pages(store.Filter{}))
		c.record(result)
		assert.Equal(t, []string{site + "a", site + "b"}, c.queued())
	}},

	{"PausesAndBudgetsPassToTheNextHolder", func(t *testing.T, c *crawl) {
		c.seed(site+"1", site+"2", site+"3", other)
		first, second := c.ok(site+"1"), c.ok(site+"2")
		first.Budget, second.Budget = "/#", "/#"
		c.commit(store.Batch{Results: []store.Result{first, second}, Pauses: map[string]time.Duration{store.HostOf(site): time.Hour}})
		c.claim(store.Demand{Release: map[string]time.Duration{store.HostOf(other): 2 * time.Hour}})
		c.restart()
		hosts := map[string]store.Host{}
		for _, host := range c.claimAll().Hosts {
			hosts[host.Name] = host
		}
		assert.InDelta(t, 60, hosts[store.HostOf(site)].Pause.Minutes(), 5)
		assert.InDelta(t, 120, hosts[store.HostOf(other)].Pause.Minutes(), 5)
		assert.Equal(t, map[string]int{"/#": 2}, hosts[store.HostOf(site)].Spent)
		assert.Empty(t, hosts[store.HostOf(other)].Spent)
	}},

	{"KeepLeavesTheRecordOrItsLack", func(t *testing.T, c *crawl) {
		c.seed(site, other)
		c.record(c.indexed(site, site, "kept"), store.Result{Task: c.task(other), Keep: true})
		c.refresh()
		assert.Equal(t, []string{site}, c.queued())
		c.record(store.Result{Task: c.task(site), Keep: true, Page: store.Page{Outcome: store.Broken}})
		assert.Equal(t, store.Counts{Outcomes: map[store.Outcome]int{store.OK: 1}}, c.counts())
		assert.Equal(t, []string{site}, c.hits("kept"))
	}},

	{"RefreshJoinsOneUnderWay", func(t *testing.T, c *crawl) {
		c.seed(site, other)
		result := c.ok(site)
		result.Version = store.Version{ETag: `"v1"`, LastModified: "yesterday", Checksum: -5}
		c.record(result, c.result(other, store.Broken))
		c.refresh()
		task := c.task(site)
		assert.Equal(t, store.Task{ID: task.ID, URL: site, Outcome: store.OK, Detail: store.Complete, Version: result.Version}, task)
		c.record(c.ok(site))

		c.restart()
		c.refresh()
		assert.Equal(t, []string{other}, c.queued())
		c.record(c.ok(other))
		require.True(t, c.claimAll().Done)
		c.refresh()
		assert.Equal(t, []string{other, site}, c.queued())
	}},

	{"ReviewShowsWhatLacksDetail", func(t *testing.T, c *crawl) {
		c.seed(site)
		root := c.ok(site, site+"skipped", site+"checked", site+"linked", site+"queued", outside+"a", outside+"b")
		root.LinkTrail = "from root"
		c.record(root)
		checked, linked := c.ok(site+"checked"), c.ok(site+"linked", site+"unfollowed")
		checked.Detail, linked.Detail, linked.NoFollow = store.Checked, store.Linked, true
		c.record(c.result(site+"skipped", store.Skipped), checked, linked)

		trails := map[string]string{}
		require.NoError(t, c.session.Review(t.Context(), store.Linked, func(task store.Task) bool {
			trails[task.URL] = task.Trail
			return task.URL != outside+"b"
		}))
		assert.Equal(t, map[string]string{
			site + "skipped": "from root", site + "checked": "", outside + "a": "from root", outside + "b": "from root",
		}, trails)
		assert.Equal(t, []string{outside + "a", site + "checked", site + "queued", site + "skipped"}, c.queued())
		assert.Equal(t, 4, c.counts().Queued)
	}},

	{"PageThatTurnsOutToBeASitemapIsQueuedAgain", func(t *testing.T, c *crawl) {
		urls := []string{site + "in-flight", site + "kept", site + "recorded"}
		c.seed(urls...)
		c.record(c.ok(urls[2]))
		c.commit(store.Batch{
			Sitemaps: []store.Sitemap{{URL: urls[0]}, {URL: urls[1]}, {URL: urls[2]}},
			Results:  []store.Result{c.ok(urls[0]), {Task: c.task(urls[1]), Keep: true}},
		})
		for _, url := range urls {
			assert.True(t, c.task(url).Sitemap, url)
			assert.Equal(t, store.Unsettled, c.task(url).Detail, url)
			c.record(c.ok(url))
		}
		assert.True(t, c.claimAll().Done)
	}},

	{"SitemapIsQueuedOnceAndStaysOne", func(t *testing.T, c *crawl) {
		const url = site + "sitemap.xml"
		batch := store.Batch{Sitemaps: []store.Sitemap{{URL: url, Trail: "nested"}}}
		c.commit(batch)
		task := c.task(url)
		assert.Equal(t, store.Task{ID: task.ID, URL: url, Trail: "nested", Sitemap: true}, task)
		result := c.ok(url, site+"listed")
		result.Unlisted = true
		c.record(result)
		c.commit(batch)
		assert.Equal(t, []string{site + "listed"}, c.queued())
		assert.Equal(t, 1, c.task(site+"listed").Depth)
		c.refresh()
		assert.True(t, c.task(url).Sitemap)
	}},
}
