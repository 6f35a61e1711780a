package crawler

import (
	"context"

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

// A run holds the parts of a crawl that is under way. Its fields, but for the last,
// do not change once the loop has started, and each is safe for concurrent use.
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
	extends  bool // it adds seeds to those of earlier runs

	metUnindexed bool // in a review or a claim; it belongs to the goroutine that makes those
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

// review queues the URLs of which this crawl wants to know more than is
// recorded. Unless again is set, it passes over those that were tried in vain.
func (r *run) review(ctx context.Context, again bool) error {
	r.schedule.MarkStale()
	return r.session.Review(ctx, r.config.detailFor(scope.Page), func(task store.Task) bool {
		inVain := task.Outcome != "" && task.Detail == store.Unsettled
		r.noteUnindexed(task)
		return (again || !inVain) && task.Detail < r.detailFor(task, r.kindOf(task))
	})
}

// detailFor returns how much this crawl wants to know of a task. A check adds nothing
// to the search, so a page that no other crawl would have requested is read for its
// links alone.
func (r *run) detailFor(task store.Task, kind scope.Kind) store.Detail {
	detail := r.config.detailFor(kind)
	depth, checkOnly := store.SplitDepth(task.Depth)
	tooDeep := r.config.MaxDepth != nil && depth > *r.config.MaxDepth
	unindexed := task.Detail == store.Linked || r.config.isChecking() && task.Detail < store.Complete
	if checkOnly || tooDeep && unindexed {
		return min(detail, store.Linked)
	}
	return detail
}

// noteUnindexed notes a task that may have to be read again for the index. A crawl
// that is not checking and meets none is spared the search for them.
func (r *run) noteUnindexed(task store.Task) {
	r.metUnindexed = r.metUnindexed || task.IsCheckOnly() || task.Detail == store.Linked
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
	j.Detail = r.detailFor(task, j.Kind)
	if j.Kind == scope.Page {
		j.Reread = r.settings.Reread || r.config.isChecking() && !task.Inspected
		if r.config.isChecking() && !task.IsCheckOnly() && (task.Outcome == store.OK || task.Outcome == store.Truncated) {
			j.Detail = max(j.Detail, task.Detail) // a check takes no page out of the index
		}
	}
	return j
}
