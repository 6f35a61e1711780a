package store

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/internal/trouble"
	"github.com/braid/braid/crawler/internal/weburl"
)

// unchecked lists what the audit cannot vouch for, once it has seen every link.
func (a *audit) unchecked(ctx context.Context, r Reader, seeds []Seed) ([]Unchecked, error) {
	var queued []string
	for page, err := range r.Pages(ctx, Filter{Brief: true, Queued: true}) {
		if err != nil {
			return nil, err
		}
		queued = append(queued, page.URL)
		a.targets.get(page.URL).linked = false // or it would also be listed as outside the crawl
	}
	var list gaps
	list.addRecords(a.targets, Skipped, true)
	list.add(queued, "URL", "is", "are", "still queued")
	for _, outcome := range []Outcome{Skipped, Throttled, Blocked, Truncated} {
		list.addRecords(a.targets, outcome, false)
	}
	list.add(a.targets.where(func(t *target) bool { return t.outcome == OK && t.status >= http.StatusMultipleChoices }),
		"URL", "has", "have", "a status that --accept lets pass")
	if !a.targets.checking {
		return append(list, Unchecked{What: "images, scripts, style sheets, media and #fragments need --check, and links that lead out of the crawl need --check-external"}), nil
	}

	unvisited := func(t *target) bool { return t.linked && t.outcome == "" }
	beside := besideSeeds(seeds)
	list.add(a.targets.where(func(t *target) bool { return unvisited(t) && beside(t.url) }), "URL", "is", "are", "on the same site, but not under the crawl's URL")
	list.add(a.targets.where(func(t *target) bool { return unvisited(t) && !beside(t.url) }), "URL", "is", "are", "outside the crawl (see --check-external) or excluded from it")
	list.add(a.unreadFragments, "fragment", "is", "are", "on another site, or in a file that was not read as a page")
	list.add(a.scriptRoutes, "fragment", "is", "are", "meant for a script, like #/path")
	list.add(a.targets.omittedPages, "page", "is", "are", "left from earlier runs, and no longer linked")
	list.add(a.uninspected, "page", "was", "were", "last read without --check, and so without images, scripts and fragments")
	return append(list, Unchecked{What: "URLs inside scripts, and other schemes such as mailto:, are never checked"}), nil
}

// besideSeeds returns a test for URLs on a seed's site that lie under no seed.
func besideSeeds(seeds []Seed) func(url string) bool {
	dirs := map[string][]string{} // by origin
	for _, seed := range seeds {
		origin := weburl.Origin(seed.URL)
		dirs[origin] = append(dirs[origin], weburl.Dir(seed.URL))
	}
	return func(url string) bool {
		own := dirs[weburl.Origin(url)]
		return own != nil && !weburl.IsFile(url) && !slices.ContainsFunc(own, func(dir string) bool { return strings.HasPrefix(url, dir) })
	}
}

func (ts *targets) where(match func(*target) bool) (urls []string) {
	for url, t := range ts.byURL {
		if match(t) {
			urls = append(urls, url)
		}
	}
	return urls
}

type gaps []Unchecked

func (g *gaps) add(urls []string, noun, singular, plural, rest string) {
	if len(urls) > 0 {
		slices.Sort(urls)
		urls = slices.Compact(urls)
		*g = append(*g, Unchecked{What: reason.Count(len(urls), noun, singular, plural) + " " + rest, URLs: urls})
	}
}

// maxCauses keeps a report short when each of many hosts fails in its own way.
const maxCauses = 5

// addRecords adds, cause by cause, the records with an outcome that failed on our
// side, or else those that did not.
func (g *gaps) addRecords(ts *targets, outcome Outcome, failed bool) {
	var causes []string
	urls := map[string][]string{}
	for _, t := range ts.recorded {
		if t.outcome != outcome || failed != (outcome == Skipped && trouble.IsCause(t.cause)) {
			continue
		}
		cause := t.cause
		if urls[cause] == nil && len(causes) >= maxCauses {
			cause = reason.Others
		}
		if urls[cause] == nil {
			causes = append(causes, cause)
		}
		urls[cause] = append(urls[cause], t.url)
	}
	for _, cause := range causes {
		slices.Sort(urls[cause])
		*g = append(*g, Unchecked{What: reason.Sentence(len(urls[cause]), outcome, cause), URLs: urls[cause], Failed: failed})
	}
}
