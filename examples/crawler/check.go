package main

import (
	"cmp"
	"math"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/store"
)

func checkCommand() *cobra.Command {
	var f crawlFlags
	var asJSON bool
	var kept string // the --db of the other commands, without its default
	cmd := &cobra.Command{
		Use:   "check URL|FOLDER ...",
		Short: "Check the links of sites or folders; fail if any is broken",
		Long: `Check the links of sites or folders; fail if any is broken.

It covers links, images, scripts, style sheets, media and #fragments. Links to
other sites need --check-external. Nothing is stored unless --db is given.`,
		Example: `  crawler check ./public
  crawler check ./public --base-url https://example.org/project/
  crawler check https://example.org/docs/ --check-external --accept 403`,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := f.config(cmd, args)
			if err != nil {
				return err
			}
			config.Check, config.NoIndex, config.Refresh = true, true, true
			job := crawlJob{db: database(kept), config: config, watch: f.watch, verbose: f.verbose}
			tuneCollector(config)
			if !cmd.Flag("db").Changed {
				if len(config.Seeds) == 0 {
					return usagef("name a URL or a folder to check")
				}
				job.store = memory.New()
				if os.Getenv("GOMEMLIMIT") == "" {
					debug.SetMemoryLimit(math.MaxInt64) // the heap holds the whole crawl
				}
			}
			ctx := cmd.Context()
			return job.run(ctx, func(st store.Reader, _ crawler.Status) error {
				if ctx.Err() != nil {
					note("Interrupted before the check was done.")
					return nil
				}
				return reportLinks(ctx, st, asJSON)
			})
		},
	}
	f.register(cmd)
	for _, implied := range []string{"check", "no-index", "refresh", "content"} {
		cmd.Flag(implied).Hidden = true
	}
	cmd.Flags().StringVar(&kept, "db", "", "keep the crawl in this SQLite `FILE`, or at a postgres:// URL")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return cmd
}

var statusRange = regexp.MustCompile(`^([1-9]\d\d)(?:-([1-9]\d\d))?$`)

// parseStatuses reads the values of --accept.
func parseStatuses(lists []string) (statuses []int, _ error) {
	for _, list := range lists {
		for item := range strings.SplitSeq(list, ",") {
			match := statusRange.FindStringSubmatch(strings.TrimSpace(item))
			if match == nil || cmp.Or(match[2], match[1]) < match[1] {
				return nil, usagef("--accept takes HTTP statuses or ranges of them, as in 403,500-504, not %q", item)
			}
			first, _ := strconv.Atoi(match[1])
			last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
			for status := first; status <= last; status++ {
				statuses = append(statuses, status)
			}
		}
	}
	slices.Sort(statuses)
	return slices.Compact(statuses), nil
}
