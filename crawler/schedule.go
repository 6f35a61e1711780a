package crawler

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/crawler/internal/cache"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

const policyCacheSize = 4 << 20

// A schedule decides which of the leased hosts' jobs goes next, and when. It
// does no I/O and never waits. It is safe for concurrent use.
//
// Each job is in one place: its host's ready or retries, or a visit.
type schedule struct {
	config *Config
	wake   chan struct{} // holds a token if next may have a new answer

	// stale means that the store may have changed since the last demand. A commit
	// sets it and retires its visits in one step, under mu.
	stale atomic.Bool

	mu       sync.Mutex
	hosts    []*host
	byName   map[string]*host
	turn     int // the index in hosts at which next starts to look
	requests int // in flight
	quota    quota
	policies cache.Cache[string, *policy]
}

func newSchedule(config *Config, l limits) *schedule {
	return &schedule{
		config: config, quota: quota{limits: l}, wake: make(chan struct{}, 1),
		byName: map[string]*host{}, policies: cache.Cache[string, *policy]{Size: policyCacheSize},
	}
}

func (s *schedule) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// A lull says why no job can go now.
type lull struct {
	until   time.Time // when the first that only waits for the clock can; or zero
	backlog bool      // a job only waits for a request to end
	hungry  bool      // a host has run out of jobs, and the store has more
	starved bool      // a host has run out of jobs, and a commit may bring more
}

// next returns a visit for the job whose turn it is, or else nil and the reason.
func (s *schedule) next(now time.Time) (*visit, lull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var l lull
	for range s.hosts {
		s.turn = (s.turn + 1) % len(s.hosts)
		h := s.hosts[s.turn]
		if h.lost {
			continue
		}
		if v := s.nextOf(h, now, &l); v != nil {
			h.visits++
			return v, lull{}
		}
		if len(h.ready) == 0 {
			l.hungry = l.hungry || h.more && len(h.retries) < maxBatch
			l.starved = l.starved || h.visits > 0
		}
	}
	return nil, l
}

// nextOf is next for one host. It adds to l its reason for returning nil.
func (s *schedule) nextOf(h *host, now time.Time, l *lull) *visit {
	jobs := &h.ready
	if len(h.retries) > 0 {
		if due := h.retries[0].due; due.After(now) {
			l.waitUntil(due)
		} else {
			jobs = &h.retries
		}
	}
	if len(*jobs) == 0 {
		return nil
	}
	j := &(*jobs)[0]
	settled := s.judge(h, j, now)
	switch {
	case settled != nil:
	case j.kind == sitemapKind && j.tries == 0 && h.seeds > 0:
		return nil // a seed's redirect may yet put most of what it lists out of scope
	case h.needsRobots && !j.cleared, !s.hasRoom(h, now, l):
		return nil
	case !j.cleared:
		h.needsRobots = true
		url := weburl.Origin(j.task.URL) + "/robots.txt"
		return s.start(h, job{task: store.Task{URL: url}, kind: robotsKind, cleared: true, paid: true}, now)
	}
	// A URL that is recorded as its host's failure is paid for too, since the run
	// that tries it again takes it as requested.
	if (settled == nil || settled.Page.Outcome.Requested()) && !s.pay(h, j) {
		return nil // until other workers use or give up what is left
	}
	*jobs = (*jobs)[1:]
	if settled == nil {
		return s.start(h, *j, now)
	}
	settled.paid = j.paid
	return settled
}

// pay is quota.pay, and asks for a new claim when it takes the last page allowed.
func (s *schedule) pay(h *host, j *job) bool {
	wasLast := s.quota.allowed == 1
	paid := s.quota.pay(h, j)
	if wasLast && s.quota.allowed == 0 {
		s.stale.Store(true)
	}
	return paid
}

// hasRoom reports whether a request to h may start now.
func (s *schedule) hasRoom(h *host, now time.Time, l *lull) bool {
	if h.resume.After(now) {
		l.waitUntil(h.resume)
		return false
	}
	perHost, workers := s.config.PerHost, s.config.Workers
	if h.delay > 0 {
		perHost = 1
	}
	if h.requests > 0 && s.requests == workers-1 && s.anyWithoutWorker(now) {
		workers-- // or slow hosts would come to hold them all
	}
	room := h.requests < perHost && s.requests < workers
	l.backlog = l.backlog || !room
	return room
}

// anyWithoutWorker reports whether a host that has no request in flight may
// want to make one at any moment.
func (s *schedule) anyWithoutWorker(now time.Time) bool {
	return slices.ContainsFunc(s.hosts, func(h *host) bool {
		return h.requests == 0 && !h.idle && !h.lost && len(h.retries) == 0 && !h.resume.After(now)
	})
}

func (l *lull) waitUntil(t time.Time) {
	if l.until.IsZero() || t.Before(l.until) {
		l.until = t
	}
}

// start returns a visit that makes a request for j.
func (s *schedule) start(h *host, j job, now time.Time) *visit {
	if j.tries++; j.tries == 1 && j.seed {
		h.seeds++
	}
	s.requests++
	h.requests++
	v := newVisit(h, j)
	v.started = now
	return v
}

// finish takes note that v's request has ended. p is its policy if it was for
// robots.txt. If the job is to be tried again, v becomes void.
func (s *schedule) finish(v *visit, p *policy) {
	defer s.signal()
	s.mu.Lock()
	defer s.mu.Unlock()
	h, now := v.host, time.Now()
	s.requests--
	h.requests--
	h.learn(now, v)
	switch {
	case v.deservesRetry() && h.giveUp == "":
		h.retry(now, v.job)
		v.void = true
	case v.kind == robotsKind:
		origin := weburl.Origin(v.Task.URL)
		s.policies.Put(origin, p, p.size+len(origin))
		h.adopt(origin, p)
		h.needsRobots, v.void = false, true
	}
	switch {
	case h.delay <= s.config.Delay:
		h.pause(now, h.delay, "delay")
	case h.delay <= maxPause || v.kind != robotsKind: // or no run would get past robots.txt
		h.pause(now, h.delay, "Crawl-delay")
	}
	v.resume = h.resume
}

// abandon takes note that v's request was not made, because its host is lost.
func (s *schedule) abandon(v *visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests--
	v.host.requests--
	v.host.lost, v.void = true, true
	s.signal()
}

// retire takes note that visits have been committed.
func (s *schedule) retire(visits []*visit) {
	defer s.signal()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range visits {
		v.host.visits--
		s.quota.listed += v.listed
		if !v.void && v.tries > 0 && v.seed {
			v.host.seeds--
		}
		if !v.void && v.paid && v.isCharged() {
			v.host.charged--
		}
	}
	s.stale.Store(true)
}
