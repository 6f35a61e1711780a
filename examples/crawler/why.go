package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/internal/printable"
)

// mentionsAtTerminal keeps the answer on the screen when every page links to a URL.
const mentionsAtTerminal = 10

func whyCommand(db *database) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "why URL|FILE",
		Short: "Say what became of a URL, and why it is or is not in the search",
		Example: `  crawler why https://example.org/docs/install
  crawler why /docs/install --json
  crawler why public/docs/install.html`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return usagef("why takes one URL or file")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			workDir, err := os.Getwd()
			if err != nil {
				return err
			}
			return db.read(cmd.Context(), func(st store.Reader) error {
				e, err := account.NewReader(st).WhyIn(cmd.Context(), workDir, args[0])
				switch {
				case errors.Is(err, account.ErrNotURL):
					return usagef("%q is %w", args[0], err)
				case err != nil:
					return err
				case asJSON:
					return printJSON(os.Stdout, []account.Explanation{e})
				}
				return printExplanation(e)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func printExplanation(e account.Explanation) error {
	out, p := bufio.NewWriter(os.Stdout), painterFor(os.Stdout)
	fmt.Fprintf(out, "%s\n%s\n", p.paint(bold, e.URL), p.paint(highlight, e.Reason))
	fact := func(name, value string) {
		if value != "" {
			fmt.Fprintf(out, "  %-16s %s\n", name, printable.Line(value))
		}
	}
	fact("outcome", string(e.Outcome))
	if e.Status != 0 {
		fact("status", fmt.Sprint(e.Status))
	}
	fact("redirects to", e.Redirect)
	fact("indexed instead", e.IndexedAs)
	fact("did you mean", e.Similar)
	fact("title", e.Title)
	if !e.Fetched.IsZero() {
		fact("recorded", e.Fetched.Format(time.DateTime+" MST"))
	}
	for i, mention := range e.Mentions {
		if i == mentionsAtTerminal && isTerminal(os.Stdout) {
			fmt.Fprintf(out, "  and from %s; send the output to a file or a pager for all\n", human.Count(len(e.Mentions)-i, "more place"))
			break
		}
		fact("linked from", describeMention(mention))
	}
	return out.Flush()
}
