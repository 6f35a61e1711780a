package storetest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/store"
)

// A reference is the contract of package store, written to be obvious and not to
// be fast. It shares no code with any store.
type reference struct {
	urls       []*known // in the order in which they became known
	seeds      []store.Seed
	settings   []byte
	spent      map[string]map[string]int // by host and budget
	refreshing bool
}

// known is a URL in a reference.
type known struct {
	url, trail                string
	depth                     int
	detail                    store.Detail
	sitemap, queued, excluded bool
	record                    *store.Result // nil without one
	failure                   store.Failure
}

func (k *known) outcome() store.Outcome {
	if k.record == nil {
		return ""
	}
	return k.record.Page.Outcome
}

// find returns nil for a URL that is not known.
func (r *reference) find(url string) *known {
	if i := slices.IndexFunc(r.urls, func(k *known) bool { return k.url == url }); i >= 0 {
		return r.urls[i]
	}
	return nil
}

func (r *reference) add(url string) *known {
	if r.find(url) == nil {
		r.urls = append(r.urls, &known{url: url, depth: store.NoDepth})
	}
	return r.find(url)
}

func (r *reference) commit(batch store.Batch) {
	if len(batch.Settings) > 0 {
		r.settings = batch.Settings
	}
	for _, url := range batch.Forget {
		if k := r.find(url); k != nil && !k.queued {
			*k = known{url: url, depth: store.NoDepth}
			r.seeds = slices.DeleteFunc(r.seeds, func(seed store.Seed) bool { return seed.URL == url })
		}
	}
	for _, seed := range batch.Seeds {
		if !slices.ContainsFunc(r.seeds, func(s store.Seed) bool { return s.URL == seed.URL }) {
			r.seeds = append(r.seeds, seed)
		}
		k := r.add(seed.URL)
		r.offer(k, 0, "")
		k.queued = k.queued || k.detail == store.Unsettled
	}
	for _, sitemap := range batch.Sitemaps {
		k := r.add(sitemap.URL)
		r.offer(k, 0, sitemap.Trail)
		if k.record == nil || !k.sitemap {
			k.sitemap, k.queued, k.detail = true, true, store.Unsettled
		}
	}
	for _, retry := range batch.Retries {
		if k := r.find(retry.URL); k != nil && k.outcome() == store.Skipped && !k.queued {
			k.queued, k.trail = true, retry.Trail
		}
	}
	for _, result := range batch.Results {
		r.finish(result)
	}
	for _, result := range batch.Results {
		if !result.Keep {
			r.discover(result, batch.Admit)
		}
	}
	for _, result := range batch.Results {
		if !result.Keep {
			r.offerToLinks(r.find(result.Task.URL))
		}
	}
}

func (r *reference) finish(result store.Result) {
	k := r.find(result.Task.URL)
	becameSitemap := k.sitemap && !result.Task.Sitemap
	k.queued = becameSitemap
	if result.Keep {
		if k.record != nil {
			k.failure = result.Failure
		}
		return
	}
	k.record, k.failure, k.excluded = &result, store.Failure{}, false
	if !becameSitemap {
		k.detail = result.Detail
	}
	if k.outcome() == store.Skipped {
		k.queued = k.queued || k.depth < result.Task.Depth
	} else {
		k.trail = ""
	}
	if k.outcome() == store.Redirect && !result.NoFollow {
		if target := r.find(result.Page.Links[0]); target != nil && target.outcome() == store.Redirect && !target.queued {
			target.queued, target.trail = true, result.LinkTrail
		}
	}
	if host := store.HostOf(k.url); result.Budget != "" {
		if r.spent[host] == nil {
			r.spent[host] = map[string]int{}
		}
		r.spent[host][result.Budget]++
	}
}

// discover makes a result's links known, and gives a depth to those that have none.
func (r *reference) discover(result store.Result, admit func(string) bool) {
	for i, url := range result.Page.Links {
		if k := r.add(url); !result.NoFollow && k.depth == store.NoDepth {
			k.depth, k.trail, k.queued = r.find(result.Task.URL).linkDepth(i), result.LinkTrail, admit(url)
		}
	}
}

func (k *known) linkDepth(link int) int {
	depth := k.depth
	if k.record.CheckOnly.Has(link) {
		depth |= store.CheckOnlyDepth
	}
	if k.outcome() == store.Redirect {
		return depth
	}
	return depth + 1
}

func (r *reference) offer(k *known, depth int, trail string) {
	if k.depth == store.NoDepth {
		k.depth, k.trail = depth, trail
	}
	if depth >= k.depth {
		return
	}
	k.depth, k.queued = depth, k.queued || k.outcome() == store.Skipped
	r.offerToLinks(k)
}

func (r *reference) offerToLinks(k *known) {
	if k.record != nil && !k.record.NoFollow {
		for i, url := range k.record.Page.Links {
			if link := r.find(url); link != nil && link.depth != store.NoDepth {
				r.offer(link, k.linkDepth(i), "")
			}
		}
	}
}

