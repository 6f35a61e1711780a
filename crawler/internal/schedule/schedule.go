// Package schedule decides which URL a crawl requests next, and when. It shares the
// workers among the hosts that the store has leased to it, and keeps to each host's
// pace, its robots.txt and the crawl's limits.
//
// A [Schedule] does no I/O, reads no clock and never waits. Its user drives it:
//
//	Demand, Accept   trade finished hosts with the store for new hosts and jobs
//	Next             hands out a job, as a Turn
//	Finish           is told the response to the turn's request
//	Retire           is told that the turn has been committed
package schedule

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/crawler/internal/cache"
	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

const robotsCacheSize = 4 << 20

// Config says how hard a crawl may press.
type Config struct {
	Workers, PerHost int           // requests at a time: in all, and to one host
	Delay            time.Duration // between the requests to one host
}

// A Schedule is safe for concurrent use.
//
// Each job is in one place: its host's ready or retries, or a Turn.
type Schedule struct {
	config Config
	wake   chan struct{} // holds a token if Next may have a new answer

	// stale means that the store may have changed since the last Demand. Retire
	// sets it and gives up its turns in one step, under mu.
	stale atomic.Bool

	mu       sync.Mutex
	hosts    []*host
	byName   map[string]*host
	cursor   int // the index in hosts of the one that had the last turn
	requests int // in flight
	quota    quota
	robots   cache.Cache[string, *policy.Robots] // by origin; it outlasts the leases
	closed   map[string][]closure                // by host
}

// New returns a Schedule that has no hosts yet.
func New(config Config, limits Limits) *Schedule {
	return &Schedule{
		config: config, wake: make(chan struct{}, 1), quota: newQuota(limits), byName: map[string]*host{},
		robots: cache.Cache[string, *policy.Robots]{Size: robotsCacheSize}, closed: map[string][]closure{},
	}
}

// Wake receives when [Schedule.Next] may have a new answer.
func (s *Schedule) Wake() <-chan struct{} { return s.wake }

func (s *Schedule) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// A Turn is a job that has been handed out. It does not change. Every turn must be
// retired, and one with a request must first be finished or abandoned.
type Turn struct {
	Started time.Time      // of its request; zero if it is to have none
	Refusal policy.Verdict // why it has none; zero if the job is out of scope

	pending pending
	host    *host
}

// Job returns the turn's job.
func (t *Turn) Job() *job.Job { return &t.pending.job }

// Host returns the name under which the job's host is leased.
func (t *Turn) Host() string { return t.host.name }

// HasRequest reports whether a request is to be made now.
func (t *Turn) HasRequest() bool { return !t.Started.IsZero() }

// A Wait says why no job can go now.
type Wait struct {
	Until time.Time // when the first job that only waits for the clock can go; or zero

	ForRequest bool // a job only waits for a request to end
	ForClaim   bool // a host has run out of jobs, and the store has more
	ForCommit  bool // a host has run out of jobs, or holds them back, and a commit may change that
}

func (w *Wait) until(t time.Time) {
	if w.Until.IsZero() || t.Before(w.Until) {
		w.Until = t
	}
}

// Next returns the next turn, taking the hosts in rotation, or else nil and the reason.
func (s *Schedule) Next(now time.Time) (*Turn, Wait) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var w Wait
	for range s.hosts {
		s.cursor = (s.cursor + 1) % len(s.hosts)
		h := s.hosts[s.cursor]
		if h.lost {
			continue
		}
		if turn := s.nextOf(h, now, &w); turn != nil {
			h.turns++
			return turn, Wait{}
		}
		if len(h.ready) == 0 {
			w.ForClaim = w.ForClaim || h.more && len(h.retries) < maxBatch
			w.ForCommit = w.ForCommit || h.turns > 0
		}
	}
	return nil, w
}

