package storetest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

var histories = flag.Int("storetest.histories", 4, "how many random histories to compare with the reference")

// randomTests each take a store and a [reference] through one random history.
func randomTests() (tests []test) {
	for seed := range uint64(*histories) {
		tests = append(tests, test{fmt.Sprint("AgreesWithTheReference/", seed), func(t *testing.T, c *crawl) {
			h := history{crawl: c, Rand: rand.New(rand.NewPCG(seed, 18)), want: reference{spent: map[string]map[string]int{}}}
			for i := range 8 + 8*(seed%4) { // few URLs make for collisions, and many for long paths
				h.urls = append(h.urls, fmt.Sprint([]string{site, site, site + "dir/", other, other, outside}[i%6], i))
			}
			for step := range 60 {
				t.Log("step", step)
				h.step()
				h.compareRecords()
				h.compareSearch()
				if step == 0 || h.chance(2) { // otherwise the tasks in hand grow stale
					h.compareQueue()
				}
			}
		}})
	}
	return tests
}

var texts = []string{"common red", "common green", "common blue", "common black"}

type history struct {
	*crawl
	*rand.Rand
	want reference
	urls []string
}

func (h *history) chance(oneIn int) bool { return h.IntN(oneIn) == 0 }

func (h *history) word() string { return fmt.Sprint("w", h.IntN(100)) }

