// Package shortlist keeps the best matches of a search, in memory that does not
// grow with the number of the others.
package shortlist

import (
	"cmp"
	"slices"
)

// An Entry is a document with its score, which is positive.
type Entry struct {
	Document int64
	Score    float64
}

// compare puts the better first. A tie goes to the lower document, so that
// pages of results neither overlap nor leave gaps.
func compare(a, b Entry) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Document, b.Document))
}

// A List holds the best of the entries that it is offered.
type List struct {
	Keep int // how many; positive

	best  []Entry // has the Keep best so far, and fewer than as many others
	floor Entry   // is beaten by all of those but itself
}

// Floor returns a score below which no entry is among the best.
func (l *List) Floor() float64 { return l.floor.Score }

// Offer adds an entry, unless it is known not to be among the best.
func (l *List) Offer(e Entry) {
	if compare(e, l.floor) > 0 {
		return
	}
	if l.best = append(l.best, e); len(l.best) == 2*l.Keep {
		l.best = l.Sorted()
		l.floor = l.best[l.Keep-1]
	}
}

// Sorted returns the best entries, best first.
func (l *List) Sorted() []Entry {
	slices.SortFunc(l.best, compare)
	return l.best[:min(l.Keep, len(l.best))]
}
