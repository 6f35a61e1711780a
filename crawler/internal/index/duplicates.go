package index

import (
	"math/bits"
	"slices"
)

// Pages with the same title and text are duplicates. All of them are indexed, and a search
// chooses among those that pass its filters.

// findSuspects spares searches a look at most documents. Each sets a bit by the hash of
// its content, and those that share their bit are the suspects.
func (v *view) findSuspects() {
	size := 16 << bits.Len(uint(v.pages))
	once, again := newBitset(size), newBitset(size)
	bitOf := func(r *record) int { return int(r.content() & uint64(size-1)) }
	for _, r := range v.records(v.live) {
		if once.has(bitOf(r)) {
			again.add(bitOf(r))
		}
		once.add(bitOf(r))
	}
	v.suspects = newBitset(v.documents)
	for document, r := range v.records(v.live) {
		if again.has(bitOf(r)) {
			v.suspects.add(document)
		}
	}
}

// dropDuplicates leaves the preferred one of each group of duplicates in documents.
func (v *view) dropDuplicates(documents bitset) {
	suspects := slices.Clone(v.suspects)
	suspects.intersect(documents)
	kept := make(map[uint64]int, suspects.len()) // by content
	for document, r := range v.records(suspects) {
		rival, found := kept[r.content()]
		if found && !isPreferred(r, v.record(rival)) {
			documents.remove(document)
			continue
		}
		if kept[r.content()] = document; found {
			documents.remove(rival)
		}
	}
}

// isPreferred chooses a page that names no other URL as canonical, and then the one that
// has been known longest.
func isPreferred(r, duplicate *record) bool {
	if r.is(aliasFlag) != duplicate.is(aliasFlag) {
		return duplicate.is(aliasFlag)
	}
	return r.page() < duplicate.page()
}
