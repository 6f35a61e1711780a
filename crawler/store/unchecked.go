package store

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/trouble"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/internal/human"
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
	list.addRecords(a.targets, "URL", "skipped", (*target).failedOnOurSide)
	if len(list) > 0 {
		list[0].Failed = true
	}
	list.add(queued, "URL", "still queued")
	list.addRecords(a.targets, "URL", "skipped", withOutcome(Skipped))
	list.addRecords(a.targets, "URL", "throttled", withOutcome(Throttled))
	list.addRecords(a.targets, "URL", "blocked", withOutcome(Blocked))
	list.addRecords(a.targets, "page", "read only in part", withOutcome(Truncated))
	list.add(a.targets.where(func(t *target) bool { return t.outcome == OK && t.status >= http.StatusMultipleChoices }),
		"URL", "whose status was let pass by --accept")
	if !a.targets.checking {
		return append(list, Unchecked{What: "images, scripts, style sheets, media and #fragments (see --check), and links that lead out of the crawl (see --check-external)"}), nil
	}

	unvisited := func(t *target) bool { return t.linked && t.outcome == "" }
	beside := besideSeeds(seeds)
	list.add(a.targets.where(func(t *target) bool { return unvisited(t) && beside(t.url) }), "URL", "on the same site, but not under the crawl's URL")
	list.add(a.targets.where(func(t *target) bool { return unvisited(t) && !beside(t.url) }), "URL", "outside the crawl (see --check-external) or excluded from it")
	list.add(a.unreadFragments, "fragment", "on other sites, or in files that were not read as pages")
	list.add(a.scriptRoutes, "fragment", "meant for a script, like #/path")
	list.add(a.targets.omittedPages, "page", "from earlier runs, to which no link leads any more")
	list.add(a.uninspected, "page", "last read without --check, for images, scripts and fragments")
	return append(list, Unchecked{What: "URLs inside scripts, and other schemes such as mailto:"}), nil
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

func (g *gaps) add(urls []string, noun, why string) {
	if len(urls) > 0 {
		slices.Sort(urls)
		urls = slices.Compact(urls)
		*g = append(*g, Unchecked{What: human.Count(len(urls), noun) + " " + why, URLs: urls})
	}
}

func (t *target) failedOnOurSide() bool { return t.outcome == Skipped && trouble.IsCause(t.cause) }

// withOutcome returns a test for that outcome, other than by a failure on our side.
func withOutcome(outcome Outcome) func(*target) bool {
	return func(t *target) bool { return t.outcome == outcome && !t.failedOnOurSide() }
}

// addRecords adds those that match, and names the cause of the first.
func (g *gaps) addRecords(ts *targets, noun, why string, match func(*target) bool) {
	var urls []string
	var cause, others string
	for _, t := range ts.recorded {
		if !match(t) {
			continue
		}
		if urls = append(urls, t.url); len(urls) == 1 {
			cause = t.cause
		} else if t.cause != cause {
			others = ", among other causes"
		}
	}
	g.add(urls, noun, why+": "+cause+others)
}
