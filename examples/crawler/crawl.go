package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/seedlist"
	"github.com/braid/braid/crawler/store"
)

// gracePeriod is how long requests in flight may take after an interrupt.
const gracePeriod = 2 * time.Second

// crawlFlags is the command line of crawl.
type crawlFlags struct {
	crawler.Config
	seedFiles, headers, include, exclude []string
	maxDepth                             int
	watch                                string
	verbose                              bool
}

func crawlCommand(db *database) *cobra.Command {
	var f crawlFlags
	cmd := &cobra.Command{
		Use:   "crawl [URL|FOLDER ...]",
		Short: "Crawl sites or folders and index their pages",
		Long: `Crawl sites or folders and index their pages.

A crawl stays on each seed's origin and under its directory, and obeys robots.txt.
It can be interrupted at any time: the same command resumes it.`,
		Example: `  crawler crawl https://example.org/docs/
  crawler crawl ./public --check-external --no-index
  crawler crawl --seeds sites.txt --max-depth 3 --watch 127.0.0.1:8080
  crawler crawl --refresh`,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := f.config(cmd, args)
			if err != nil {
				return err
			}
			tuneCollector(config)
			status, err := crawl(cmd.Context(), *db, config, f.watch, f.verbose)
			if err == nil {
				printHints(*db, config, status, cmd.Context().Err() != nil)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.seedFiles, "seeds", nil, "read seeds from `FILE`, one a line; - is standard input")
	flags.BoolVar(&f.Refresh, "refresh", false, "ask again for the recorded pages, and index those that changed")
	flags.BoolVar(&f.NoIndex, "no-index", false, "keep everything but text and the search index")
	flags.BoolVar(&f.WholeSite, "whole-site", false, "crawl all of each seed's origin, not only its directory")
	flags.StringSliceVar(&f.AllowHosts, "allow-host", nil, "crawl this `HOST` too: name, name:port or *.name (repeatable)")
	flags.StringArrayVar(&f.include, "include", nil, "visit only URLs that match `REGEXP` (repeatable)")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "never request URLs that match `REGEXP` (repeatable)")
	flags.BoolVar(&f.CheckExternal, "check-external", false, "check the links that lead out of the crawl")
	flags.IntVar(&f.MaxPages, "max-pages", 0, fmt.Sprintf("request at most `N` pages, earlier runs included (default %d)", crawler.DefaultMaxPages))
	flags.IntVar(&f.maxDepth, "max-depth", 0, "go at most `N` links from a seed (default twice the trap budget)")
	flags.IntVar(&f.TrapBudget, "trap-budget", 0, fmt.Sprintf("follow a pattern of URLs that leads to itself for `N` pages (default %d)", crawler.DefaultTrapBudget))
	flags.IntVar(&f.Workers, "workers", crawler.DefaultWorkers, "make `N` requests at a time")
	flags.IntVar(&f.PerHost, "per-host", crawler.DefaultPerHost, "make `N` requests at a time to one host")
	flags.DurationVar(&f.Delay, "delay", 0, "pause this long between the requests to one host, as in 500ms")
	flags.DurationVar(&f.Timeout, "timeout", crawler.DefaultTimeout, "give up on a request after this long")
	flags.StringVar(&f.UserAgent, "user-agent", crawler.DefaultUserAgent, "give this `NAME` to servers, and look for it in robots.txt")
	flags.StringArrayVar(&f.headers, "header", nil, "send the header `'K: V'` to the seeds' origins (repeatable)")
	flags.StringVar(&f.watch, "watch", "", "show the crawl and its search in a browser at `ADDR`, as in 127.0.0.1:8080")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print a line for each page")
	return cmd
}

var notPositive = regexp.MustCompile(`^(-|0s?$)`)

func (f *crawlFlags) config(cmd *cobra.Command, args []string) (crawler.Config, error) {
	config := f.Config
	config.Seeds = args
	for _, name := range f.seedFiles {
		seeds, err := readSeeds(cmd.Context(), name)
		if err != nil {
			return config, err
		}
		config.Seeds = append(config.Seeds, seeds...)
	}
	// The library would take a zero for "the default", which is not what was typed.
	for _, name := range []string{"max-pages", "trap-budget", "workers", "per-host", "timeout"} {
		if flag := cmd.Flag(name); flag.Changed && notPositive.MatchString(flag.Value.String()) {
			return config, usagef("--%s must be above zero", name)
		}
	}
	if cmd.Flag("max-depth").Changed {
		config.MaxDepth = &f.maxDepth
	}
	config.Header = http.Header{}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return config, usagef("--header needs a colon, as in 'Name: value'") // the text may be a secret
		}
		config.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	var err error
	if config.Include, err = compile("--include", f.include); err != nil {
		return config, err
	}
	config.Exclude, err = compile("--exclude", f.exclude)
	return config, err
}

func readSeeds(ctx context.Context, name string) ([]string, error) {
	file := os.Stdin
	if name == "-" {
		name = "standard input"
		// A read from a terminal cannot be cancelled, and nothing has begun yet.
		defer context.AfterFunc(ctx, func() { os.Exit(exitInterrupted) })()
	} else {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, usagef("--seeds: %w", err)
		}
		defer file.Close()
	}
	seeds, err := seedlist.Read(file)
	if err != nil {
		return nil, usagef("%s: %w", name, err)
	} else if len(seeds) == 0 {
		return nil, usagef("%s has no seeds", name)
	}
	return seeds, nil
}

func compile(flag string, patterns []string) ([]*regexp.Regexp, error) {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, usagef("%s takes a regular expression: %w", flag, err)
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}

// crawl runs a crawl, showing its progress and then its summary. The end of ctx
// stops it early, which is no error.
func crawl(ctx context.Context, db database, config crawler.Config, watch string, verbose bool) (status crawler.Status, err error) {
	display := newProgress(os.Stderr)
	if verbose {
		config.OnPage = func(_ context.Context, page store.Page) error {
			display.log(describePage(page))
			return nil
		}
	}
	c, err := crawler.New(config)
	if err != nil {
		return status, usageError{err}
	}
	var listener net.Listener
	if watch != "" { // first, so that a bad address leaves no store behind
		if listener, err = listen(watch); err != nil {
			return status, err
		}
		defer listener.Close()
	}
	noSeeds := usagef("name a URL or a folder: %v has no crawl to resume", db)
	st, err := db.open(ctx, len(config.Seeds) > 0)
	if errors.Is(err, store.ErrNotFound) && len(config.Seeds) == 0 {
		return status, noSeeds
	} else if err != nil {
		return status, err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	reportOutages(st, display.log)
	if listener != nil {
		stop := startWatching(ctx, listener, st, c)
		defer func() { err = errors.Join(err, stop()) }()
	}

	running, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() {
		c.Stop()
		time.AfterFunc(gracePeriod, abort)
	})()
	hide := display.show(c.Status)
	err = c.Run(running, st)
	hide()
	if errors.Is(err, crawler.ErrNoSeeds) {
		return status, noSeeds
	} else if err != nil && running.Err() == nil {
		return status, err
	}
	status = c.Status()
	printSummary(db, status, ctx.Err() != nil)
	return status, nil
}
