package crawler

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/membudget"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/record"
	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/sitemap"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/pipeline"
)

// loop is the crawl. Each stage takes one value and gives another:
//
//	frontier → Turn → retrieve → download → parse → result → OnPage → frontier
func (r *run) loop(ctx context.Context, stop <-chan struct{}) error {
	results := pipeline.LoopOn(&frontier{run: r, reread: map[int64]bool{}}, func(turns pipeline.Stream[*schedule.Turn]) pipeline.Stream[*result] {
		downloads := pipeline.Map(turns.Named("queue"), r.retrieve, parallel(r.config.Workers)...).Named("retrieve")
		return pipeline.Map(downloads, r.parse, parallel(runtime.GOMAXPROCS(0))...).Named("parse")
	}).Named("record")

	err := pipeline.Until(results, stop).Observe(&r.progress.monitor).Each(ctx, r.deliver)
	if failure, ok := errors.AsType[*pipeline.StageError](err); ok {
		return failure.Err // the store's or a callback's, which needs no stage to explain it
	}
	return err
}

// parallel lets a stage read ahead, which the stages of a LoopOn by default do
// not. Other processes lose nothing by it, since they share hosts and not URLs.
func parallel(workers int) []pipeline.Option {
	return []pipeline.Option{pipeline.Workers(workers), pipeline.Unordered(), pipeline.Capacity(max(128, 2*workers))}
}

// A download is a turn with the response to its request, if it had one.
type download struct {
	turn     *schedule.Turn
	response *fetch.Response // nil if there is none to record, as when the job is tried again
	robots   *policy.Robots  // in place of that, for robots.txt
	usage
}

// usage is what a request has cost. It is settled by the commit.
type usage struct {
	size   int64 // of the body
	memory *membudget.Account
	resume time.Time // when the host may be asked again
}

// A result is what a turn adds to the store.
type result struct {
	turn     *schedule.Turn
	entry    *record.Entry   // nil if the job is not done, or was for robots.txt
	sitemaps []store.Sitemap // that a robots.txt names
	usage
}

// retrieve makes the turn's request, if it has one. A failure is a response too.
func (r *run) retrieve(ctx context.Context, turn *schedule.Turn) (download, error) {
	d := download{turn: turn}
	if !turn.HasRequest() {
		return d, nil
	}
	if !r.session.Holds(turn.Host()) {
		r.schedule.Abandon(turn)
		return d, nil
	}
	ctx, d.memory = r.memory.Open(ctx)
	response := r.get(ctx, turn.Job())
	if err := ctx.Err(); err != nil {
		return d, err
	}
	now := time.Now()
	if turn.Job().Kind == scope.Robots {
		d.robots = policy.ReadRobots(now, &response, r.config.UserAgent)
		if r.config.isChecking() && !slices.Contains(r.config.Accept, response.Status) {
			d.robots.BlameHost()
		}
	}
	retry, resume := r.schedule.Finish(now, turn, &response, d.robots)
	d.size, d.resume = int64(len(response.Body)), resume
	if retry || d.robots != nil {
		response.Release()
	} else {
		d.response = &response
	}
	return d, nil
}

func (r *run) get(ctx context.Context, j *job.Job) fetch.Response {
	req := fetch.Request{URL: j.Task.URL, Accept: r.config.Accept}
	switch {
	case j.Kind == scope.Robots:
		return r.getRobots(ctx, req.URL)
	case j.Kind == scope.External:
		req.Want = fetch.Nothing
	case j.Kind == scope.Sitemap:
		req.Want, req.MaxBytes = fetch.Any, sitemap.MaxSize
	case j.IsSeed():
		req.Want = fetch.Lists
	}
	req.StyleSheets = j.Kind == scope.Page && r.config.isChecking()
	if j.Revalidates() {
		req.ETag, req.LastModified = j.Task.Version.ETag, j.Task.Version.LastModified
	}
	return r.client.Get(ctx, req)
}

// getRobots follows redirects at once, wherever they lead, as RFC 9309 has it.
// Those of pages go round the loop instead, where each hop is checked.
func (r *run) getRobots(ctx context.Context, url string) fetch.Response {
	for hops := 0; ; hops++ {
		response := r.client.Get(ctx, fetch.Request{URL: url, Want: fetch.Any, MaxBytes: robots.MaxSize})
		if response.Location == "" || hops == policy.MaxRobotsRedirects {
			return response
		}
		url = response.Location
	}
}

// parse makes the record of a download, and lets go of its body.
func (r *run) parse(ctx context.Context, d download) (*result, error) {
	out, j := &result{turn: d.turn, usage: d.usage}, d.turn.Job()
	switch {
	case d.response != nil:
		defer d.response.Release()
		entry, err := r.records.FromResponse(ctx, j, d.response)
		out.entry = &entry
		return out, err
	case j.Kind != scope.Robots && !d.turn.HasRequest():
		out.entry = new(r.records.FromRefusal(j, d.turn.Refusal))
	case d.robots != nil && r.config.MaxDepth == nil && r.scope.HasOrigin(j.Task.URL):
		out.sitemaps = r.records.Sitemaps(j.Task.URL, d.robots.Rules.Sitemaps, "")
	}
	return out, nil
}

// deliver is the loop's sink. A result is committed once it has returned nil.
func (r *run) deliver(ctx context.Context, out *result) error {
	if r.config.OnPage == nil || !out.isNews() {
		return nil
	}
	return r.config.OnPage(ctx, out.entry.Page)
}

// isNews reports whether the result is a record that users should hear of. A
// redirect that another one only leads through again is not.
func (r *result) isNews() bool {
	e := r.entry
	if e == nil || e.Keep || e.Unlisted {
		return false
	}
	return e.Task.Outcome != store.Redirect || e.Page.Outcome != store.Redirect || r.turn.Job().Trail.Hops() == 0
}
