package crawler

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// A trail is what a URL inherits from the page that first led to it. It lets
// traps and redirect loops be seen from one task, on whichever worker.
type trail struct {
	pattern int   // a hash of that page's pattern
	repeats int   // its repeats, plus one; 0 if there was no such page
	rises   int   // how often the repeats have risen on the way to it, since they last fell
	length  int   // of its URL
	growth  int   // how many pages in a row, up to it, were longer than the last and of its pattern
	hops    []int // hashes of the redirects, or sitemap indexes, since then
}

func (t trail) String() string {
	var b []byte
	for _, n := range append([]int{t.pattern, t.repeats, t.rises, t.length, t.growth}, t.hops...) {
		b = append(strconv.AppendInt(b, int64(n), 36), ' ')
	}
	return string(b)
}

func parseTrail(s string) trail {
	var numbers []int
	for field := range strings.FieldsSeq(s) {
		n, _ := strconv.ParseInt(field, 36, 32) // String wrote it
		numbers = append(numbers, int(n))
	}
	if len(numbers) < 5 {
		return trail{}
	}
	return trail{numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5:]}
}

// past returns the trail of a link on the page at url, which t led to.
func (t trail) past(url string) trail {
	next := trail{pattern: shortHash(patternOf(url)), repeats: repeatsIn(url) + 1, length: len(url)}
	if next.pattern == t.pattern && next.length > t.length {
		next.growth = t.growth + 1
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

// through returns the trail of the target of a redirect at url, which t led to.
func (t trail) through(url string) trail {
	t.hops = append(slices.Clip(t.hops), shortHash(url))
	return t
}

// passes returns how often the redirects that led here went through url.
func (t trail) passes(url string) (n int) {
	for hash, i := shortHash(url), 0; i < len(t.hops); i++ {
		if t.hops[i] == hash {
			n++
		}
	}
	return n
}

// shortHash has 31 bits, to fit any int.
func shortHash(s string) int { return int(crc32.ChecksumIEEE([]byte(s)) >> 1) }

// patternOf returns url's path with "#" for each segment that has a digit, and
// with "?" for any query: "/calendar/#/#?". A lone parameter keeps its name, as
// on some sites that is all that tells "/?page=2" from "/?post=2".
func patternOf(url string) string {
	path, query, hasQuery := strings.Cut(weburl.Target(url), "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if hasDigit(segment) {
			segments[i] = "#"
		}
	}
	pattern := strings.Join(segments, "/")
	if hasQuery {
		pattern += "?"
	}
	if name, _, named := strings.Cut(query, "="); named && !strings.Contains(query, "&") && !hasDigit(name) {
		pattern += name
	}
	return pattern
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

// repeatsIn returns how many of url's path segments and query keys repeat an
// earlier one. Numbers are left out, as dates and shards repeat them freely.
func repeatsIn(url string) int {
	path, query, _ := strings.Cut(weburl.Target(url), "?")
	parts := strings.Split(path, "/")
	for pair := range strings.SplitSeq(query, "&") {
		key, _, _ := strings.Cut(pair, "=")
		parts = append(parts, key)
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return strings.Trim(part, "0123456789") == "" })
	slices.Sort(parts)
	return len(parts) - len(slices.Compact(parts))
}