// nextOf is Next for one host. It adds to w its reason for returning nil.
func (s *Schedule) nextOf(h *host, now time.Time, w *Wait) *Turn {
	queue := &h.ready
	if len(h.retries) > 0 {
		if due := h.retries[0].due; due.After(now) {
			w.until(due)
		} else {
			queue = &h.retries
		}
	}
	if len(*queue) == 0 {
		return nil
	}
	p := &(*queue)[0]
	refusal, refused := s.refusal(h, p, now)
	switch {
	case refused:
	case h.awaitsSeeds(p):
		w.ForCommit = true
		return nil
	case h.needsRobots && !p.allowed, !s.hasRoom(h, p, now, w):
		return nil
	case !p.allowed:
		h.needsRobots = true
		task := store.Task{URL: weburl.Origin(p.job.Task.URL) + "/robots.txt"}
		return s.start(h, pending{job: job.Job{Task: task, Kind: scope.Robots}, allowed: true, paid: true}, now)
	}
	// A URL that is recorded as its host's failure is paid for too, since the run
	// that tries it again takes it as requested.
	if (!refused || refusal.Outcome.Requested()) && !s.pay(h, p) {
		return nil // until other workers use or give up what is left
	}
	*queue = (*queue)[1:]
	if !refused {
		return s.start(h, *p, now)
	}
	if p.job.Kind == scope.Robots {
		h.needsRobots = false
	}
	return &Turn{Refusal: refusal, pending: *p, host: h}
}

// hasRoom reports whether the request for p may start now.
func (s *Schedule) hasRoom(h *host, p *pending, now time.Time, w *Wait) bool {
	if h.isPaused(now) && !p.job.Local {
		w.until(h.pace.Resume)
		return false
	}
	workers := s.config.Workers
	if len(h.requests) > 0 && s.requests == workers-1 && s.anyWithoutWorker(now) {
		workers-- // or slow hosts would come to hold them all
	}
	room := len(h.requests) < s.perHost(h) && s.requests < workers
	w.ForRequest = w.ForRequest || !room
	return room
}

func (s *Schedule) perHost(h *host) int {
	if gap, _ := h.pace.Gap(); gap > 0 {
		return 1
	}
	return s.config.PerHost
}

// anyWithoutWorker reports whether a host that has no request in flight may
// want to make one at any moment.
func (s *Schedule) anyWithoutWorker(now time.Time) bool {
	return slices.ContainsFunc(s.hosts, func(h *host) bool {
		return len(h.requests) == 0 && !h.idle && !h.lost && len(h.retries) == 0 && !h.isPaused(now)
	})
}

// start returns a turn that makes a request for p.
func (s *Schedule) start(h *host, p pending, now time.Time) *Turn {
	if p.tries++; p.tries == 1 && p.job.IsSeed() {
		h.seeds++
	}
	s.requests++
	h.requests = append(h.requests, now)
	return &Turn{Started: now, pending: p, host: h}
}

// end frees the worker that t's request held.
func (s *Schedule) end(t *Turn) {
	i := slices.IndexFunc(t.host.requests, t.Started.Equal)
	t.host.requests = slices.Delete(t.host.requests, i, i+1)
	s.requests--
}

// Finish takes note of the response to t's request. robots is what it holds, if it
// was for robots.txt. Finish reports whether the job will be tried again, so that
// this response is not to be recorded, and when the host may next be asked.
func (s *Schedule) Finish(now time.Time, t *Turn, r *fetch.Response, robots *policy.Robots) (retry bool, resume time.Time) {
	defer s.signal()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(t)
	h, attempt := t.host, policy.Attempt{Response: r, Started: t.Started, Try: t.pending.tries, Robots: robots != nil}
	if robots != nil {
		h.pace.CrawlDelay = max(h.pace.CrawlDelay, robots.Rules.Delay)
	}
	if !t.Job().Local {
		h.pace.Observe(now, attempt)
	}
	if retry = attempt.DeservesRetry() && !h.pace.HasGivenUp(); retry {
		h.retry(now, t.pending)
	} else if robots != nil {
		origin := weburl.Origin(t.Job().Task.URL)
		s.robots.Put(origin, robots, robots.Size+len(origin))
		h.robots[origin], h.needsRobots = robots, false
	}
	return retry, h.pace.Resume
}

// Abandon takes note that t's request was not made, because the host's lease is lost.
func (s *Schedule) Abandon(t *Turn) {
	defer s.signal()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(t)
	t.host.lost = true
}

// A Commit says what became of a turn.
type Commit struct {
	Turn   *Turn
	Stored bool // the store has a result for its job
	Listed int  // the pages in scope that it lists, if it is a sitemap
}

// Retire takes note that the store has all that it will get of these turns.
func (s *Schedule) Retire(commits []Commit) {
	defer s.signal()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range commits {
		h, p := c.Turn.host, &c.Turn.pending
		h.turns--
		s.quota.listed += c.Listed
		if c.Stored && p.tries > 0 && p.job.IsSeed() {
			h.seeds--
		}
		if c.Stored && p.paid && p.job.CountsAsPage() {
			h.charged--
		}
	}
	s.stale.Store(true)
}
