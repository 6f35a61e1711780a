package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/internal/printable"
)

// A summary is what a run has done, and the account of the crawl after it.
type summary struct {
	db          database
	run         crawler.Status
	interrupted bool // this run, which other workers may outlast
	account.Account
	links *account.Links // nil if it was interrupted, since they take a while to read
}

func summarize(ctx context.Context, db database, st store.Reader, run crawler.Status) (s summary, err error) {
	s = summary{db: db, run: run, interrupted: ctx.Err() != nil}
	accounts := account.NewReader(st)
	if s.Account, err = accounts.Account(context.WithoutCancel(ctx)); err == nil && !s.interrupted {
		s.links, err = accounts.Links(ctx)
	}
	return s, err
}

func (s summary) print() {
	verb, n := "Crawled", account.Visited(s.run)
	if s.interrupted {
		verb = "Interrupted after"
	}
	if n == 0 && !s.interrupted {
		note("Nothing new to crawl.")
	} else {
		note("%s %s in %s (%s/s, %s).", verb, human.Count(n, "page"), human.Duration(s.run.Elapsed), human.Rate(perSecond(n, s.run.Elapsed)), formatBytes(s.run.Bytes))
	}
	if s.run.Unchanged > 0 {
		note("  %s unchanged", human.Number(s.run.Unchanged))
	}
	if s.run.Unselected > 0 {
		note("  %s had nothing that matches --content, so all of the text was indexed", human.Number(s.run.Unselected))
	}
	if len(s.run.Remembered) > 0 {
		note("  with the remembered %s", strings.Join(s.run.Remembered, " "))
	}
	note("%v holds %s.", s.db, describeOutcomes(s.Counts, s.links))
	printGaps(s.Gaps)
}

// printGaps lists what makes a crawl incomplete, and then each remedy once.
func printGaps(gaps []account.Gap) {
	if len(gaps) > 0 {
		note("The crawl is incomplete:")
	}
	var remedies []string
	for _, gap := range gaps {
		note("  %s", gap.What)
		if gap.Remedy != "" && !slices.Contains(remedies, gap.Remedy) {
			remedies = append(remedies, gap.Remedy)
		}
	}
	for _, remedy := range remedies {
		note("%s", remedy)
	}
}

// printHints says what to run next.
func (s summary) printHints(config crawler.Config) {
	if s.interrupted {
		return
	}
	if account.Visited(s.run) == 0 && !config.Refresh {
		note("To look for changes, run again with --refresh.")
	}
	if len(s.links.Broken) > 0 {
		note("List the broken links with: crawler broken%s", s.db.flag())
	}
	if s.Outcomes[store.OK] > 0 && !config.NoIndex {
		note("Search with: crawler search%s WORDS", s.db.flag())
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
