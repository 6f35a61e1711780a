package web

import (
	"net/http"
	"time"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/pipeline"
)

// maxWaits is how many waiting hosts are listed.
const maxWaits = 20

type crawlView struct {
	frame
	crawler.Status
	Watched   bool // the crawl is in this process
	Done      int  // pages with an outcome
	Rate      float64
	Chart     string // the points of a line, or "" if there are too few
	Tallies   []tally
	Stages    []stage
	Ring      ring
	Waits     []wait
	MoreWaits int
}

type tally struct {
	Outcome store.Outcome
	Pages   int
}

type wait struct {
	Host, Reason string
	Left         time.Duration
}

// A stage is a pipeline's stage with its recent rates.
type stage struct {
	Name                      string
	Workers, InFlight, Queued int
	Rate                      float64 // items out per second
	Busy                      float64 // the share of its workers' time
	Bottleneck                bool
}

func (h *handler) serveCrawl(w http.ResponseWriter, r *http.Request) {
	view := &crawlView{frame: frame{Tab: "crawl", Title: "Crawl"}, Watched: h.Status != nil}
	var err error
	if view.Watched {
		view.Status = h.Status()
	} else {
		view.Counts, err = h.store.Counts(r.Context())
	}
	if err == nil {
		view.tally()
		view.measure(&h.history, time.Now())
	}
	h.render(w, r, &view.frame, view, err)
}

func (v *crawlView) tally() {
	for _, outcome := range []store.Outcome{
		store.OK, store.Redirect, store.Broken, store.Blocked, store.Throttled, store.Truncated, store.Skipped,
	} {
		if n := v.Outcomes[outcome]; n > 0 {
			v.Tallies = append(v.Tallies, tally{outcome, n})
			v.Done += n
		}
	}
}

// measure fills in what depends on the time. A running crawl shows recent
// rates, and one that has ended its means.
func (v *crawlView) measure(past *history, now time.Time) {
	pages := v.Done
	if v.Watched {
		pages = v.Recorded + v.Unchanged // Done stands still during a refresh
	}
	samples := past.add(sample{now, pages, v.Pipeline})
	snapshot := v.Pipeline
	v.Rate = perSecond(float64(pages), v.Elapsed)
	if len(samples) > 1 && (v.Running || !v.Watched) {
		v.Rate, v.Chart = pageRate(samples), chart(samples)
		snapshot = since(windowStart(samples).pipeline, snapshot)
	}
	if from, to := loopOf(snapshot); from < to {
		v.Stages = stagesOf(pipeline.Snapshot{Elapsed: snapshot.Elapsed, Stages: snapshot.Stages[from:to]})
		v.Stages[0].Queued = v.Queued // the queue is in the store, where the pipeline cannot count it
		v.Ring = newRing(v.Stages)
	}

	for _, host := range v.Waiting[:min(len(v.Waiting), maxWaits)] {
		v.Waits = append(v.Waits, wait{host.Host, host.Reason, host.Until.Sub(now)})
	}
	v.MoreWaits = len(v.Waiting) - len(v.Waits)
}

func stagesOf(snapshot pipeline.Snapshot) []stage {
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
			Bottleneck: found && s.ID == slowest.ID,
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