func (r *reference) review(below store.Detail, wanted func(store.Task) bool) {
	for _, k := range r.urls {
		if k.depth != store.NoDepth && !k.queued && !k.excluded && k.detail < below {
			k.queued = wanted(k.task())
		}
	}
}

func (r *reference) refresh() {
	for _, k := range r.urls {
		k.queued = k.queued || !r.refreshing && k.record != nil && !k.excluded
	}
	r.refreshing = true
}

func (r *reference) exclude(excluded func(string, bool) bool) {
	for _, k := range r.urls {
		k.excluded = k.record != nil && excluded(k.url, k.sitemap)
	}
}

// task returns k as it would be handed out, without an ID.
func (k *known) task() store.Task {
	task := store.Task{URL: k.url, Depth: k.depth, Trail: k.trail, Outcome: k.outcome(), Detail: k.detail, Sitemap: k.sitemap}
	if k.record != nil {
		task.Version, task.Inspected = k.record.Version, k.record.Page.Inspected
	}
	return task
}

// queue returns the tasks of each host that may be handed out, in order.
func (r *reference) queue() map[string][]store.Task {
	queue := map[string][]store.Task{}
	for _, k := range r.urls {
		if host := store.HostOf(k.url); k.queued {
			queue[host] = append(queue[host], k.task())
			slices.SortStableFunc(queue[host], func(a, b store.Task) int { return cmp.Compare(a.Depth, b.Depth) })
		}
	}
	for host, tasks := range queue {
		if !tasks[0].IsCheckOnly() {
			queue[host] = slices.DeleteFunc(tasks, store.Task.IsCheckOnly)
		}
	}
	return queue
}

func (k *known) page(filter store.Filter) (page store.Page) {
	if k.record != nil {
		page = k.record.Page
		page.Unlisted = k.record.Unlisted
	}
	page.URL, page.Depth, page.Sitemap, page.Failure = k.url, k.depth%store.CheckOnlyDepth, k.sitemap, k.failure
	page.CheckOnly = k.depth >= store.CheckOnlyDepth
	if !filter.Wants(store.WithText) {
		page.Text = ""
	}
	if !filter.Wants(store.WithLinks) && page.Outcome != store.Redirect {
		page.Links = nil
	}
	if !filter.Wants(store.WithOutline) {
		page.Outline = nil
	}
	if !filter.Wants(store.WithReferences) {
		page.References = nil
	}
	if !filter.Wants(store.WithAnchors) {
		page.Anchors = nil
	}
	return page
}

func (r *reference) pages(filter store.Filter) (pages []store.Page) {
	for _, k := range r.urls {
		switch {
		case k.excluded, filter.URL != "" && k.url != filter.URL, filter.Outcome != "" && k.outcome() != filter.Outcome:
		case filter.Queued && k.queued, !filter.Queued && k.record != nil && (filter.Unlisted || !k.record.Unlisted):
			pages = append(pages, k.page(filter))
		}
	}
	return pages
}

func (r *reference) counts() store.Counts {
	counts := store.Counts{Outcomes: map[store.Outcome]int{}}
	for _, k := range r.urls {
		if k.queued {
			counts.Queued++
		}
	}
	for _, page := range r.pages(store.Filter{}) {
		counts.Outcomes[page.Outcome]++
		if page.Failure != (store.Failure{}) {
			counts.Stale++
		}
	}
	return counts
}

func (r *reference) referrers(url string) (referrers []store.Referrer) {
	for _, page := range r.pages(store.Filter{Unlisted: true}) {
		if slices.Contains(page.Links, url) {
			referrers = append(referrers, store.Referrer{URL: page.URL, Redirect: page.Outcome == store.Redirect})
		}
	}
	return referrers
}

func (r *reference) lookup(url string) store.Entry {
	k := r.find(url)
	if k == nil {
		return store.Entry{Page: store.Page{URL: url, Depth: store.NoDepth}}
	}
	entry := store.Entry{Page: k.page(store.Filter{Brief: true}), Known: true, Queued: k.queued, Excluded: k.excluded, Detail: k.detail}
	if k.isSearchable() {
		entry.IndexedAs = r.shownFor(k.record.Page.Text, "")
	}
	return entry
}

func (k *known) isSearchable() bool { return k.record != nil && k.record.Index != nil && !k.excluded }

// shownFor returns the one URL that a search finds among the pages with a text,
// whose URLs start with prefix. Titles are taken to be all the same.
func (r *reference) shownFor(text, prefix string) (url string) {
	for _, k := range r.urls {
		if !k.isSearchable() || k.record.Page.Text != text || !strings.HasPrefix(k.url, prefix) {
			continue
		}
		if canonical := k.record.Page.Canonical; canonical == "" || canonical == k.url {
			return k.url
		}
		url = cmp.Or(url, k.url)
	}
	return url
}
