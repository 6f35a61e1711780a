package crawler

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/pipeline"
)

// Status is a view of a crawl, live while it runs and final afterwards.
type Status struct {
	Running bool
	Elapsed time.Duration

	// Counts covers the whole store: earlier runs and other workers too.
	store.Counts

	// The rest is about this run alone.
	Recorded  int            // records committed
	Unchanged int            // pages that a refresh found as they were
	Stale     int            // pages whose old copy was kept, as they could not be had
	Bytes     int64          // of bodies, decoded
	Skips     map[string]int // the URLs skipped, by cause
	InFlight  int            // requests
	Waiting   []HostWait     // sorted by host
	Busy      []HostRequests // sorted by host
	Limit     Limit          // what has mostly held the crawl back in the last seconds; zero if only its own speed
	Pipeline  pipeline.Snapshot
}

// HostRequests describes the requests in flight to one host.
type HostRequests struct {
	Host     string // empty for a folder
	Requests int
	Oldest   time.Time // when the first of them began
}

// A Limit is a reason why a request that is ready does not start.
type Limit struct {
	Reason  string  // such as "4 requests at a time to one host" or "Crawl-delay"
	Setting Setting // that lifts it: "workers", "per-host" or "delay"; empty if the site sets the pace
	Host    string  // empty if it holds back all hosts
}

// A HostWait is a host that has work, and must be left alone for now.
type HostWait struct {
	Host   string
	Reason string // such as "Crawl-delay" or "429 Too Many Requests"
	Until  time.Time
}

// Status returns the state of the crawl. It makes no call to the store.
func (c *Crawler) Status() Status {
	p := &c.progress
	p.mu.Lock()
	status := p.status
	status.Outcomes, status.Skips = maps.Clone(status.Outcomes), maps.Clone(status.Skips)
	if status.Running {
		status.Elapsed = time.Since(p.started)
	}
	p.mu.Unlock()
	if f := p.frontier.Load(); f != nil && status.Running {
		status.InFlight, status.Waiting = f.hosts.activity()
	}
	status.Pipeline = p.monitor.Snapshot()
	return status
}

// progress gathers what a run has done.
type progress struct {
	monitor  pipeline.Monitor
	frontier atomic.Pointer[frontier]

	mu        sync.Mutex
	status    Status
	started   time.Time
	gotPage   bool
	staleSeed *store.Page // why a seed's old copy had to be kept
}

// run marks the crawl as running until end is called.
func (p *progress) run() (end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.Running, p.status.Skips, p.started = true, map[string]int{}, time.Now()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.status.Running, p.status.Elapsed = false, time.Since(p.started)
	}
}

func (p *progress) setCounts(counts store.Counts) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.Counts = counts
}

func (p *progress) count(v *visit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.Bytes += v.size
	switch {
	case v.isNews():
		p.status.Recorded++
		p.gotPage = p.gotPage || v.hasPage()
		if v.Page.Outcome == store.Skipped {
			p.status.Skips[v.Page.Error]++
		}
	case v.void || !v.Keep || v.kind == outside || v.isMeans():
	case v.Page.Error == "":
		p.status.Unchanged++
		p.gotPage = true
	default:
		p.status.Stale++
		if v.Task.Depth == 0 {
			p.staleSeed = new(v.Page)
		}
	}
}

func (p *progress) reach() (gotPage bool, staleSeed *store.Page) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.gotPage, p.staleSeed
}

// activity returns the number of requests in flight, and the hosts being waited for.
func (s *schedule) activity() (requests int, waits []HostWait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for _, h := range s.hosts {
		switch {
		case h.jobs() > 0 && h.resume.After(now):
			waits = append(waits, HostWait{Host: h.name, Reason: h.reason, Until: h.resume})
		case h.onlyRetries():
			waits = append(waits, HostWait{Host: h.name, Reason: "retrying", Until: h.retries[0].due})
		}
	}
	slices.SortFunc(waits, func(a, b HostWait) int { return cmp.Compare(a.Host, b.Host) })
	return s.requests, waits
}
