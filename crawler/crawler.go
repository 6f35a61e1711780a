// Package crawler crawls web sites and folders into a [store.Store], where they
// can be searched, exported and checked for broken links.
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
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/pipeline"
)

// Errors that [Crawler.Run] wraps.
var (
	ErrNoSeeds     = errors.New("nothing to crawl: no seed was given, and the store has none")
	ErrUnreachable = errors.New("cannot crawl") // no seed led to a page
)

// A Crawler is one run of a crawl. Its methods are safe for concurrent use.
type Crawler struct {
	config Config
	seeds  []fetch.Seed
	scope  *scope
	limits limits

	ran      atomic.Bool
	stop     chan struct{}
	stopOnce sync.Once
	progress progress
}

// New checks config and returns a Crawler. It makes no request.
func New(config Config) (*Crawler, error) {
	c := &Crawler{limits: newLimits(config), stop: make(chan struct{})}
	var err error
	if c.config, err = config.withDefaults(); err != nil {
		return nil, err
	}
	if c.seeds, err = parseSeeds(config.Seeds); err != nil {
		return nil, err
	}
	if c.scope, err = newScope(config); err != nil {
		return nil, err
	}
	client, err := c.newClient(nil) // to check the headers
	if err != nil {
		return nil, err
	}
	client.Close()
	return c, nil
}

// Run crawls into st until no work is left anywhere, or [Crawler.Stop] is
// called. Broken pages are recorded and are no error, unless no seed leads to a
// page. If ctx ends, Run drops what it has not committed, and its error wraps
// ctx.Err().
//
// Run panics if it is called twice.
func (c *Crawler) Run(ctx context.Context, st store.Store) (err error) {
	if c.ran.Swap(true) {
		panic("crawler: Run called twice")
	}
	defer c.progress.run()()

	session, err := st.Join(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	stored, err := c.earlierSeeds(ctx, st, session)
	if err != nil {
		return err
	}
	client, err := c.newClient(stored)
	if err != nil {
		return err
	}
	defer client.Close()
	queue := newFrontier(c, session, client)
	if err := queue.open(ctx, stored, c.seeds); err != nil {
		return err
	}

	c.progress.frontier.Store(queue)
	err = c.loop(ctx, queue, newRetriever(queue), newParser(c))
	if counts, countErr := st.Counts(context.WithoutCancel(ctx)); countErr == nil {
		c.progress.setCounts(counts) // the last Claim may have come before the last Commit
	}
	if err != nil || c.isStopped() {
		return err
	}
	return c.checkSeeds(ctx, st, stored)
}

// loop is the crawl.
func (c *Crawler) loop(ctx context.Context, queue *frontier, r *retriever, p *parser) error {
	visits := pipeline.LoopOn(queue, func(due pipeline.Stream[*visit]) pipeline.Stream[*visit] {
		got := pipeline.Map(due.Named("queue"), r.retrieve, pipeline.Workers(c.config.Workers), pipeline.Unordered()).Named("retrieve")
		return pipeline.Map(got, p.parse, pipeline.Workers(runtime.GOMAXPROCS(0)), pipeline.Unordered()).Named("parse")
	}).Named("record")

	err := pipeline.Until(visits, c.stop).Observe(&c.progress.monitor).Each(ctx, c.report)
	if failure, ok := errors.AsType[*pipeline.StageError](err); ok {
		return failure.Err // the store's or OnPage's, which needs no stage to explain it
	}
	return err
}

// report takes a visit that has been committed.
func (c *Crawler) report(ctx context.Context, v *visit) error {
	c.progress.count(v)
	if c.config.OnPage == nil || !v.isNews() {
		return nil
	}
	return c.config.OnPage(ctx, v.Page)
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
