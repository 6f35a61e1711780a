package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/export"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
)

// visited returns how many pages this run has dealt with, skipped ones aside.
func visited(s crawler.Status) int {
	n := s.Recorded + s.Unchanged + s.Stale
	for _, skipped := range s.Skips {
		n -= skipped
	}
	return max(n, 0)
}

func printSummary(db database, s crawler.Status, interrupted bool) {
	verb, n := "Crawled", visited(s)
	if interrupted {
		verb = "Interrupted after"
	}
	if n == 0 && !interrupted {
		note("Nothing new to crawl.")
	} else {
		note("%s %s in %s (%s/s, %s).", verb, human.Count(n, "page"), formatDuration(s.Elapsed), formatRate(perSecond(n, s.Elapsed)), formatBytes(s.Bytes))
	}
	if s.Unchanged > 0 {
		note("  %s unchanged", human.Number(s.Unchanged))
	}
	if s.Stale > 0 {
		note("  %s could not be had, so the old copy was kept", human.Number(s.Stale))
	}
	for _, cause := range slices.Sorted(maps.Keys(s.Skips)) {
		note("  %s skipped: %s", human.Number(s.Skips[cause]), cause)
	}
	holdings := describeOutcomes(s.Counts)
	if s.Queued > 0 {
		holdings += ", and " + human.Number(s.Queued) + " still queued"
	}
	note("%v holds %s.", db, holdings)
}

// adjustableLimit matches the causes of a skip that a flag can lift.
var adjustableLimit = regexp.MustCompile(`limit of|trap budget`)

// printHints says what to run next.
func printHints(db database, config crawler.Config, s crawler.Status, interrupted bool) {
	switch {
	case interrupted:
		note("Run the same command to resume.")
		return
	case s.Requested() == 0 && s.Outcomes[store.Blocked] > 0:
		note("The site's robots.txt does not allow %s there.", config.UserAgent)
	case slices.ContainsFunc(slices.Collect(maps.Keys(s.Skips)), adjustableLimit.MatchString):
		note("If a limit left out pages that you want, run again with a higher --max-pages, --max-depth or --trap-budget.")
	case s.Outcomes[store.Throttled] > 0:
		note("Run again later for the throttled pages, perhaps with a --delay.")
	case visited(s) == 0 && !config.Refresh:
		note("To look for changes, run again with --refresh.")
	}
	if s.Outcomes[store.Broken] > 0 {
		note("List the broken links with: crawler broken%s", db.flag())
	}
	if s.Outcomes[store.OK] > 0 && !config.NoIndex {
		note("Search with: crawler search%s WORDS", db.flag())
	}
}

// note prints one line of standard error.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, export.Plain(fmt.Sprintf(format, args...)))
}

func describeOutcomes(counts store.Counts) string {
	var parts []string
	for _, outcome := range []store.Outcome{store.OK, store.Redirect, store.Broken, store.Blocked, store.Throttled, store.Truncated, store.Skipped} {
		if n := counts.Outcomes[outcome]; n > 0 {
			parts = append(parts, human.Number(n)+" "+string(outcome))
		}
	}
	if parts == nil {
		return "no pages"
	}
	return strings.Join(parts, ", ")
}

func describePage(page store.Page) string {
	line := fmt.Sprintf("%-9s %3d %s", page.Outcome, page.Status, page.URL)
	if page.Error != "" {
		line += " (" + page.Error + ")"
	}
	return export.Plain(line)
}

func describeWait(wait crawler.HostWait) string {
	return export.Plain(fmt.Sprintf("waiting %s for %s: %s", formatDuration(max(time.Until(wait.Until), 0)), wait.Host, wait.Reason))
}
