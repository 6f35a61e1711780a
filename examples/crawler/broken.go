package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/internal/printable"
)

func brokenCommand(db *database) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "broken",
		Short:   "List a stored crawl's broken links and their pages; fail if there are any",
		Example: "  crawler crawl https://example.org/docs/ --check && crawler broken",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return db.read(cmd.Context(), func(st store.Reader) error { return reportLinks(cmd.Context(), st, asJSON) })
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

// reportLinks prints the state of a crawl's links. It fails if one is broken, if
// none was checked, if trouble on our side left some unchecked, or if the crawl
// itself failed.
func reportLinks(ctx context.Context, st store.Reader, asJSON bool) error {
	report, err := store.ReportLinks(ctx, st)
	if err != nil {
		return err
	}
	slices.SortFunc(report.Broken, func(a, b store.BrokenLink) int { return cmp.Compare(a.URL, b.URL) })
	list := printBroken
	if asJSON {
		list = printBrokenJSON
	}
	if err := list(report); err != nil {
		return err
	}
	crawl, err := account.NewReader(st).Account(ctx)
	if err != nil {
		return err
	}
	config, err := crawler.StoredConfig(ctx, st)
	if err != nil {
		return err
	}
	report.Unchecked = slices.DeleteFunc(report.Unchecked, func(gap store.Unchecked) bool { return gap.Failed && allMatch(gap.URLs, config.Exclude) })
	printUnchecked(report, crawl)
	if prefix := report.MissingPrefix; prefix != "" {
		note("Many links begin with %s, and lead to nothing in the folder. If the site is published there, use --base-url https://HOST%[1]s", prefix)
	}
	checked := fmt.Sprintf("%s on %s", human.Count(report.Checked, "URL"), human.Count(report.Pages, "page"))
	failed := slices.IndexFunc(report.Unchecked, func(gap store.Unchecked) bool { return gap.Failed })
	switch {
	case len(report.Broken) > 0:
		return fmt.Errorf("%s (checked %s)", human.Count(len(report.Broken), "broken link"), checked)
	case failed >= 0:
		return fmt.Errorf("the check is incomplete: %s", report.Unchecked[failed].What)
	case report.Pages == 0:
		return errors.New("nothing was checked: the crawl could read no HTML page")
	case crawl.State == account.Failed:
		return errors.New("no broken links are known, but the latest run failed")
	}
	note("No broken links among %s.", checked)
	return nil
}

// allMatch reports whether each of urls matches one of patterns.
func allMatch(urls []string, patterns []*regexp.Regexp) bool {
	return !slices.ContainsFunc(urls, func(url string) bool {
		return !slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(url) })
	})
}

func printUnchecked(report store.LinkReport, crawl account.Account) {
	if crawl.State == account.Failed {
		note("The latest run failed: %s", crawl.Cause)
	}
	note("Not checked:")
	for _, gap := range crawl.Gaps {
		if gap.Seed != "" { // the report has the others
			noteGap(gap.What, "")
		}
	}
	for _, gap := range report.Unchecked {
		example := ""
		if len(gap.URLs) > 0 {
			example = gap.URLs[0]
		}
		noteGap(gap.What, example)
	}
}

func printBroken(report store.LinkReport) error {
	out, p := bufio.NewWriter(os.Stdout), painterFor(os.Stdout)
	for _, link := range report.Broken {
		fmt.Fprintf(out, "%s  %s\n", p.paint(bold, link.URL), p.paint(red, link.Error))
		for _, mention := range report.Mentions[link.URL] {
			fmt.Fprintf(out, "    linked from %s\n", printable.Line(describeMention(mention)))
		}
	}
	return out.Flush()
}

// describeMention gives the href unescaped, so that it can be found in the page's source.
func describeMention(m store.Mention) string {
	line := m.Page
	switch m.Element {
	case "":
	case "style": // also for an attribute and for a style sheet of its own
		line += "  CSS " + m.Href
	default:
		line += fmt.Sprintf("  <%s> %s", m.Element, m.Href)
	}
	if m.Text != "" {
		line += `  "` + m.Text + `"`
	}
	if len(m.Redirects) > 0 {
		line += "  redirected by " + strings.Join(m.Redirects, " -> ")
	}
	return line
}

func printBrokenJSON(report store.LinkReport) error {
	type mention struct {
		Page      string   `json:"page"`
		Href      string   `json:"href"`
		Text      string   `json:"text"`
		Element   string   `json:"element"`
		Redirects []string `json:"redirects"`
	}
	type object struct {
		URL       string    `json:"url"`
		Status    int       `json:"status"`
		Error     string    `json:"error"`
		Referrers []string  `json:"referrers"`
		Mentions  []mention `json:"mentions"`
	}
	objects := make([]object, len(report.Broken))
	for i, link := range report.Broken {
		mentions := []mention{}
		for _, m := range report.Mentions[link.URL] {
			mentions = append(mentions, mention{m.Page, printable.Line(m.Href), printable.Line(m.Text), m.Element, append([]string{}, m.Redirects...)})
		}
		objects[i] = object{printable.Line(link.URL), link.Status, printable.Line(link.Error), append([]string{}, link.Referrers...), mentions}
	}
	return printJSON(os.Stdout, objects)
}
