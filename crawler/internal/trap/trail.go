package trap

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

// A Trail is what a URL inherits from the page that first led to it. It lets
// traps and redirect loops be seen from one task, on whichever worker. The zero
// Trail is that of a seed.
type Trail struct {
	pattern int   // a hash of that page's pattern
	repeats int   // its repeats, plus one; 0 if there was no such page
	rises   int   // how often the repeats have risen on the way to it, since they last fell
	length  int   // of its URL
	growth  int   // how many pages in a row, up to it, were longer than the last and of its pattern
	hops    []int // hashes of the redirects, or sitemap indexes, since then

	chain      int // how many pages in a row, up to it, were of the last one's pattern
	exemptions int // how many pages on the way were let past a budget by a [Survey]
	listing    int // a hash of that page's URL without its page number, if [Listings] found new items on it
	calendar   journey

	// FromSeed marks a sitemap that belongs to an index which a user gave as a seed.
	FromSeed bool
}

// String returns t as a store keeps it: numbers in base 36, then its counts, each
// after "+", and "!" for FromSeed. The first format had only the numbers.
func (t Trail) String() string {
	b := make([]byte, 0, 64)
	for _, n := range append([]int{t.pattern, t.repeats, t.rises, t.length, t.growth}, t.hops...) {
		b = append(strconv.AppendInt(b, int64(n), 36), ' ')
	}
	for _, n := range t.counts() {
		b = strconv.AppendInt(append(b, '+'), int64(*n), 10)
	}
	if t.FromSeed {
		b = append(b, '!')
	}
	return string(b)
}

// counts lists the fields that the second format has added, in their stored order.
func (t *Trail) counts() [5]*int {
	return [...]*int{&t.chain, &t.exemptions, &t.listing, &t.calendar.month, &t.calendar.months}
}

// ParseTrail undoes [Trail.String]. It returns the zero Trail for "".
func ParseTrail(s string) Trail {
	s, fromSeed := strings.CutSuffix(s, "!")
	s, counts, _ := strings.Cut(s, "+")
	numbers := make([]int, 0, 16)
	for field := range strings.FieldsSeq(s) {
		n, _ := strconv.ParseInt(field, 36, 32) // String wrote it
		numbers = append(numbers, int(n))
	}
	if len(numbers) < 5 {
		return Trail{}
	}
	t := Trail{pattern: numbers[0], repeats: numbers[1], rises: numbers[2], length: numbers[3], growth: numbers[4]}
	t.hops, t.FromSeed = append(t.hops, numbers[5:]...), fromSeed
	for _, n := range t.counts() {
		var field string
		if field, counts, _ = strings.Cut(counts, "+"); field != "" {
			*n, _ = strconv.Atoi(field) // likewise
		}
	}
	return t
}

// Past returns the trail of a link on the page at url, which t led to.
func (t Trail) Past(url string) Trail {
	next := Trail{pattern: shortHash(Pattern(url)), repeats: repeatsIn(url) + 1, length: len(url)}
	next.exemptions, next.calendar = t.exemptions, t.calendar
	if next.pattern == t.pattern {
		next.chain = t.chain + 1
		if next.length > t.length {
			next.growth = t.growth + 1
		}
	}
	switch {
	case t.repeats == 0 || next.repeats < t.repeats:
	case next.repeats == t.repeats:
		next.rises = t.rises
	default:
		next.rises = t.rises + 1
	}
	return next
}

// Through returns the trail of the target of a redirect, or the entry of a
// sitemap index, at url, which t led to.
func (t Trail) Through(url string) Trail {
	t.hops = append(slices.Clip(t.hops), shortHash(url))
	return t
}

// Hops returns how many redirects or sitemap indexes in a row have led here.
func (t Trail) Hops() int { return len(t.hops) }

// Passes returns how many of those hops were at url.
func (t Trail) Passes(url string) (n int) {
	for hash, i := shortHash(url), 0; i < len(t.hops); i++ {
		if t.hops[i] == hash {
			n++
		}
	}
	return n
}

// shortHash has 31 bits, to fit any int.
func shortHash(s string) int { return int(crc32.ChecksumIEEE([]byte(s)) >> 1) }
