package crawler

import (
	"bytes"
	"context"
	"slices"

	"github.com/braid/braid/crawler/internal/extract"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/membudget"
	"github.com/braid/braid/crawler/internal/record"
	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/store"
)

// A run holds the parts of a crawl that is under way. Its fields do not change
// once the loop has started, and each is safe for concurrent use.
type run struct {
	given    Config // as from the user
	config   Config // with the remembered settings filled in
	ownSeeds []fetch.Seed
	progress *progress

	scope    *scope.Scope
	schedule *schedule.Schedule
	client   *fetch.Client
	memory   *membudget.Budget
	records  *record.Maker

	store    store.Reader
	session  store.Session
	settings settings
}

// newRun returns a run that has no store yet. Its client must be closed.
func newRun(config Config, ownSeeds []fetch.Seed, mount fetch.Mount, progress *progress) (*run, error) {
	rules, err := config.rules()
	if err != nil {
		return nil, err
	}
	extractor := &extract.Extractor{Agent: robots.Token(config.UserAgent), Check: config.isChecking()}
	if config.Content != "" {
		if extractor.Content, err = extract.ParseSelector(config.Content); err != nil {
			return nil, err
		}
	}
	r := &run{
		config: config, ownSeeds: ownSeeds, progress: progress,
		scope: scope.New(rules), schedule: schedule.New(progress.pace, config.limits()), memory: membudget.New(),
	}
	r.records = &record.Maker{
		Scope: r.scope, PageDetail: config.detailFor(scope.Page), ChooseLinks: linkChooser(config.OnHTML),
		Extractor: extractor,
	}
	r.client, err = fetch.New(fetch.Config{
		Seeds: ownSeeds, Hosts: rules.AllowHosts, Mount: mount, ExactFiles: config.ExactFiles,
		Transport: config.Transport, UserAgent: config.UserAgent, Header: config.Header,
		Timeout: config.Timeout, PerHost: config.PerHost, Charge: membudget.Charge,
	})
	return r, err
}

// open joins the Crawler's seeds and settings with those that the store remembers,
// and queues what there is to do. The run's client must be closed.
func (c *Crawler) open(ctx context.Context, st store.Reader, session store.Session) (*run, error) {
	stored, err := session.Claim(ctx, store.Demand{})
	if err != nil {
		return nil, err
	}
	if len(c.seeds) == 0 && len(stored.Seeds) == 0 {
		return nil, ErrNoSeeds
	}
	earlier, err := decodeSettings(stored.Settings)
	if err != nil {
		return nil, err
	}
	config, remembered, err := earlier.fill(c.config)
	if err != nil {
		return nil, err
	}
	seeds, err := c.placeFolders(st, earlier.Layout, stored.Seeds, config.BaseURL)
	if err != nil {
		return nil, err
	}
	seeds.stored, err = forgetMistakes(ctx, st, session, seeds.stored, seeds.given)
	if err != nil {
		return nil, err
	}
	r, err := newRun(config, ownSeeds(seeds.given, seeds.stored), seeds.Mount, &c.progress)
	if err != nil {
		return nil, err
	}
	r.store, r.session = st, session
	r.given, r.settings = c.config, earlier.next(config, seeds.layout, len(seeds.stored) > 0)
	c.progress.watch(r.schedule, remembered)
	if err := r.queueWork(ctx, seeds, stored.Settings); err != nil {
		r.client.Close()
		return nil, err
	}
	return r, nil
}

// queueWork queues what earlier runs left undone within the stored seeds, and then
// adds the given ones. Known links that only those take in wait for the last
// review, because a seed like /docs takes in the whole site until it has answered.
func (r *run) queueWork(ctx context.Context, seeds placed, storedSettings []byte) error {
	for _, seed := range seeds.stored {
		r.addSeed(seed)
	}
	var batch store.Batch
	for from, to := range seeds.moved {
		batch.Forget, batch.Seeds = append(batch.Forget, from), append(batch.Seeds, store.Seed{URL: to})
	}
	for _, seed := range seeds.given {
		batch.Seeds = append(batch.Seeds, store.Seed{URL: seed.URL})
	}
	if settings := r.settings.encode(); !bytes.Equal(settings, storedSettings) {
		batch.Settings = settings
	}
	if len(seeds.stored) > 0 {
		if err := r.exclude(ctx, seeds.stored, batch); err != nil {
			return err
		}
	}
	if r.config.Refresh || r.settings.Reread {
		if err := r.session.Refresh(ctx); err != nil {
			return err
		}
	}
	if err := r.review(ctx, true); err != nil {
		return err
	}
	_, err := r.session.Commit(ctx, batch)
	return err
}

// exclude hides the records that are out of scope once batch has added its seeds
// and settings, and brings back those that are in scope again.
func (r *run) exclude(ctx context.Context, stored []store.Seed, batch store.Batch) error {
	if batch.Settings == nil && batch.Forget == nil && !slices.ContainsFunc(batch.Seeds, func(seed store.Seed) bool { return !r.scope.IsSeed(seed.URL) }) {
		return nil
	}
	s, err := storedScope(ctx, r.store, r.config, slices.Concat(stored, batch.Seeds))
	if err != nil {
		return err
	}
	return r.session.Exclude(ctx, func(url string, sitemap bool) bool {
		switch {
		case sitemap:
			return s.Excludes(url)
		case r.settings.Layout.isFormer(url):
			return s.KindOf(url) != scope.Page
		case r.settings.Partial: // an earlier run may have had a wider scope, on purpose
			return s.Filters(url)
		}
		return !s.Admits(url)
	})
}

// review queues the URLs of which this crawl wants to know more than is
// recorded. Unless again is set, it passes over those that were tried in vain.
func (r *run) review(ctx context.Context, again bool) error {
	r.schedule.MarkStale()
	return r.session.Review(ctx, r.config.detailFor(scope.Page), func(task store.Task) bool {
		inVain := task.Outcome != "" && task.Detail == store.Unsettled
		return (again || !inVain) && task.Detail < r.config.detailFor(r.kindOf(task))
	})
}

// addSeed reports whether the seed is new.
func (r *run) addSeed(seed store.Seed) bool {
	if seed.From == "" { // a user named it, to this worker or another
		r.client.Allow(seed.URL)
	}
	return r.scope.Add(seed)
}

func (r *run) kindOf(task store.Task) scope.Kind {
	if task.Sitemap {
		return scope.Sitemap
	}
	return r.scope.KindOf(task.URL)
}

func (r *run) newJob(task store.Task) job.Job {
	j := job.Job{Task: task, Trail: trap.ParseTrail(task.Trail), Kind: r.kindOf(task), Local: r.client.IsLocal(task.URL)}
	j.Detail = r.config.detailFor(j.Kind)
	if j.Kind == scope.Page {
		j.Reread = r.settings.Reread || r.config.isChecking() && !task.Inspected
		if r.config.isChecking() && (task.Outcome == store.OK || task.Outcome == store.Truncated) {
			j.Detail = max(j.Detail, task.Detail) // a check takes no page out of the index
		}
	}
	return j
}

// finish is called when no work is left.
func (r *run) finish(ctx context.Context) error {
	if err := r.checkSeeds(ctx); err != nil || !r.settings.Reread {
		return err
	}
	done := r.settings
	done.Reread = false
	_, err := r.session.Commit(ctx, store.Batch{Settings: done.encode()})
	return err
}
