package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/grace"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/internal/printable"
)

// countingAfterInterrupt is how long the count of broken links may delay the exit.
const countingAfterInterrupt = 500 * time.Millisecond

// printSummary says what a run has done, and then how the crawl stands. It returns
// the number of broken links, or 0 if ctx has ended and they take long to count.
func printSummary(ctx context.Context, db database, st store.Reader, run crawler.Status) (broken int, err error) {
	printRun(run, ctx.Err() != nil)
	reading, cancel := grace.Extend(ctx)
	defer cancel()
	a, err := account.NewReader(st).Account(reading)
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(countingAfterInterrupt, cancel) })()
	links, err := account.ReadLinks(reading, st)
	if err == nil {
		broken = len(links.Broken)
	} else if ctx.Err() == nil {
		return 0, err
	}
	note("%v holds %s.", db, describeOutcomes(a.Counts, links))
	printGaps(a.Gaps)
	return broken, nil
}

func printRun(run crawler.Status, interrupted bool) {
	verb, n := "Crawled", account.Visited(run)
	if interrupted {
		verb = "Interrupted after"
	}
	if n == 0 && !interrupted {
		note("Nothing new to crawl.")
	} else {
		note("%s %s in %s (%s/s, %s).", verb, human.Count(n, "page"), human.Duration(run.Elapsed), human.Rate(perSecond(n, run.Elapsed)), formatBytes(run.Bytes))
	}
	if run.Unchanged > 0 {
		note("  %s unchanged", human.Number(run.Unchanged))
	}
	if run.Denied > 0 {
		note("  %s asked for credentials, which may be missing or have expired; the next run tries again", human.Number(run.Denied))
	}
	if run.Unselected > 0 {
		note("  %s had nothing that matches --content, so all of the text was indexed", human.Number(run.Unselected))
	}
	if len(run.Remembered) > 0 {
		note("  with the remembered %s", strings.Join(run.Remembered, " "))
	}
}

// printGaps lists what makes a crawl incomplete, and then each remedy once.
func printGaps(gaps []account.Gap) {
	if len(gaps) > 0 {
		note("The crawl is incomplete:")
	}
	var remedies []string
	for _, gap := range gaps {
		noteGap(gap.What, gap.Example)
		if gap.Remedy != "" && !slices.Contains(remedies, gap.Remedy) {
			remedies = append(remedies, gap.Remedy)
		}
	}
	for _, remedy := range remedies {
		note("%s", remedy)
	}
}

// noteGap prints one entry of a list as a sentence. Any example comes last, so that
// no full stop sticks to the URL.
func noteGap(what, example string) {
	if what = human.Sentence(what); example != "" {
		what += fmt.Sprintf(" Example: %.200s", example)
	}
	note("  %s", what)
}

// printHints says what to run next.
func printHints(db database, config crawler.Config, run crawler.Status, broken int) {
	if account.Visited(run) == 0 && !config.Refresh {
		note("To look for changes, run again with --refresh.")
	}
	if broken > 0 {
		note("List the broken links with: crawler broken%s", db.flag())
	}
	if run.Outcomes[store.OK] > 0 && !config.NoIndex {
		note("Search with: crawler search%s WORDS", db.flag())
	}
}

// note prints one line of standard error.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable.Line(fmt.Sprintf(format, args...)))
}

func describeOutcomes(counts store.Counts, links *account.Links) string {
	var parts []string
	for _, tally := range account.Tallies(counts, links) {
		parts = append(parts, human.Number(tally.Count)+" "+string(tally.Group))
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
	return printable.Line(line)
}
