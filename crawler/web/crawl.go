package web

import (
	"context"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/pipeline"
)

const (
	shownSeeds = 3
	shownWaits = 8
)

type crawlView struct {
	Seeds   folded[string]
	Pages   int
	Links   *account.Links // nil until they have been counted
	Tallies []account.Tally
	Rate    float64
	HasRate bool   // that of another process takes two visits to measure
	Chart   string // the points of a line, or "" if there are too few

	// The rest is known only of a crawl in this process.
	Watched bool
	Limit   string
	Setting crawler.Setting // that lifts Limit
	Waits   folded[account.Wait]
	Stages  []stage
	Ring    ring
}

// A stage is a pipeline's stage with its recent rates.
type stage struct {
	Name                      string
	Workers, InFlight, Queued int
	Rate                      float64 // items out per second
	Busy                      float64 // the share of its workers' time
	Bottleneck                bool
}

func (h *handler) crawlPage(ctx context.Context, f *frame) (v crawlView, err error) {
	f.Title = "Crawl"
	if v.Links, err = h.linksSoon(ctx, f.Running()); err != nil {
		return v, err
	}
	v.Seeds, v.Tallies = fold(f.Account.Seeds, shownSeeds), account.Tallies(f.Account.Counts, v.Links)
	v.Pages, _ = f.Account.Size(account.List{})
	if h.Status != nil {
		v.watch(h.Status(), &h.history, f.Account.Queued)
	} else if f.Running() {
		samples := h.history.add(sample{at: time.Now(), started: f.Account.Started, pages: v.Pages, queued: f.Account.Queued})
		v.Rate, v.HasRate, v.Chart = pageRate(samples), len(samples) > 1, chart(samples)
	}
	return v, nil
}

// linksSoon does not wait long for the links of a large crawl. If they take longer
// it returns nil or, while the crawl runs, those that were last read.
func (h *handler) linksSoon(ctx context.Context, running bool) (*account.Links, error) {
	patience := 2 * time.Second
	if running {
		patience = 300 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch links, err := h.accounts.Links(ctx); {
	case err == nil || ctx.Err() == nil:
		return links, err
	case running:
		return links, nil
	}
	return nil, nil
}

// watch fills in what a crawler knows of itself. A running one shows recent
// rates, and one that has ended its means.
func (v *crawlView) watch(status crawler.Status, past *history, queued int) {
	v.Watched, v.Waits = true, fold(account.Waits(status), shownWaits)
	pages := account.Visited(status)
	samples := past.add(sample{at: time.Now(), pages: pages, pipeline: status.Pipeline})
	v.Rate, v.HasRate = perSecond(float64(pages), status.Elapsed), true
	if len(samples) > 1 && status.Running {
		v.Rate, v.Chart = pageRate(samples), chart(samples)
		status.Pipeline = since(windowStart(samples).pipeline, status.Pipeline)
	}
	v.Limit, v.Setting = account.Limit(status), status.Limit.Setting
	if from, to := loopOf(status.Pipeline); from < to {
		loop := pipeline.Snapshot{Elapsed: status.Pipeline.Elapsed, Stages: status.Pipeline.Stages[from:to]}
		v.Stages = stagesOf(loop, v.Limit == "")
		v.Stages[0].Queued = queued // the queue is in the store, where the pipeline cannot count it
		v.Ring = newRing(v.Stages)
	}
}

// stagesOf marks the bottleneck only if blame is set.
func stagesOf(snapshot pipeline.Snapshot, blame bool) []stage {
	slowest, found := snapshot.Bottleneck()
	stages := make([]stage, len(snapshot.Stages))
	for i, s := range snapshot.Stages {
		workers := max(s.Workers, 1)
		stages[i] = stage{
			Name:       s.Name,
			Workers:    workers,
			InFlight:   int(s.InFlight),
			Queued:     int(s.Queued),
			Rate:       perSecond(float64(s.Out), snapshot.Elapsed),
			Busy:       min(1, perSecond(s.Busy.Seconds()/float64(workers), snapshot.Elapsed)),
			Bottleneck: blame && found && s.ID == slowest.ID,
		}
	}
	return stages
}

// loopOf returns the range of stages that form the circle: from the one that a
// later stage feeds, through that later stage.
func loopOf(snapshot pipeline.Snapshot) (from, to int) {
	for _, s := range snapshot.Stages {
		for _, input := range s.Inputs {
			if input > s.ID {
				return s.ID, input + 1
			}
		}
	}
	return 0, 0
}
