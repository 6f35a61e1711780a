// Package trap tells an endless space of URLs, such as a calendar, from a site
// that is merely large.
//
// An endless space feeds itself: each page leads to a new one like it. So a page
// that was reached from one of the same [Pattern] is charged to that pattern's
// budget, and is skipped once the budget is spent. Two things that look the same
// are spared:
//
//   - Short chains, such as the pages of a forum's topics. Each chain that starts
//     from a page of another kind earns its pattern an allowance: see [ChainStart].
//   - Items that link to each other, such as a shop's products. One that a listing
//     links to is exempt, whichever link was found first: see [Survey].
//
// All verdicts depend only on what the store keeps, so a later run with another
// limit can judge the same URL afresh.
package trap

import (
	"fmt"
	"strings"
)

const (
	// shortChain is how many pages each chain may have, on average, whatever the limit.
	shortChain = 10

	// URLs that keep growing, like /a/a/a or ?q=xxx, are almost never real pages.
	// They share one budget, a fraction of that of a pattern.
	growingShare = 100
	maxRises     = 1  // times that the repeats may rise without a charge
	maxGrowth    = 10 // links in a row by which a URL of one pattern may grow without one

	maxBudgetName = 200 // it becomes a key in the store
)

// A Budget names a count that each host keeps. The zero Budget is none.
type Budget string

// The budgets that are not a pattern's.
const (
	Sitemaps Budget = "sitemaps"
	growing  Budget = "growing"
	chainsOf Budget = "chains of " // followed by a pattern
)

// BudgetFor returns the budget that a first request for url is charged to.
func BudgetFor(url string, t Trail) Budget {
	switch next := t.Past(url); {
	case next.rises > maxRises && next.repeats > t.repeats, next.growth > maxGrowth:
		return growing
	case next.pattern != t.pattern:
		return ""
	}
	return patternBudget(url)
}

func patternBudget(url string) Budget {
	pattern := Pattern(url)
	return Budget(pattern[:min(len(pattern), maxBudgetName)])
}

// ChainStart is for a new page that was charged to no budget. If its links start
// a chain of pages like it, it returns the count of such chains, to add one to.
func ChainStart(url string, links []string) Budget {
	if linksToItsPattern(url, links) {
		return chainsOf + patternBudget(url)
	}
	return ""
}

// Raises returns the budget whose allowance grows with b, if b is from [ChainStart].
func (b Budget) Raises() (Budget, bool) {
	pattern, ok := strings.CutPrefix(string(b), string(chainsOf))
	return Budget(pattern), ok
}

// Spent holds one host's counts, by the name of the budget.
type Spent map[string]int

const causePrefix = "a likely trap: "

// Forbids returns why nothing more may be charged to b under the limit, or "".
func (s Spent) Forbids(b Budget, limit int) (cause string) {
	switch spent := s[string(b)]; {
	case b == "":
	case b == growing:
		if spent >= max(1, limit/growingShare) {
			return fmt.Sprintf(causePrefix+"URLs that keep growing have used their share of the trap budget of %d", limit)
		}
	case spent < limit:
	case b == Sitemaps:
		return fmt.Sprintf(causePrefix+"sitemaps have used the trap budget of %d", limit)
	case spent >= shortChain*s[string(chainsOf+b)]:
		return fmt.Sprintf(causePrefix+"URLs like %s have used the trap budget of %d", b, limit)
	}
	return ""
}

// IsCause reports whether cause is one that [Spent.Forbids] gave.
func IsCause(cause string) bool { return strings.HasPrefix(cause, causePrefix) }
