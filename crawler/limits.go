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

// forbid returns why j must be skipped, or "". left is what remains of the
// limit on pages, and spent the host's budgets.
func (l limits) forbid(j *job, left int, spent map[string]int) string {
	switch {
	case len(j.task.URL) > maxURLLength:
		return fmt.Sprintf("the URL is longer than %d bytes", maxURLLength)
	case !j.isCharged():
		return ""
	case j.task.Depth > l.depth:
		return fmt.Sprintf("past the depth limit of %d", l.depth)
	case left <= 0:
		return fmt.Sprintf("past the limit of %d pages", l.pages)
	case j.budget == growingBudget && spent[j.budget] >= max(1, l.trap/growingShare):
		return fmt.Sprintf("a likely trap: URLs that keep growing have used their share of the trap budget of %d", l.trap)
	case j.budget != "" && spent[j.budget] >= l.trap:
		return fmt.Sprintf("a likely trap: URLs like %s have used the trap budget of %d", j.budget, l.trap)
	}
	return ""
}
