package crawler

import (
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"
	"unique"

	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/record"
	"github.com/braid/braid/crawler/internal/schedule"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
	"github.com/braid/braid/pipeline"
)

// progress gathers what a run has done. It is safe for concurrent use.
type progress struct {
	monitor pipeline.Monitor
	pace    schedule.Config

	mu       sync.Mutex
	status   Status
	started  time.Time
	schedule *schedule.Schedule              // nil unless the loop runs
	skipped  map[int64]unique.Handle[string] // the cause, by the ID of the task
	reach    reach
}

// reach is what decides whether a finished run has failed.
type reach struct {
	pages     int          // that were had, changed or not
	staleSeed record.Entry // of a seed whose old copy had to be kept
	denial    string       // of the first page that asked for credentials: its URL, and how
}

// begin marks the crawl as running until end is called.
func (p *progress) begin() (end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.Running, p.started = true, time.Now()
	p.status.Skips, p.skipped = map[string]int{}, map[int64]unique.Handle[string]{}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.status.Running, p.status.Elapsed, p.schedule = false, time.Since(p.started), nil
	}
}

// watch adds a run's schedule, and the settings that it took from the store.
func (p *progress) watch(s *schedule.Schedule, remembered []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.schedule, p.status.Remembered = s, remembered
}

func (p *progress) setCounts(counts store.Counts) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.Counts = counts
}

// count takes note of a result that has been committed.
func (p *progress) count(r *result, stored bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.Bytes += r.size
	if !stored {
		return
	}
	j, e := r.turn.Job(), r.entry
	if e.Denied != "" {
		if p.status.Denied++; p.status.Denied == 1 {
			p.reach.denial = e.Task.URL + ": " + e.Denied
		}
	}
	switch {
	case r.isNews():
		p.status.Recorded++
		if e.HasPage() {
			p.reach.pages++
		}
		if e.Unselected {
			p.status.Unselected++
		}
		p.countSkip(e)
	case !e.Keep || j.Kind == scope.Outside || j.IsAuxiliary():
	case e.Failure == store.Failure{}:
		p.status.Unchanged++
		p.reach.pages++
	default:
		p.status.Stale++
		if j.IsSeed() && p.reach.staleSeed.Failure.Status != http.StatusUnauthorized {
			p.reach.staleSeed = *e
		}
	}
}

// countSkip counts a skipped URL, and takes back the count of one that has been
// queued again in this run.
func (p *progress) countSkip(e *record.Entry) {
	if earlier, ok := p.skipped[e.Task.ID]; ok {
		cause := earlier.Value()
		delete(p.skipped, e.Task.ID)
		p.status.Recorded--
		if p.status.Skips[cause]--; p.status.Skips[cause] == 0 {
			delete(p.status.Skips, cause)
		}
	}
	if cause := e.Page.Error; e.Page.Outcome == store.Skipped {
		p.status.Skips[cause]++
		if SettingFor(cause) != "max-pages" { // that one is final, and may be the cause for millions
			p.skipped[e.Task.ID] = unique.Make(cause)
		}
	}
}

func (p *progress) reached() reach {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.reach
}

func (p *progress) snapshot() Status {
	p.mu.Lock()
	status, hosts := p.status, p.schedule
	status.Outcomes, status.Skips = maps.Clone(status.Outcomes), maps.Clone(status.Skips)
	if status.Running {
		status.Elapsed = time.Since(p.started)
	}
	p.mu.Unlock()
	if hosts != nil {
		p.describeHosts(&status, hosts.Activities(time.Now()))
	}
	status.Pipeline = p.monitor.Snapshot()
	return status
}

func (p *progress) describeHosts(status *Status, hosts []schedule.Activity) {
	held, most := map[Limit]int{}, 0 // how many hosts each limit holds back
	for _, h := range hosts {
		if h.Requests > 0 {
			status.InFlight += h.Requests
			status.Busy = append(status.Busy, HostRequests{Host: h.Host, Requests: h.Requests, Oldest: h.Oldest})
		}
		if !h.Until.IsZero() {
			status.Waiting = append(status.Waiting, HostWait{Host: h.Host, Reason: h.Reason, Until: h.Until})
		}
		if limit := p.limitOf(h); limit != (Limit{}) {
			if held[limit]++; held[limit] > most {
				most, status.Limit = held[limit], limit
				if most == 1 && h.Constraint != schedule.Workers {
					status.Limit.Host = h.Host
				}
			}
		}
	}
}

func (p *progress) limitOf(h schedule.Activity) Limit {
	switch {
	case h.Constraint == schedule.Workers:
		return Limit{Setting: "workers", Reason: human.Count(p.pace.Workers, "request") + " at a time"}
	case h.Constraint == schedule.PerHost:
		return Limit{Setting: "per-host", Reason: human.Count(p.pace.PerHost, "request") + " at a time to one host"}
	case h.Reason == policy.ReasonDelay:
		return Limit{Setting: "delay", Reason: fmt.Sprintf("a pause of %v between requests", p.pace.Delay)}
	}
	return Limit{Reason: h.Reason}
}