func pick[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

// some returns up to so many different URLs.
func (h *history) some(most int) (urls []string) {
	for _, i := range h.Perm(len(h.urls))[:h.IntN(most+1)] {
		urls = append(urls, h.urls[i])
	}
	return urls
}

func (h *history) step() {
	ctx, chosen := h.t.Context(), h.some(5)
	isChosen := func(url string) bool { return slices.Contains(chosen, url) }
	switch h.IntN(16) {
	case 0:
		h.restart()
	case 1:
		h.refresh()
		h.want.refresh()
	case 2:
		excluded := func(url string, sitemap bool) bool { return isChosen(url) && !sitemap }
		require.NoError(h.t, h.session.Exclude(ctx, excluded))
		h.want.exclude(excluded)
	case 3:
		var got, want []store.Task
		noting := func(shown *[]store.Task) func(store.Task) bool {
			return func(task store.Task) bool {
				task.ID = 0
				*shown = append(*shown, task)
				return isChosen(task.URL)
			}
		}
		below := pick(h, store.Checked, store.Linked, store.Complete)
		require.NoError(h.t, h.session.Review(ctx, below, noting(&got)))
		h.want.review(below, noting(&want))
		require.Equal(h.t, want, got, "reviewed")
	default:
		batch := h.batch()
		h.commit(batch)
		batch.Admit = admit
		h.want.commit(batch)
	}
}

func (h *history) batch() (batch store.Batch) {
	rarely := func(oneIn int) []string {
		if h.chance(oneIn) {
			return h.some(3)
		}
		return nil
	}
	if h.chance(8) {
		batch.Settings = []byte("\xff\x00" + h.word())
	}
	batch.Forget = rarely(12)
	for _, url := range rarely(1 + 4*min(len(h.tasks), 2)) {
		batch.Seeds = append(batch.Seeds, store.Seed{URL: url, From: pick(h, "", site)})
	}
	for _, url := range rarely(16) {
		batch.Sitemaps = append(batch.Sitemaps, store.Sitemap{URL: url, Trail: h.word()})
	}
	for _, url := range rarely(3) {
		batch.Retries = append(batch.Retries, store.Retry{URL: url, Trail: h.word()})
	}
	inHand := slices.Sorted(maps.Keys(h.tasks))
	for _, i := range h.Perm(len(inHand))[:min(len(inHand), h.IntN(8))] {
		batch.Results = append(batch.Results, h.result(h.tasks[inHand[i]]))
	}
	return batch
}

func (h *history) result(task store.Task) store.Result {
	r := store.Result{
		Task: task, Keep: h.chance(5), Detail: store.Detail(h.IntN(4)), Unlisted: h.chance(8), NoFollow: h.chance(5),
		Version:   store.Version{ETag: h.word(), LastModified: h.word(), Checksum: h.Int64()},
		LinkTrail: h.word(), Budget: pick(h, "", "/#", "/#/#"),
		Failure: pick(h, store.Failure{}, store.Failure{Outcome: store.Broken, Status: 503, Error: h.word()}),
		Page: store.Page{
			URL: task.URL, Outcome: pick(h, store.OK, store.OK, store.OK, store.OK, store.Redirect, store.Skipped, store.Broken),
			Status: h.IntN(600), Error: h.word(), ContentType: h.word(), Fetched: time.Unix(h.Int64N(2e9), 0).UTC(), Inspected: h.chance(2),
		},
	}
	switch p := &r.Page; p.Outcome {
	case store.Redirect:
		p.Links = []string{pick(h, h.urls...)}
	case store.OK:
		p.Links, p.Title, p.Text = h.some(4), "Title", pick(h, texts...)
		p.Canonical = pick(h, "", task.URL, h.urls[0])
		for i := range p.Links {
			p.References = store.AppendReference(p.References, i, h.word(), h.word(), "a")
			if h.chance(3) {
				r.CheckOnly.Add(i)
			}
		}
		if h.chance(2) {
			p.Anchors = store.AppendAnchor(nil, h.word())
		}
		if h.chance(2) {
			p.Outline = search.Outline{LinkBytes: h.IntN(5)}.Pack()
		}
		if !h.chance(5) {
			r.Index = store.Analyze(p)
		}
	}
	return r
}

// compareQueue gives every host back, and claims whatever is queued.
func (h *history) compareQueue() {
	release := map[string]time.Duration{}
	for host := range h.leased {
		release[host] = 0
	}
	h.claim(store.Demand{Release: release})
	supply := h.claimAll()
	got := map[string][]store.Task{}
	for _, task := range supply.Tasks {
		task.ID = 0
		got[store.HostOf(task.URL)] = append(got[store.HostOf(task.URL)], task)
	}
	require.Equal(h.t, h.want.queue(), got, "the queue")
	for _, host := range supply.Hosts {
		require.True(h.t, maps.Equal(h.want.spent[host.Name], host.Spent), "the budgets of %s", host.Name)
	}
	require.Equal(h.t, len(got) == 0, supply.Done)
	h.want.refreshing = h.want.refreshing && !supply.Done
}

func (h *history) compareRecords() {
	ctx := h.t.Context()
	for _, filter := range []store.Filter{
		{Unlisted: true, With: ^store.Parts(0)},
		{
			Outcome: pick(h, "", store.OK, store.Redirect), URL: pick(h, "", "", pick(h, h.urls...)),
			Unlisted: h.chance(2), Queued: h.chance(3), Brief: h.chance(2), With: store.Parts(h.Uint32()),
		},
	} {
		got := h.pages(filter)
		for i := range got {
			got[i].Fetched = got[i].Fetched.UTC()
		}
		require.Equal(h.t, h.want.pages(filter), got, "%+v", filter)
	}
	require.Equal(h.t, h.want.counts(), h.counts())

	urls := h.some(3)
	referrers, err := h.store.Referrers(ctx, urls)
	require.NoError(h.t, err)
	for _, url := range urls {
		require.ElementsMatch(h.t, h.want.referrers(url), referrers[url], "the referrers of %s", url)
		entry, err := h.store.Lookup(ctx, url)
		require.NoError(h.t, err)
		entry.Fetched = entry.Fetched.UTC()
		require.Equal(h.t, h.want.lookup(url), entry)
	}

	setup, err := h.store.Setup(ctx)
	require.NoError(h.t, err)
	require.True(h.t, slices.Equal(h.want.seeds, setup.Seeds), "the seeds: want %v, got %v", h.want.seeds, setup.Seeds)
	require.Equal(h.t, string(h.want.settings), string(setup.Settings))
}

func (h *history) compareSearch() {
	for prefix, req := range map[string]search.Request{
		"":            {Query: "common"},
		other:         {Query: "common", Host: store.HostOf(other)},
		site + "dir/": {Query: "common", Path: "/dir/"},
	} {
		var want []string
		for _, text := range texts {
			if url := h.want.shownFor(text, prefix); url != "" {
				want = append(want, url)
			}
		}
		require.ElementsMatch(h.t, want, h.search(req), "%+v", req)
	}
}
