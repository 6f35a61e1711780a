package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/internal/printable"
)

func searchCommand(db *database) *cobra.Command {
	var (
		req    search.Request
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find pages by their words",
		Long: `Find the pages that have the query's words, best first.

Case, accents and the form of a word do not matter, and a word that no page has is
taken for a typo. A query may hold "exact words", -exclusions and prefix* words.
Everything after -- is part of the query.`,
		Example: `  crawler search how do I read a CSV file
  crawler search connection pool -mysql --path /docs/ --lang en
  crawler search '"context manager" async*' --json`,
		DisableFlagParsing: true, // which would take -mysql for five flags
		RunE: func(cmd *cobra.Command, args []string) error {
			words, err := parseAroundWords(cmd, args)
			switch {
			case err != nil:
				return explainFlag(cmd, err)
			case cmd.Flag("help").Changed:
				return cmd.Help()
			case len(words) == 0:
				return usagef("search needs a query")
			case req.Limit < 1:
				return usagef("--limit must be above zero")
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(400) // one search then ends before the first collection
			}
			req.Query = strings.Join(words, " ")
			return db.read(cmd.Context(), func(st store.Reader) error {
				results, err := st.Search(cmd.Context(), req)
				switch {
				case errors.Is(err, search.ErrBadRequest):
					return usageError{err}
				case err != nil:
					return err
				case asJSON:
					return printHitsAsJSON(results)
				case results.Total == 0:
					if hosts, err := st.Hosts(cmd.Context()); err == nil && len(hosts) == 0 {
						note("No hits: %v has no indexed pages. Was it crawled with --no-index?", *db)
						return nil
					}
				}
				if err := printHits(results, req.Offset); err != nil {
					return err
				}
				explainExclusions(cmp.Or(results.Corrected, req.Query))
				if results.Total == 0 {
					return explainFilters(cmd.Context(), st, req)
				}
				return nil
			})
		},
	}
	cmd.Flags().IntVar(&req.Limit, "limit", search.DefaultLimit, "show at most `N` hits")
	cmd.Flags().IntVar(&req.Offset, "offset", 0, "skip the best `N` hits")
	cmd.Flags().StringVar(&req.Host, "host", "", "search only this `HOST`")
	cmd.Flags().StringVar(&req.Path, "path", "", "search only pages whose path starts with `PREFIX`")
	cmd.Flags().StringVar(&req.Lang, "lang", "", "search only pages in the language with this `CODE`, such as en or pt-BR")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

// explainExclusions names what query leaves out, since a dash may not be meant so.
func explainExclusions(query string) {
	parsed := search.Parse(query)
	if len(parsed.Exclude) == 0 {
		return
	}
	if len(parsed.Include) == 0 {
		note("A leading dash excludes a word, so the query asks for nothing. To find the word, drop the dash.")
		return
	}
	excluded := make([]string, len(parsed.Exclude))
	for i, term := range parsed.Exclude {
		excluded[i] = printable.Line(query[term.Source.Start:term.Source.End])
	}
	note("Pages with %s are left out. To find a word instead, drop its dash.", strings.Join(excluded, " or "))
}

// explainFilters says if req, which found nothing, has hits without its filters.
func explainFilters(ctx context.Context, st store.Reader, req search.Request) error {
	if req.Host == "" && req.Path == "" && req.Lang == "" {
		return nil
	}
	unfiltered, err := st.Search(ctx, search.Request{Query: req.Query, Limit: 1})
	if err != nil || len(unfiltered.Hits) == 0 {
		return err
	}
	note("Without filters: %s, such as %s", human.Count(unfiltered.Total, "hit"), unfiltered.Hits[0].URL)
	if req.Lang != "" {
		note("--lang keeps only pages that declare that code, as <html lang> does.")
	}
	return nil
}

var longFlag = regexp.MustCompile(`^--([a-z][a-z-]*)(=|$)`)

// parseAroundWords parses the arguments that look like long flags, and -h. It
// returns the others.
func parseAroundWords(cmd *cobra.Command, args []string) (words []string, err error) {
	var flags []string
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			words = append(words, args[i+1:]...)
			break
		}
		match := longFlag.FindStringSubmatch(args[i])
		if match == nil && args[i] != "-h" {
			words = append(words, args[i])
			continue
		}
		flags = append(flags, args[i])
		if match == nil {
			continue
		}
		if flag := cmd.Flag(match[1]); flag == nil {
			return nil, fmt.Errorf("unknown flag: --%s; if it is part of the query, put -- before it", match[1])
		} else if flag.NoOptDefVal == "" && match[2] == "" && i+1 < len(args) {
			i++
			flags = append(flags, args[i])
		}
	}
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	return words, cmd.Flags().Parse(flags)
}

// showingResultsFor says that results answer another query than the user's.
func showingResultsFor(results search.Results) string {
	return "Showing results for " + printable.Line(results.Corrected)
}

func printHitsAsJSON(results search.Results) error {
	type line struct {
		search.Hit
		Corrected string `json:"corrected,omitempty"`
	}
	lines := make([]line, len(results.Hits))
	for i, hit := range results.Hits {
		lines[i] = line{hit, results.Corrected}
	}
	if results.Corrected != "" {
		note("%s", showingResultsFor(results))
	}
	return printJSON(os.Stdout, lines)
}

func printHits(results search.Results, offset int) error {
	out, p := bufio.NewWriter(os.Stdout), painterFor(os.Stdout)
	if results.Corrected != "" {
		fmt.Fprintf(out, "%s\n\n", showingResultsFor(results))
	}
	for i, hit := range results.Hits {
		title := p.paint(bold, cmp.Or(hit.Title, "(no title)"))
		if hit.Heading != "" && hit.Heading != hit.Title {
			title += " › " + printable.Line(hit.Heading)
		}
		fmt.Fprintf(out, "%2d. %s\n    %s\n", offset+i+1, title, p.paint(cyan, hit.Link()))
		var snippet string
		for piece, marked := range search.Pieces(hit.Snippet, hit.Highlights) {
			switch {
			case !marked:
				snippet += printable.Line(piece)
			case bool(p):
				snippet += p.paint(highlight, piece)
			default:
				snippet += "[" + printable.Line(piece) + "]"
			}
		}
		if snippet != "" {
			fmt.Fprintf(out, "    %s\n", snippet)
		}
		fmt.Fprintln(out)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	switch shown := len(results.Hits); {
	case results.Total == 0:
		note("No hits.")
	case shown < results.Total:
		note("%s of %s.", human.Number(shown), human.Count(results.Total, "hit"))
	default:
		note("%s.", human.Count(shown, "hit"))
	}
	return nil
}
