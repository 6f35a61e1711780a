package trap

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// Pattern returns what url has in common with others of its kind: its path with
// "#" for each segment that has a digit, and "?" for any query, as in
// "/calendar/#/#?".
//
// On some sites one word is all that tells a listing from an item. So a word
// before a number is kept, as in "/page-#", and so is the name of a parameter
// that stands alone or with paging, as in "/?topic". A parameter that does the job
// of a path is kept whole, as in "/index.php?route=product".
func Pattern(url string) string {
	var buffer [128]byte
	return string(appendPattern(buffer[:0], url))
}

// linksToItsPattern reports whether any other URL among links has url's pattern.
func linksToItsPattern(url string, links []string) bool {
	var own, other [128]byte
	pattern := appendPattern(own[:0], url)
	return bytes.ContainsAny(pattern, "#?") && slices.ContainsFunc(links, func(link string) bool {
		return link != url && bytes.Equal(pattern, appendPattern(other[:0], link))
	})
}

func appendPattern(pattern []byte, url string) []byte {
	path, query, hasQuery := strings.Cut(weburl.Target(url), "?")
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		pattern = append(pattern, '/')
		if digit := indexDigit(segment); digit >= 0 {
			pattern = append(append(pattern, label(segment, digit)...), '#')
		} else {
			pattern = append(pattern, segment...)
		}
	}
	if hasQuery {
		pattern = append(append(pattern, '?'), cmp.Or(route(query), mainParameter(query))...)
	}
	return pattern
}

const (
	digits   = "0123456789"
	letters  = "abcdefghijklmnopqrstuvwxyz"
	maxLabel = 10
)

var (
	months           = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")
	pagingParameters = strings.Fields("page paged pg p start offset")
	routeParameters  = strings.Fields("route controller dispatch main_page module action")
)

// label returns the "item-" of a segment like "item-12.html", whose first digit is
// at the given index. It is empty for any other segment, and for a word that
// changes along with the number: a month, or the start of a hexadecimal ID.
func label(segment string, digit int) string {
	if digit == 0 {
		return ""
	}
	word := strings.TrimRight(segment[:digit], "-_")
	number, _, _ := strings.Cut(segment[digit:], ".")
	switch {
	case word == "", len(word) > maxLabel, strings.Trim(word, letters) != "", !isNumber(number):
	case strings.Trim(segment[:digit], "abcdef") == "":
	case len(word) >= 3 && slices.Contains(months, word[:3]):
	default:
		return segment[:min(digit, len(word)+1)] // a second "-" is a sign
	}
	return ""
}

// route returns the name and value of the parameter by which a site with one
// script for everything chooses the kind of page, or "" if query has none.
func route(query string) string {
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != query && slices.Contains(routeParameters, name) && indexDigit(value) < 0 {
			return pair
		}
	}
	return ""
}

// mainParameter returns the name of query's only parameter, or of its only one
// that is not for paging. Otherwise it returns "".
func mainParameter(query string) (main string) {
	isLone := !strings.Contains(query, "&")
	for pair := range strings.SplitSeq(query, "&") {
		name, _, named := strings.Cut(pair, "=")
		switch {
		case !isLone && slices.Contains(pagingParameters, name):
		case main != "" || !named || indexDigit(name) >= 0:
			return ""
		default:
			main = name
		}
	}
	return main
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func indexDigit(s string) int { return strings.IndexFunc(s, isDigit) }

// isNumber reports whether s has nothing but digits, if anything.
func isNumber(s string) bool { return strings.TrimLeftFunc(s, isDigit) == "" }

// repeatsIn returns how many of url's path segments and query keys repeat an
// earlier one. Numbers are left out, as dates and shards repeat them freely.
func repeatsIn(url string) int {
	path, query, _ := strings.Cut(weburl.Target(url), "?")
	parts := make([]string, 0, 16)
	for segment := range strings.SplitSeq(path, "/") {
		if !isNumber(segment) {
			parts = append(parts, segment)
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		if key, _, _ := strings.Cut(pair, "="); !isNumber(key) {
			parts = append(parts, key)
		}
	}
	slices.Sort(parts)
	return len(parts) - len(slices.Compact(parts))
}
