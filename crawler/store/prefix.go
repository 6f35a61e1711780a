package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// isRooted reports whether href is a path from the top of its site.
func isRooted(href string) bool {
	return strings.HasPrefix(href, "/") && !strings.HasPrefix(href, "//")
}

// missingPrefix returns a directory that a folder lacks, though most of the paths
// from its top, and at least two, are broken and begin with it. Of several, it is
// the one without which the most of them would lead to a page.
func missingPrefix(ts *targets, seeds []Seed) string {
	exists := func(url string) bool {
		t := ts.byURL[url]
		return t != nil && (t.standIn || t.hasContent())
	}
	rooted, shared, mended := 0, map[string]int{}, map[string]int{}
	for _, t := range ts.recorded {
		if !t.rooted || !weburl.IsFile(t.url) {
			continue
		}
		rooted++
		i := slices.IndexFunc(seeds, func(seed Seed) bool { return strings.HasPrefix(t.url, weburl.Dir(seed.URL)) })
		if t.outcome != Broken || i < 0 {
			continue
		}
		top := weburl.Dir(seeds[i].URL)
		path, _, _ := strings.Cut(t.url[len(top):], "?")
		for end, c := range path {
			if prefix, rest := path[:end+1], path[end+1:]; c == '/' && !exists(top+prefix) {
				shared[prefix]++
				if exists(top+rest) || exists(top+rest+".html") {
					mended[prefix]++
				}
			}
		}
	}
	maps.DeleteFunc(shared, func(_ string, n int) bool { return n < 2 || 2*n <= rooted })
	if len(shared) == 0 {
		return ""
	}
	return "/" + slices.MinFunc(slices.Collect(maps.Keys(shared)), func(a, b string) int {
		return cmp.Or(mended[b]-mended[a], len(a)-len(b))
	})
}
