package storetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

var searchTests = []test{
	{"DifferentPagesThatNameOneCanonicalAreEachFound", func(t *testing.T, c *crawl) {
		c.seed(site+"copy", site, site+"a", site+"b")
		c.record(c.indexed(site+"copy", site, "home page"), c.indexed(site, site, "home page"),
			c.indexed(site+"a", site, "first page"), c.indexed(site+"b", site, "second page"))
		assert.Equal(t, []string{site, site + "a", site + "b"}, c.hits("page"))
	}},

	{"DuplicateIsFoundUnderEachFilter", func(t *testing.T, c *crawl) {
		c.seed(site+"v1/a", site+"v2/a", other)
		c.record(c.indexed(site+"v1/a", "", "same"), c.indexed(site+"v2/a", "", "same"), c.indexed(other, "", "same"))
		assert.Equal(t, []string{site + "v1/a"}, c.hits("same"))
		assert.Equal(t, []string{other}, c.search(search.Request{Query: "same", Host: store.HostOf(other)}))
		assert.Equal(t, []string{site + "v2/a"}, c.search(search.Request{Query: "same", Path: "/v2/"}))
	}},

	{"HitHasItsSectionAndPassageAlsoAfterItWasExcluded", func(t *testing.T, c *crawl) {
		const passage = "Crème brûlée is made of 卵 and cream"
		filler := strings.Repeat("préface 東京 ", 30_000)
		c.seed(site)
		r := c.indexed(site, "", filler+passage)
		r.Page.Outline = search.Outline{Sections: []search.Section{
			{Anchor: "dessert", Heading: "Crème brûlée", Start: len(filler), End: len(r.Page.Text)},
		}}.Pack()
		r.Index = store.Analyze(&r.Page)
		c.record(r)
		before, err := c.store.Search(t.Context(), search.Request{Query: "cream"})
		require.NoError(t, err)
		require.Len(t, before.Hits, 1)
		assert.Equal(t, "dessert", before.Hits[0].Anchor)
		assert.Contains(t, before.Hits[0].Snippet, "made of 卵 and cream")

		require.NoError(t, c.session.Exclude(t.Context(), func(string, bool) bool { return true }))
		assert.Empty(t, c.hits("cream"))
		require.NoError(t, c.session.Exclude(t.Context(), func(string, bool) bool { return false }))
		after, err := c.store.Search(t.Context(), search.Request{Query: "cream"})
		require.NoError(t, err)
		assert.Equal(t, before, after)
	}},

	{"SearchesSeeWholeCommitsWhileSegmentsMerge", func(t *testing.T, c *crawl) {
		commit := func(version int) {
			c.record(c.indexed(site, "", fmt.Sprint("a version ", version)), c.indexed(other, "", fmt.Sprint("b version ", version)))
			require.True(t, c.claimAll().Done)
			c.refresh()
		}
		c.seed(site, other)
		commit(0)
		var readers errgroup.Group
		for range 4 {
			readers.Go(func() error {
				for range 40 {
					r, err := c.store.Search(t.Context(), search.Request{Query: "version"})
					if err != nil || r.Total != 2 || len(r.Hits) != 2 || r.Hits[0].Snippet[1:] != r.Hits[1].Snippet[1:] {
						return fmt.Errorf("saw %+v, with the error %w", r, err)
					}
				}
				return nil
			})
		}
		for version := range 40 {
			commit(version)
		}
		require.NoError(t, readers.Wait())
		require.NoError(t, c.session.End(t.Context(), store.Finished, ""))
		assert.Equal(t, []string{other, site}, c.hits("39"))
		assert.Empty(t, c.hits("38"))
	}},
}
