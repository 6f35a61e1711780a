package crawler

import (
	"cmp"
	"fmt"
)

const (
	maxURLLength = 8 << 10 // about what servers accept
	maxRedirects = 20      // as in browsers

	// URLs that keep growing, like /a/a/a or ?q=xxx, are almost never real pages.
	// They share one budget, a fraction of that of a pattern.
	growingBudget = "growing"
	growingShare  = 100
	maxRises      = 1  // times that the repeats may rise without a charge
	maxGrowth     = 10 // links in a row by which a URL of one pattern may grow without one

	// A host's sitemaps share a budget too. No more are read once they have listed
	// so many times the limit on pages, which allows for lists that overlap.
	sitemapBudget = "sitemaps"
	listedMargin  = 4
)

// limits keeps a crawl finite. Its verdicts depend only on what the store
// keeps, so a later run with other limits can judge the same URL afresh.
type limits struct {
	pages, depth, trap int
}

func newLimits(config Config) limits {
	l := limits{pages: cmp.Or(config.MaxPages, DefaultMaxPages)}
	if config.MaxDepth != nil {
		l.depth = *config.MaxDepth
	}
	l.trap = cmp.Or(config.TrapBudget, max(DefaultTrapBudget, config.MaxPages, l.depth))
	if config.MaxDepth == nil {
		l.depth = max(l.trap, 2*l.trap) // the first in case doubling overflows
	}
	return l
}

// budgetFor returns the budget that a first request for url is charged to, if any.
//
// An endless space feeds itself: each page leads to a new one like it. Pages
// reached from unlike ones, such as articles from an archive, are never charged.
func budgetFor(url string, t trail) string {
	switch next := t.past(url); {
	case next.rises > maxRises && next.repeats > t.repeats, next.growth > maxGrowth:
		return growingBudget
	case next.pattern != t.pattern:
		return ""
	}
	pattern := patternOf(url)
	return pattern[:min(len(pattern), 200)] // it becomes a key in the store
}

// A quota is what a run has used of its limits. Its schedule's lock guards it.
type quota struct {
	limits
	requested int // pages that this run has been charged for
	left      int // of the limit on pages, for all workers
	allowed   int // of left, for this one
	listed    int // pages in the sitemaps that this run has read
}

// forbid returns why j, a job of h, must be skipped, or "".
func (q *quota) forbid(h *host, j *job) string {
	isSitemap, spent := j.budget == sitemapBudget, h.spent[j.budget]
	switch {
	case j.paid:
		return ""
	case len(j.task.URL) > maxURLLength:
		return fmt.Sprintf("the URL is longer than %d bytes", maxURLLength)
	case !j.isCharged() && !isSitemap:
		return ""
	case j.task.Depth > q.depth:
		return fmt.Sprintf("past the depth limit of %d", q.depth)
	case q.left <= 0, isSitemap && q.listed/listedMargin >= q.pages:
		return fmt.Sprintf("past the limit of %d pages", q.pages)
	case j.budget == growingBudget && spent >= max(1, q.trap/growingShare):
		return fmt.Sprintf("a likely trap: URLs that keep growing have used their share of the trap budget of %d", q.trap)
	case isSitemap && spent >= q.trap:
		return fmt.Sprintf("a likely trap: sitemaps have used the trap budget of %d", q.trap)
	case j.budget != "" && spent >= q.trap:
		return fmt.Sprintf("a likely trap: URLs like %s have used the trap budget of %d", j.budget, q.trap)
	}
	return ""
}

// pay charges for j, once. It fails if what is left is set aside for other workers.
func (q *quota) pay(h *host, j *job) bool {
	switch {
	case j.paid:
		return true
	case !j.isCharged():
	case q.allowed == 0:
		return false
	default:
		q.requested, q.left, q.allowed = q.requested+1, q.left-1, q.allowed-1
		h.charged++
	}
	if j.budget != "" {
		h.spent[j.budget]++
	}
	j.paid = true
	return true
}
