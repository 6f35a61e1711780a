// Package trap tells an endless space of URLs, such as a calendar, from a site
// that is merely large.
//
// An endless space feeds itself: each page leads to a new one like it. So a page
// that was reached from one of the same [Pattern] is charged to that pattern's
// budget, and is skipped once the budget is spent. Three things that look the same
// are spared:
//
//   - Short chains, such as the pages of a forum's topics. Each chain that starts
//     from a page of another kind earns its pattern an allowance: see [ChainStart].
//   - Items that link to each other, such as a shop's products. One that a listing
//     links to is exempt, whichever link was found first: see [Survey].
//   - The numbered pages of a listing, while they list new items: see [Listings].
//
// A calendar is a listing too, whose months would each bring thirty free days. So
// once a trail has paged through ten years of one, all dates share one budget.
//
// All verdicts depend only on what the store keeps, so a later run with another
// limit can judge the same URL afresh.
package trap

import (
	"fmt"
	"strings"

	"github.com/braid/braid/crawler/internal/reason"
)

const (
	// The first shortChain pages of a chain are paid for by an allowance, of as many
	// pages for each chain. A pattern's first chains, such as the two directions of a
	// calendar, add nothing to it, and may instead go past a limit too low for them.
	shortChain  = 10
	firstChains = 2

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
	farDates Budget = "far dates"
)

// What comes before a pattern, in the names of its other counts.
const (
	chainsOf      = "chains of "
	shortChainsOf = "short chains of "
)

// BudgetFor returns the budget that a first request for url is charged to.
func BudgetFor(url string, t Trail) Budget {
	switch next := t.Past(url); {
	case next.rises > maxRises && next.repeats > t.repeats, next.growth > maxGrowth:
		return growing
	case t.calendar.hasStrayedTo(url):
		return farDates
	case next.pattern != t.pattern, t.vouchesFor(url):
		return ""
	case next.chain <= shortChain:
		return shortChainsOf + patternBudget(url)
	}
	return patternBudget(url)
}

func patternBudget(url string) Budget {
	pattern := Pattern(url)
	return Budget(pattern[:min(len(pattern), maxBudgetName)])
}

// ChainStart is for a new page that t led to. If its links start a chain of pages
// like it, it returns the count of such chains, to add one to.
func ChainStart(url string, t Trail, links []string) Budget {
	if BudgetFor(url, t) == "" && !t.vouchesFor(url) && linksToItsPattern(url, links) {
		return chainsOf + patternBudget(url)
	}
	return ""
}

// Raises returns the allowance that grows with b, which is from [ChainStart].
func (b Budget) Raises() Budget { return shortChainsOf + b[len(chainsOf):] }

// pattern returns the budget that pays when b's allowance cannot, and whether b has one.
func (b Budget) pattern() (_ Budget, isShort bool) {
	pattern, isShort := strings.CutPrefix(string(b), shortChainsOf)
	return Budget(pattern), isShort
}

// Spent holds one host's counts, by the name of the budget.
type Spent map[string]int

// Charge counts a page against b, and returns the budget that has paid for it.
func (s Spent) Charge(b Budget) Budget {
	if !s.hasAllowance(b) {
		b, _ = b.pattern()
	}
	s[string(b)]++
	return b
}

func (s Spent) hasAllowance(b Budget) bool {
	pattern, isShort := b.pattern()
	return isShort && s[string(b)] < shortChain*(s[chainsOf+string(pattern)]-firstChains)
}

// Forbids returns why nothing more may be charged to b under the limit, or "".
func (s Spent) Forbids(b Budget, limit int) (cause string) {
	pattern, isShort := b.pattern()
	switch spent := s[string(pattern)]; {
	case b == "":
	case b == growing:
		if spent >= max(1, limit/growingShare) {
			return fmt.Sprintf(reason.Trap+"URLs that keep growing have used their share of the trap budget of %d", limit)
		}
	case spent < limit, isShort && spent < firstChains*shortChain, s.hasAllowance(b):
	case b == farDates:
		return fmt.Sprintf(reason.Trap+"dates over ten years into a calendar have used the trap budget of %d", limit)
	case b == Sitemaps:
		return fmt.Sprintf(reason.Trap+"sitemaps have used the trap budget of %d", limit)
	default:
		return fmt.Sprintf(reason.Trap+"URLs like %s have used the trap budget of %d", pattern, limit)
	}
	return ""
}
