package storetest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler/store"
)

var graphTests = []test{
	{"LinksAreQueuedOnceIfAdmittedAndFollowed", func(t *testing.T, c *crawl) {
		c.seed(site, other)
		unfollowed := c.ok(other, site+"later", site+"never")
		unfollowed.NoFollow = true
		c.record(c.ok(site, site, site+"a", outside), unfollowed)
		assert.Equal(t, []string{site + "a"}, c.queued())
		c.record(c.ok(site+"a", site, site+"later"))
		assert.Equal(t, []string{site + "later"}, c.queued())
		assert.Equal(t, 2, c.task(site+"later").Depth)
	}},

	{"AnyPathReplacesOneThatIsOnlyForChecking", func(t *testing.T, c *crawl) {
		c.seed(site, other)
		first := c.ok(site, site+"1")
		first.CheckOnly.Add(0)
		c.record(first)
		var links []string
		for i := range 10 {
			links = append(links, fmt.Sprint(site, "1/", i))
		}
		second := c.ok(site+"1", links...)
		second.CheckOnly.Add(8)
		c.record(second)
		assert.Equal(t, store.CheckOnlyDepth+2, c.task(links[9]).Depth)
		c.record(c.ok(other, other+"1"))
		c.record(c.ok(other+"1", site+"1"))
		for i, url := range links {
			entry, err := c.store.Lookup(t.Context(), url)
			assert.NoError(t, err)
			assert.Equal(t, i == 8, entry.CheckOnly, url)
			assert.Equal(t, map[bool]int{true: 2, false: 3}[i == 8], entry.Depth, url)
		}
	}},

	{"WhatIsOnlyForCheckingWaitsForTheRestOfItsHost", func(t *testing.T, c *crawl) {
		c.seed(site)
		home := c.ok(site, site+"checked", site+"a", other)
		home.CheckOnly.Add(0)
		home.CheckOnly.Add(2)
		c.record(home)
		for range 2 { // the second time, the other URL is in hand
			assert.ElementsMatch(t, []string{site + "a", other}, c.queued())
		}
		c.record(c.ok(site + "a"))
		assert.ElementsMatch(t, []string{site + "checked", other}, c.queued())
	}},

	{"ShorterPathTakesUpWhatWasSkipped", func(t *testing.T, c *crawl) {
		c.seed(site, other)
		c.record(c.ok(site, site+"1"))
		c.record(c.ok(site+"1", site+"2"))
		c.record(c.ok(site+"2", site+"recorded", site+"in-flight"))
		inFlight := c.result(site+"in-flight", store.Skipped)
		c.record(c.result(site+"recorded", store.Skipped))
		c.record(c.ok(other, site+"2"))
		c.record(inFlight)
		assert.Equal(t, []string{site + "in-flight", site + "recorded"}, c.queued())
		assert.Equal(t, 2, c.task(site+"in-flight").Depth)
		assert.Equal(t, 2, c.task(site+"recorded").Depth)
	}},

	{"RedirectToARedirectQueuesItAgain", func(t *testing.T, c *crawl) {
		redirect := func(from, to string) {
			r := c.result(from, store.Redirect, to)
			r.LinkTrail = "via " + from
			c.record(r)
		}
		c.seed(site + "a")
		redirect(site+"a", site+"b")
		assert.Equal(t, "via "+site+"a", c.task(site+"b").Trail)
		redirect(site+"b", site+"a")
		assert.Equal(t, "via "+site+"b", c.task(site+"a").Trail)
		redirect(site+"a", site+"a")
		assert.Equal(t, "via "+site+"a", c.task(site+"a").Trail)
		c.record(c.ok(site+"a", site+"b", site+"c"))
		redirect(site+"c", site+"a")
		assert.Empty(t, c.queued(), "neither a link to a redirect nor a redirect to a page queues anything")
		assert.Equal(t, map[string]int{site + "a": 0, site + "b": 0, site + "c": 1}, c.depths())
	}},

	{"DepthIsTheShortestPathInAnyOrder", func(t *testing.T, c *crawl) {
		const size = 150
		random := rand.New(rand.NewPCG(1, 2))
		url := func(i int) string { return fmt.Sprint([]string{site, other}[i%2], i) }
		links := map[string][]string{}
		for i := range size {
			for _, j := range random.Perm(size)[:3] {
				links[url(i)] = append(links[url(i)], url(j))
			}
		}
		want := map[string]int{url(0): 0}
		for todo := []string{url(0)}; len(todo) > 0; todo = todo[1:] {
			for _, link := range links[todo[0]] {
				if _, ok := want[link]; !ok {
					want[link], todo = want[todo[0]]+1, append(todo, link)
				}
			}
		}

		c.seed(url(0))
		for queued := c.queued(); len(queued) > 0; queued = c.queued() {
			var results []store.Result
			for _, i := range random.Perm(len(queued))[:min(len(queued), 1+random.IntN(5))] {
				results = append(results, c.ok(queued[i], links[queued[i]]...))
			}
			c.record(results...)
		}
		assert.Equal(t, want, c.depths())
	}},
}
