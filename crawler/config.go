package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// The values that zero fields of a [Config] stand for.
const (
	DefaultWorkers    = 64
	DefaultPerHost    = 4
	DefaultTimeout    = fetch.DefaultTimeout
	DefaultMaxPages   = 1_000_000
	DefaultTrapBudget = 10_000
	DefaultUserAgent  = fetch.DefaultUserAgent
)

// Config describes a crawl. Only Seeds is needed.
type Config struct {
	// Seeds are folders, or the URLs of pages or sitemaps, bare ones like
	// example.org/docs included.
	//
	// They join those that the store has from earlier runs, so a crawl can be resumed
	// or joined with none. An earlier seed that never led to a page is forgotten
	// when others are given, unless a page links to it.
	Seeds []string

	// A crawl stays on each seed's origin, under its directory.
	WholeSite  bool             // take in all of each seed's origin
	AllowHosts []string         // take in all of these hosts too: name, name:port or *.name
	Include    []*regexp.Regexp // if any, visit only the seeds and URLs that match one
	Exclude    []*regexp.Regexp // never request a URL that matches one, unless it is a seed

	// A crawl is checking if Check or CheckExternal is set. It then covers images,
	// scripts, style sheets, media and fragments, and pages marked nofollow, but
	// indexes no page that only those lead to. See [store.ReportLinks] for the result.
	Check         bool
	CheckExternal bool  // also record the status of links that lead out of the crawl
	Accept        []int // error statuses that do not make a link broken

	BaseURL    string // where the folder among Seeds will be published; its pages get those URLs
	ExactFiles bool   // in a folder, /about does not find about.html

	// Content is a CSS selector. Of a page that has elements which match it, only
	// their text is indexed.
	Content string

	// What a limit keeps out is recorded as skipped, and a later run with a
	// higher limit takes it up.
	MaxPages int // URLs requested, over all runs on the store

	// MaxDepth limits the links from a seed, which has depth 0. By default it is
	// twice TrapBudget, and at least 30. If it is set, the sitemaps of robots.txt
	// are not read, as their pages have no path from a seed.
	MaxDepth *int

	// TrapBudget limits, for each pattern of URL such as /calendar/#/#, the pages
	// that were reached from a page of the same pattern, other than short chains,
	// what a listing links to, and its numbered pages while they list new items. By
	// default it is the greatest of DefaultTrapBudget and any MaxPages or MaxDepth given.
	// It also limits all the dates over ten years into a calendar.
	TrapBudget int

	// The store remembers the fields from WholeSite to here, and one that is zero
	// keeps its value of the last run. Forget lists those that return to their
	// defaults instead. MaxPages also does so in a run that has Seeds, unless it
	// refreshes or joins a fleet.
	Forget []Setting

	Workers int           // requests at a time
	PerHost int           // requests at a time to one host
	Delay   time.Duration // if set, a host gets one request at a time, with this pause between
	Timeout time.Duration // for one request, its body included

	UserAgent string
	Header    http.Header       // sent to the seeds' origins alone, and never stored
	Transport http.RoundTripper // by default one that uses the environment's proxies

	NoIndex bool // keep everything but text and the search index
	Refresh bool // ask again for every recorded page, if it has changed

	// OnHTML is called for every HTML page before it is recorded, from several
	// goroutines at once. A page that a refresh finds unchanged is not recorded
	// anew. An error ends the crawl, and a resumed one gets the page again.
	OnHTML func(context.Context, *Document) error

	// OnPage is called with each new record, one call at a time. The record is
	// committed only after the call has returned nil, so each is delivered at least
	// once, however often the crawl is resumed. An error ends the crawl.
	OnPage func(context.Context, store.Page) error

	// OnCommit is called with each new record once the store has it, one call at a
	// time. Each is delivered at most once, so a crash may lose some.
	OnCommit func(store.Page)
}

// withDefaults checks c and fills in its zero fields, other than those that a store remembers.
func (c Config) withDefaults() (Config, error) {
	depth := 0
	if c.MaxDepth != nil {
		depth = *c.MaxDepth
	}
	err := errors.Join(
		notNegative("page limit", c.MaxPages), notNegative("depth limit", depth),
		notNegative("trap budget", c.TrapBudget), notNegative("number of workers", c.Workers),
		notNegative("number of requests per host", c.PerHost),
		notNegative("delay", c.Delay), notNegative("timeout", c.Timeout), checkForget(c.Forget), checkStatuses(c.Accept))
	if err == nil && c.BaseURL != "" {
		c.BaseURL, err = weburl.BaseURL(c.BaseURL)
	}

	c.Workers = cmp.Or(c.Workers, DefaultWorkers)
	c.PerHost = cmp.Or(c.PerHost, DefaultPerHost)
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.UserAgent = cmp.Or(c.UserAgent, DefaultUserAgent)
	return c, err
}

func notNegative[N int | time.Duration](what string, n N) error {
	if n < 0 {
		return fmt.Errorf("the %s must not be negative, and is %v", what, n)
	}
	return nil
}

func checkStatuses(statuses []int) error {
	for _, status := range statuses {
		if status < 100 || status > 999 {
			return fmt.Errorf("cannot accept %d, which is no HTTP status", status)
		}
	}
	return nil
}

func (c *Config) isChecking() bool { return c.Check || c.CheckExternal }

func (c *Config) rules() (scope.Rules, error) {
	hosts, err := scope.ParseHosts(c.AllowHosts)
	return scope.Rules{
		WholeSite: c.WholeSite, AllowHosts: hosts, Include: c.Include, Exclude: c.Exclude,
		Check: c.isChecking(), CheckExternal: c.CheckExternal, BaseURL: c.BaseURL,
	}, err
}

// leastDefaultDepth keeps a tiny trap budget from cutting off ordinary pages.
const leastDefaultDepth = 30

func (c *Config) limits() schedule.Limits {
	l := schedule.Limits{Pages: cmp.Or(c.MaxPages, DefaultMaxPages)}
	if c.MaxDepth != nil {
		l.Depth = *c.MaxDepth
	}
	l.Trap = cmp.Or(c.TrapBudget, max(DefaultTrapBudget, c.MaxPages, l.Depth))
	if c.MaxDepth == nil {
		l.Depth = max(leastDefaultDepth, l.Trap, 2*l.Trap) // the second in case doubling overflows
	}
	return l
}

// detailFor returns how much this crawl wants to know of a URL of the given kind.
func (c *Config) detailFor(kind scope.Kind) store.Detail {
	switch {
	case kind == scope.Outside:
		return store.Unsettled
	case kind == scope.External:
		return store.Checked
	case kind == scope.Page && c.NoIndex:
		return store.Linked
	}
	return store.Complete
}
