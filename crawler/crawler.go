// Package crawler crawls web sites and folders into a [store.Store], where they
// can be searched, exported and checked for broken links. [Crawl] needs no store.
//
// A crawl is one [pipeline.LoopOn]. The store hands out URLs, one stage
// retrieves them, the next parses them, and the store records each page together
// with the URLs that it adds:
//
//	record → retrieve → parse → record
//
// By default a crawl obeys robots.txt, presses no host hard, stays out of
// private networks that no seed named, and ends even where a site does not. A
// crawl that was stopped, however rudely, resumes when it is run again.
package crawler

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/store"
)

// Errors that [Crawler.Run] wraps.
var (
	ErrNoSeeds     = errors.New("nothing to crawl: no seed was given, and the store has none")
	ErrUnreachable = errors.New("cannot crawl") // no seed led to a page, or the site wants credentials
)

// endTimeout bounds the last calls to the store, which outlive the run's context.
const endTimeout = 2 * time.Second

// A Crawler is one run of a crawl. Its methods are safe for concurrent use.
type Crawler struct {
	config Config
	seeds  []fetch.Seed

	ran      atomic.Bool
	stop     chan struct{}
	stopOnce sync.Once
	progress progress
}

// Crawl runs a crawl for the sake of config's callbacks. It keeps its queue in memory
// and leaves no file behind, so it cannot be resumed or searched.
func Crawl(ctx context.Context, config Config) error {
	config.NoIndex = config.NoIndex || config.OnPage == nil && config.OnCommit == nil // nobody would see the text
	c, err := New(config)
	if err != nil {
		return err
	}
	return c.Run(ctx, memory.New())
}

// New checks config and returns a Crawler. It makes no request.
func New(config Config) (*Crawler, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Crawler{config: config, stop: make(chan struct{})}
	c.progress.pace = schedule.Config{Workers: config.Workers, PerHost: config.PerHost, Delay: config.Delay}
	if c.seeds, err = parseSeeds(config.Seeds); err != nil {
		return nil, err
	}
	if config.BaseURL != "" && len(c.seeds) > 0 && len(folderSeeds(c.seeds)) != 1 {
		return nil, errNotOneFolder
	}
	trial, err := newRun(config, c.seeds, fetch.Mount{}, &c.progress) // its parts check the rest
	if err != nil {
		return nil, err
	}
	trial.client.Close()
	return c, nil
}

// Run crawls into st until no work is left anywhere, or [Crawler.Stop] is
// called. Broken pages are recorded and are no error, unless no seed leads to a
// page, or the site wants credentials that an earlier run had. If ctx ends, Run drops the requests in flight, and its error wraps
// ctx.Err().
//
// Run panics if it is called twice.
func (c *Crawler) Run(ctx context.Context, st store.Store) error {
	if c.ran.Swap(true) {
		panic("crawler: Run called twice")
	}
	defer c.progress.begin()()
	session, err := st.Join(ctx)
	if err != nil {
		return err
	}
	err = c.crawl(ctx, st, session)
	return errors.Join(err, c.recordEnd(ctx, session, err), session.Close())
}

func (c *Crawler) crawl(ctx context.Context, st store.Reader, session store.Session) error {
	r, err := c.open(ctx, st, session)
	if err != nil {
		return err
	}
	defer r.client.Close()
	err = r.loop(ctx, c.stop)
	c.recount(ctx, st) // the last Claim may have come before the last Commit
	if err != nil || c.isStopped() {
		return err
	}
	defer c.recount(ctx, st) // as pages may be hidden yet
	return r.finish(ctx)
}

// recount brings the counts of the Status up to date, if the store answers in time.
func (c *Crawler) recount(ctx context.Context, st store.Reader) {
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	if counts, err := st.Counts(last); err == nil {
		c.progress.setCounts(counts)
	}
}

// recordEnd tells the store how the run has ended, which was with err.
func (c *Crawler) recordEnd(ctx context.Context, session store.Session, err error) error {
	state, cause := store.Interrupted, ""
	switch {
	case err == nil && !c.isStopped():
		return session.End(ctx, store.Finished, "")
	case err != nil && ctx.Err() == nil:
		state, cause = store.Failed, policy.Printable(err)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	_ = session.End(last, state, cause) // a run with no end on record counts as interrupted
	return nil
}

// Stop makes Run start no more requests, commit those in flight and return nil.
// It does not wait for that.
func (c *Crawler) Stop() { c.stopOnce.Do(func() { close(c.stop) }) }

func (c *Crawler) isStopped() bool {
	select {
	case <-c.stop:
		return true
	default:
		return false
	}
}
