package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/seedlist"
)

// crawlFlags holds the flags that shape a crawl.
type crawlFlags struct {
	crawler.Config
	seedFiles, headers, include, exclude, accept, forget []string
	maxDepth                                             int
	watch                                                string
	verbose                                              bool
}

// register adds the flags to cmd.
func (f *crawlFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.seedFiles, "seeds", nil, "read seeds from `FILE`, one a line; - is standard input")
	flags.BoolVar(&f.Refresh, "refresh", false, "ask again for the recorded pages, and index those that changed")
	flags.BoolVar(&f.NoIndex, "no-index", false, "keep everything but text and the search index")
	flags.BoolVar(&f.WholeSite, "whole-site", false, "crawl all of each seed's origin, not only its directory")
	flags.StringSliceVar(&f.AllowHosts, "allow-host", nil, "crawl this `HOST` too: name, name:port or *.name (repeatable)")
	flags.StringArrayVar(&f.include, "include", nil, "visit only URLs that match `REGEXP` (repeatable)")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "never request URLs that match `REGEXP` (repeatable)")
	flags.StringVar(&f.Content, "content", "", "index only the text in elements that match the CSS `SELECTOR`")
	flags.StringVar(&f.BaseURL, "base-url", "", "give a folder's pages the `URL` at which it will be published")
	flags.BoolVar(&f.ExactFiles, "exact-files", false, "in a folder, do not let /about find about.html")
	flags.BoolVar(&f.Check, "check", false, "also check images, scripts, style sheets, media and #fragments")
	flags.BoolVar(&f.CheckExternal, "check-external", false, "like --check, and check the links that lead out of the crawl too")
	flags.StringArrayVar(&f.accept, "accept", nil, "do not count the HTTP `STATUS` as broken, as in 403,500-504 (repeatable)")
	flags.IntVar(&f.MaxPages, "max-pages", 0, fmt.Sprintf("request at most `N` pages, earlier runs included (default %d)", crawler.DefaultMaxPages))
	flags.IntVar(&f.maxDepth, "max-depth", 0, "go at most `N` links from a seed (default twice the trap budget)")
	flags.IntVar(&f.TrapBudget, "trap-budget", 0, fmt.Sprintf("follow a pattern of URLs that leads to itself for `N` pages (default %d)", crawler.DefaultTrapBudget))
	flags.StringSliceVar(&f.forget, "forget", nil, "drop what the store remembers for `FLAG`, as in exclude,max-pages or all")
	flags.IntVar(&f.Workers, "workers", crawler.DefaultWorkers, "make `N` requests at a time")
	flags.IntVar(&f.PerHost, "per-host", crawler.DefaultPerHost, "make `N` requests at a time to one host")
	flags.DurationVar(&f.Delay, "delay", 0, "pause this long between the requests to one host, as in 500ms")
	flags.DurationVar(&f.Timeout, "timeout", crawler.DefaultTimeout, "give up on a request after this long")
	flags.StringVar(&f.UserAgent, "user-agent", crawler.DefaultUserAgent, "give this `NAME` to servers, and look for it in robots.txt")
	flags.StringArrayVar(&f.headers, "header", nil, "send the header `'K: V'` to the seeds' origins (repeatable)")
	flags.StringVar(&f.watch, "watch", "", "show the crawl and its search in a browser at `ADDR`, as in 127.0.0.1:8080")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print a line for each page")
}

var notPositive = regexp.MustCompile(`^(-|0s?$)`)

// config returns the crawl that the command line describes. args are its seeds.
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
	config.Forget = f.forgotten(cmd)
	config.Header = http.Header{}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return config, usagef("--header needs a colon, as in 'Name: value'") // the text may be a secret
		}
		config.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	var err error
	if config.Accept, err = parseStatuses(f.accept); err != nil {
		return config, err
	}
	if config.Include, err = compile("--include", f.include); err != nil {
		return config, err
	}
	config.Exclude, err = compile("--exclude", f.exclude)
	return config, err
}

// forgotten returns the settings that --forget names, and those that are typed:
// the library would take --whole-site=false or an empty pattern for "as before".
func (f *crawlFlags) forgotten(cmd *cobra.Command) (settings []crawler.Setting) {
	for _, name := range f.forget {
		if name == "all" {
			return crawler.Remembered()
		}
		settings = append(settings, crawler.Setting(strings.TrimLeft(name, "- ")))
	}
	for _, setting := range crawler.Remembered() {
		if flag := cmd.Flag(string(setting)); flag.Changed {
			settings = append(settings, setting)
		}
	}
	return settings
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
		if pattern == "" { // which clears the remembered ones
			continue
		}
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, usagef("%s takes a regular expression: %w", flag, err)
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}
