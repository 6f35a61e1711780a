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
	visits := pipeline.LoopOn(reporting{queue, c, ctx}, func(due pipeline.Stream[*visit]) pipeline.Stream[*visit] {
		got := pipeline.Map(due.Named("queue"), r.retrieve, parallel(c.config.Workers)...).Named("retrieve")
		return pipeline.Map(got, p.parse, parallel(runtime.GOMAXPROCS(0))...).Named("parse")
	}).Named("record")

	err := pipeline.Until(visits, c.stop).Observe(&c.progress.monitor).Drain(ctx)
	if failure, ok := errors.AsType[*pipeline.StageError](err); ok {
		return failure.Err // the store's or OnPage's, which needs no stage to explain it
	}
	return err
}

// parallel lets a stage read ahead, which the stages of a LoopOn by default do
// not. Other processes lose nothing by it, since they share hosts and not URLs.
func parallel(workers int) []pipeline.Option {
	return []pipeline.Option{pipeline.Workers(workers), pipeline.Unordered(), pipeline.Capacity(max(128, 2*workers))}
}

// reporting is a frontier that counts visits, and passes them to OnPage, once
// they are committed. The loop's sink would get them before.
type reporting struct {
	*frontier
	crawler *Crawler
	run     context.Context // unlike that of Commit, it has no grace period
}

func (r reporting) Commit(_ context.Context, visits []*visit) error {
	if r.run.Err() != nil {
		return nil
	}
	if err := r.frontier.Commit(r.run, visits); err != nil {
		return err
	}
	for _, v := range visits {
		r.crawler.progress.count(v)
		if onPage := r.config.OnPage; onPage != nil && v.isNews() && r.run.Err() == nil {
			if err := onPage(r.run, v.Page); err != nil {
				return err
			}
		}
	}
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
