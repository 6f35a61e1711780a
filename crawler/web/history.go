package web

import (
	"slices"
	"sync"
	"time"

	"github.com/braid/braid/pipeline"
)

const (
	sampleEvery = 500 * time.Millisecond // at most
	rateWindow  = 3 * time.Second        // rates are over about this long
	chartWindow = time.Minute
)

// A sample is the crawl's running totals at one time.
type sample struct {
	at       time.Time
	started  time.Time // the run that it is of
	pages    int
	queued   int // of a crawl in another process, whose pages stand still during a refresh
	pipeline pipeline.Snapshot
}

// A history turns totals into rates. It gains samples only as the crawl page is
// asked for, so it needs no goroutine and costs nothing while nobody watches.
type history struct {
	mu      sync.Mutex
	samples []sample // oldest first, within chartWindow
}

// add notes now, and returns the earlier samples followed by now.
func (h *history) add(now sample) []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = slices.DeleteFunc(h.samples, func(s sample) bool {
		otherRun := !s.started.Equal(now.started) || len(s.pipeline.Stages) != len(now.pipeline.Stages) || s.pipeline.Elapsed > now.pipeline.Elapsed+sampleEvery
		return otherRun || now.at.Sub(s.at) > chartWindow
	})
	earlier := len(h.samples)
	if earlier == 0 || now.at.Sub(h.samples[earlier-1].at) >= sampleEvery {
		h.samples = append(h.samples, now)
	} else {
		earlier-- // too close to now to give a rate
	}
	return append(slices.Clone(h.samples[:earlier]), now)
}

// windowStart returns the sample from which to measure the rates at the last
// one: the latest that is rateWindow older, or else the first.
func windowStart(samples []sample) sample {
	now := samples[len(samples)-1]
	for _, s := range slices.Backward(samples) {
		if now.at.Sub(s.at) >= rateWindow {
			return s
		}
	}
	return samples[0]
}

// pageRate returns the pages per second at the last of samples.
func pageRate(samples []sample) float64 {
	from, to := windowStart(samples), samples[len(samples)-1]
	return perSecond(float64(max(to.pages-from.pages, from.queued-to.queued)), to.at.Sub(from.at))
}

func perSecond(amount float64, d time.Duration) float64 {
	if d <= 0 || amount <= 0 {
		return 0
	}
	return amount / d.Seconds()
}

// since returns now with only the output and the work that came after before,
// a snapshot of the same run.
func since(before, now pipeline.Snapshot) pipeline.Snapshot {
	recent := pipeline.Snapshot{Elapsed: now.Elapsed - before.Elapsed, Stages: slices.Clone(now.Stages)}
	for i, was := range before.Stages {
		recent.Stages[i].Out -= was.Out
		recent.Stages[i].Busy -= was.Busy
	}
	return recent
}
