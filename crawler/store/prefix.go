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

// isAbsolute reports whether href names a host.
func isAbsolute(href string) bool {
	return strings.HasPrefix(href, "https://") || strings.HasPrefix(href, "http://") || strings.HasPrefix(href, "//")
}

// missingPrefix guesses the path for which a folder's site was built, if that is not
// where it is being checked. Most of the links that are rooted, or absolute and broken,
// and at least two, must begin with it and lead to nothing in the folder. Of several
// such paths, it is the one without which the most of them would lead to a page.
func missingPrefix(ts *targets, seeds []Seed) string {
	exists := func(url string) bool {
		t := ts.byURL[url]
		return t != nil && (t.standIn || t.hasContent())
	}
	folders := folders(ts, seeds)
	rooted, shared, mended := 0, map[string]int{}, map[string]int{}
	for _, t := range ts.byURL {
		if !t.rooted && (!t.absolute || t.outcome != Broken) {
			continue
		}
		i := slices.IndexFunc(folders, func(f folder) bool { return strings.HasPrefix(t.url, f.siteTop) })
		if i < 0 {
			continue
		}
		rooted++
		f := folders[i]
		if t.outcome != Broken && strings.HasPrefix(t.url, f.top) {
			continue
		}
		path, _, _ := strings.Cut(t.url[len(f.siteTop):], "?")
		for end, c := range path {
			prefix, rest := path[:end+1], path[end+1:]
			if c != '/' || exists(f.siteTop+prefix) || strings.HasPrefix(f.top, f.siteTop+prefix) {
				continue
			}
			shared[prefix]++
			if exists(f.top+rest) || exists(f.top+rest+".html") {
				mended[prefix]++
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

// A folder has two URLs, which differ if its base URL has a path.
type folder struct {
	top     string // of the folder itself
	siteTop string // what "/" means on its pages
}

// folders returns those that seeds name or lie in, each once.
func folders(ts *targets, seeds []Seed) (found []folder) {
	seen := map[string]bool{}
	for _, seed := range seeds {
		top := weburl.Dir(seed.URL)
		if seen[top] {
			continue
		}
		seen[top] = true
		if weburl.IsFile(top) {
			found = append(found, folder{top: top, siteTop: top})
		} else if t := ts.byURL[top]; t != nil && t.standIn {
			found = append(found, folder{top: top, siteTop: weburl.Origin(top) + "/"})
		}
	}
	return found
}
