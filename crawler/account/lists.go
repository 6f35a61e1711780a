package account

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/braid/braid/crawler/store"
)

// A Group names some of a crawl's URLs: those with a [store.Outcome], or one of
// the groups below. The empty Group has every record.
type Group string

// The groups that are not outcomes.
const (
	Queued   Group = "queued"
	Stale    Group = "stale"    // the latest visit failed, so an older record was kept
	Unlinked Group = "unlinked" // broken, but nothing links to it any more
	Failing  Group = "failing"  // broken, whether or not anything links to it
)

// A List selects the URLs that stand behind a count.
type List struct {
	Group Group
	Cause string // if not empty, only records with this Error
}

// Size returns the length of a list, or false if only reading it can tell.
func (a Account) Size(list List) (n int, known bool) {
	switch list.Group {
	case "":
		for _, records := range a.Outcomes {
			n += records
		}
	case Queued:
		n = a.Queued
	case Stale:
		n = a.Stale
	case Failing:
		n = a.Outcomes[store.Broken]
	default:
		n = a.Outcomes[store.Outcome(list.Group)]
	}
	return n, list.Cause == "" && list.Group != Unlinked
}

// Pages yields the brief records of a list. An error is the last thing that it yields.
func (r *Reader) Pages(ctx context.Context, list List) iter.Seq2[store.Page, error] {
	return func(yield func(store.Page, error) bool) {
		filter, belongs := store.Filter{Brief: true}, func(store.Page) bool { return true }
		switch list.Group {
		case Queued:
			filter.Queued = true
		case Stale:
			belongs = func(page store.Page) bool { return page.Failure != store.Failure{} }
		case Failing:
			filter.Outcome = store.Broken
		case Unlinked:
			links, err := r.Links(ctx)
			if err != nil {
				yield(store.Page{}, err)
				return
			}
			filter.Outcome, belongs = store.Broken, func(page store.Page) bool { return links.unlinked[page.URL] }
		default:
			filter.Outcome = store.Outcome(list.Group)
		}
		for page, err := range r.store.Pages(ctx, filter) {
			if (err != nil || belongs(page) && (list.Cause == "" || page.Error == list.Cause)) && !yield(page, err) {
				return
			}
		}
	}
}

// Links is the report on a crawl's links, with the broken ones sorted by URL.
type Links struct {
	store.LinkReport
	unlinked map[string]bool
}

// Links is [ReadLinks], unless it has an answer that is still good. If ctx ends
// first, it returns the previous answer or nil, with the error, and reads on for
// the next caller.
func (r *Reader) Links(ctx context.Context) (*Links, error) {
	run, err := r.store.LatestRun(ctx)
	if err != nil {
		return nil, err
	}
	return r.links.get(ctx, run, func(ctx context.Context) (*Links, error) { return ReadLinks(ctx, r.store) })
}

// ReadLinks reads every link of a crawl, and stops when ctx ends.
func ReadLinks(ctx context.Context, crawl store.Reader) (*Links, error) {
	// In this order, a page that breaks meanwhile is not taken for unlinked.
	unlinked := map[string]bool{}
	for page, err := range crawl.Pages(ctx, store.Filter{Outcome: store.Broken, Brief: true}) {
		if err != nil {
			return nil, err
		}
		unlinked[page.URL] = true
	}
	report, err := store.ReportLinks(ctx, crawl)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(report.Broken, func(a, b store.BrokenLink) int { return cmp.Compare(a.URL, b.URL) })
	for _, link := range report.Broken {
		delete(unlinked, link.URL)
	}
	return &Links{report, unlinked}, nil
}

// A Tally is the size of a group.
type Tally struct {
	Group Group
	Count int
}

// Tallies returns the outcomes that occur in counts, best first. The number of
// broken ones is that of the report in links. Records alone cannot tell it, so if
// links is nil they count as [Failing].
func Tallies(counts store.Counts, links *Links) []Tally {
	var tallies []Tally
	add := func(group Group, n int) {
		if n > 0 {
			tallies = append(tallies, Tally{group, n})
		}
	}
	for _, outcome := range []store.Outcome{store.OK, store.Redirect, store.Broken, store.Blocked, store.Throttled, store.Truncated, store.Skipped} {
		switch {
		case outcome != store.Broken:
			add(Group(outcome), counts.Outcomes[outcome])
		case links == nil:
			add(Failing, counts.Outcomes[outcome])
		default:
			add(Group(outcome), len(links.Broken))
			add(Unlinked, len(links.unlinked))
		}
	}
	return tallies
}
