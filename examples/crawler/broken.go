package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler/export"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
)

func brokenCommand(db *database) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "broken",
		Short:   "List broken links and the pages that have them; fail if there are any",
		Example: "  crawler crawl ./public --refresh --no-index --check-external && crawler broken",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return db.read(cmd.Context(), func(st store.Reader) error {
				links, err := store.BrokenLinks(cmd.Context(), st)
				if err != nil {
					return err
				}
				counts, err := st.Counts(cmd.Context())
				if err != nil {
					return err
				}
				if err := printBroken(links, asJSON); err != nil {
					return err
				}
				if unchecked := counts.Queued + counts.Outcomes[store.Skipped] + counts.Outcomes[store.Throttled]; unchecked > 0 {
					note("Not checked: %s queued, skipped or throttled.", human.Count(unchecked, "URL"))
				}
				if len(links) > 0 {
					return errors.New(human.Count(len(links), "broken link"))
				}
				note("No broken links among %s.", human.Count(counts.Requested(), "URL"))
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func printBroken(links []store.BrokenLink, asJSON bool) error {
	if asJSON {
		type object struct {
			URL       string   `json:"url"`
			Status    int      `json:"status"`
			Error     string   `json:"error"`
			Referrers []string `json:"referrers"`
		}
		objects := make([]object, len(links))
		for i, link := range links {
			objects[i] = object{link.URL, link.Status, export.Plain(link.Error), append([]string{}, link.Referrers...)}
		}
		return printJSON(os.Stdout, objects)
	}
	out, p := bufio.NewWriter(os.Stdout), painterFor(os.Stdout)
	for _, link := range links {
		fmt.Fprintf(out, "%s  %s\n", p.paint(bold, link.URL), p.paint(red, link.Error))
		for _, referrer := range link.Referrers {
			fmt.Fprintf(out, "    linked from %s\n", export.Plain(referrer))
		}
	}
	return out.Flush()
}
