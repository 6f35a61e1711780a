package crawler

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/store"
)

// claimInterval is how long news in the store may go unread while there are
// jobs to hand out.
const claimInterval = 20 * time.Millisecond

// A frontier is the loop's [pipeline.Queue]. It moves jobs from the store to a
// schedule, and visits back to the store.
type frontier struct {
	config   *Config
	scope    *scope
	progress *progress
	session  store.Session
	client   *fetch.Client
	hosts    *schedule

	widened atomic.Bool // the scope has grown since the last review began

	// These belong to the goroutine of Take and Wait.
	claimed time.Time
	done    bool // as of the last claim
	lull    lull // as of the last Take
}

func newFrontier(c *Crawler, session store.Session, client *fetch.Client) *frontier {
	return &frontier{
		config: &c.config, scope: c.scope, progress: &c.progress, session: session, client: client,
		hosts: newSchedule(&c.config, c.limits),
	}
}

// open queues what earlier runs left undone within the stored seeds, and then
// adds the given ones. Known links that only those take in wait for the last
// review, because a seed like /docs takes in the whole site until it redirects.
func (f *frontier) open(ctx context.Context, stored []store.Seed, given []fetch.Seed) error {
	for _, seed := range stored {
		f.addSeed(seed)
	}
	if f.config.Refresh {
		if err := f.session.Refresh(ctx); err != nil {
			return err
		}
	}
	if err := f.review(ctx, true); err != nil {
		return err
	}
	var batch store.Batch
	for _, seed := range given {
		batch.Seeds = append(batch.Seeds, store.Seed{URL: seed.URL})
	}
	_, err := f.session.Commit(ctx, batch)
	return err
}

// review queues the URLs of which this crawl wants to know more than is
// recorded. Unless again is set, it passes over those that were tried in vain.
func (f *frontier) review(ctx context.Context, again bool) error {
	f.widened.Store(false)
	f.hosts.stale.Store(true)
	return f.session.Review(ctx, f.config.detailFor(pageKind), func(task store.Task) bool {
		inVain := task.Outcome != "" && task.Detail == store.Unsettled
		return (again || !inVain) && task.Detail < f.config.detailFor(f.kindOf(task))
	})
}

func (f *frontier) kindOf(task store.Task) kind {
	if task.Sitemap {
		return sitemapKind
	}
	return f.scope.kindOf(task.URL)
}

// Take waits for a request to end if that is all that holds up every host. To
// report that there is nothing to give would hurry the next commit, and small
// commits are slow.
func (f *frontier) Take(ctx context.Context) (*visit, bool, error) {
	for {
		now := time.Now()
		if !f.hosts.stale.Load() || now.Sub(f.claimed) < claimInterval {
			var v *visit
			if v, f.lull = f.hosts.next(now); v != nil {
				f.pollChanges()
				return v, true, nil
			}
		}
		var err error
		switch {
		case f.hosts.stale.Load() || f.lull.hungry:
			err = f.claim(ctx)
		case f.lull.backlog && !f.lull.starved:
			err = f.sleep(ctx)
		default:
			return nil, false, nil
		}
		if err != nil {
			return nil, false, err
		}
	}
}

// Wait ends the loop when the store is done, nothing is on its way to it, and
// the scope has not grown since the last review.
func (f *frontier) Wait(ctx context.Context) (bool, error) {
	switch {
	case !f.done || !f.hosts.isQuiet():
		return true, f.sleep(ctx)
	case f.hosts.stale.Load():
		return true, nil
	case f.widened.Load():
		// Links that were turned away before a seed came or moved may be in scope now.
		return true, f.review(ctx, false)
	}
	return false, nil
}

// sleep waits until Take may have a new answer.
func (f *frontier) sleep(ctx context.Context) error {
	var alarm <-chan time.Time
	if !f.lull.until.IsZero() {
		alarm = time.After(time.Until(f.lull.until))
	}
	select {
	case <-f.hosts.wake:
	case <-alarm:
	case <-f.session.Changed():
		f.hosts.stale.Store(true)
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (f *frontier) pollChanges() {
	select {
	case <-f.session.Changed():
		f.hosts.stale.Store(true)
	default:
	}
}

// claim trades with the store: hosts that are done with, for new hosts and jobs.
func (f *frontier) claim(ctx context.Context) error {
	demand := f.hosts.demand(time.Now(), f.session.Holds)
	supply, err := f.session.Claim(ctx, demand)
	if err != nil {
		return err
	}
	for _, seed := range supply.Seeds {
		f.addSeed(seed)
	}
	jobs := make([]job, len(supply.Tasks))
	for i, task := range supply.Tasks {
		jobs[i] = newJob(task, f.kindOf(task), f.config)
	}
	f.claimed, f.done = time.Now(), supply.Done
	f.hosts.accept(f.claimed, demand, supply, jobs)
	f.progress.setCounts(supply.Counts)
	return nil
}

func (f *frontier) addSeed(seed store.Seed) {
	if seed.From == "" { // a user named it, to this worker or another
		f.client.Allow(seed.URL)
	}
	if f.scope.add(seed) {
		f.widened.Store(true)
	}
}

// finish hands the end of v's request to the schedule.
func (f *frontier) finish(v *visit) {
	var p *policy
	if v.kind == robotsKind {
		p = readPolicy(&v.response, robots.Token(f.config.UserAgent))
		v.sitemaps = f.sitemapsIn(v.Task.URL, p)
	}
	f.hosts.finish(v, p)
}

// Commit stores visits, and frees what they held.
func (f *frontier) Commit(ctx context.Context, visits []*visit) error {
	batch := store.Batch{Results: make([]store.Result, 0, len(visits)), Pauses: map[string]time.Duration{}, Admit: f.scope.admits}
	sources := make([]*visit, 0, len(visits)) // of the results
	for _, v := range visits {
		batch.Sitemaps = append(batch.Sitemaps, v.sitemaps...)
		if pause := time.Until(v.resume); pause > batch.Pauses[v.host.name] {
			batch.Pauses[v.host.name] = pause
		}
		if v.newSeed {
			seed := store.Seed{URL: v.Page.Links[0], From: v.Task.URL}
			f.addSeed(seed)
			batch.Seeds = append(batch.Seeds, seed)
		}
		if v.paid {
			v.Budget = v.budget
		}
		if !v.void {
			batch.Results, sources = append(batch.Results, v.Result), append(sources, v)
		}
	}
	refused, err := f.session.Commit(ctx, batch)
	if err != nil {
		return err
	}
	for _, i := range refused {
		sources[i].void = true
	}
	for _, v := range visits {
		v.memory.close()
	}
	f.hosts.retire(visits)
	return nil
}
