package ranking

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

// A shortlist holds the best of the entries that it is offered, in memory that
// does not grow with the number of the others.
type shortlist struct {
	keep int // how many; positive

	best  []Entry // has the keep best so far, and fewer than as many others
	floor Entry   // is beaten by all of those but itself
}

// offer adds an entry, unless it is known not to be among the best.
func (l *shortlist) offer(e Entry) {
	if compare(e, l.floor) > 0 {
		return
	}
	if l.best = append(l.best, e); len(l.best) == 2*l.keep {
		l.best = l.sorted()
		l.floor = l.best[l.keep-1]
	}
}

// sorted returns the best entries, best first.
func (l *shortlist) sorted() []Entry {
	slices.SortFunc(l.best, compare)
	return l.best[:min(l.keep, len(l.best))]
}
