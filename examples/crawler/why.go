package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/printable"
)

func whyCommand(db *database) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "why URL",
		Short: "Say what became of a URL, and why it is or is not in the search",
		Example: `  crawler why https://example.org/docs/install
  crawler why /docs/install --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return usagef("why takes one URL")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return db.read(cmd.Context(), func(st store.Reader) error {
				e, err := account.NewReader(st).Why(cmd.Context(), fileAsURL(args[0]))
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

// fileAsURL returns the URL of the file that typed names, or else typed.
func fileAsURL(typed string) string {
	path, err := filepath.Abs(typed)
	if info, missing := os.Stat(path); err != nil || missing != nil || info.IsDir() {
		return typed
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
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
		fact("recorded", e.Fetched.Format(time.DateTime))
	}
	for _, mention := range e.Mentions {
		fact("linked from", describeMention(mention))
	}
	return out.Flush()
}
