package schedule

import (
	"slices"
	"time"

	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/trap"
	"github.com/braid/braid/crawler/store"
)

// The frontier stays in the store. These bound the part of it in memory.
const (
	maxHosts = 2048
	maxJobs  = 32 << 10
	maxBatch = 128 // jobs of one host
)

// IsStale reports whether the store may have changed since the last Demand.
func (s *Schedule) IsStale() bool { return s.stale.Load() }

// MarkStale takes note that the store may have changed.
func (s *Schedule) MarkStale() { s.stale.Store(true) }

// Demand returns what to ask of the store, and forgets the hosts that it gives
// back. holds reports whether a lease is still good.
func (s *Schedule) Demand(now time.Time, holds func(host string) bool) store.Demand {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale.Store(false)
	d := store.Demand{Release: map[string]time.Duration{}, More: map[string]int{}}
	d.PerHost = max(2*s.config.PerHost, min(maxBatch, maxJobs/(len(s.hosts)+2*s.config.Workers)))
	awake := 0
	s.hosts = slices.DeleteFunc(s.hosts, func(h *host) bool {
		h.lost = h.lost || !holds(h.name)
		switch {
		case h.turns == 0 && (h.lost || h.idle):
			d.Release[h.name] = max(0, h.pace.Resume.Sub(now))
			delete(s.byName, h.name)
			s.quota.requested -= h.charged // the host's next holder is charged for them
			return true
		case h.lost:
			return false
		case len(h.ready) <= d.PerHost/2 && len(h.retries) < maxBatch:
			d.More[h.name] = d.PerHost - len(h.ready)
		}
		h.idle = h.jobs()+h.turns == 0
		if !h.idle && !h.isPaused(now) && (!h.onlyRetries() || !h.retries[0].due.After(now)) {
			awake++
		}
		return false
	})
	// Hosts that are waited for take no worker, so others are leased beside them.
	d.Hosts = max(0, min(2*s.config.Workers-awake, max(maxHosts, 2*s.config.Workers)-len(s.hosts)))
	d.MaxPages, d.Requested = s.quota.Pages, s.quota.requested
	return d
}

// Accept takes in the store's answer to d. jobs are made from the supply's tasks.
func (s *Schedule) Accept(now time.Time, d store.Demand, supply store.Supply, jobs []job.Job) {
	arrivals := make([]pending, len(jobs))
	for i, j := range jobs {
		arrivals[i] = pending{job: j, budget: j.TrapBudget(), allowed: j.Local}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota.left, s.quota.allowed = supply.Left, supply.Allowed
	for _, leased := range supply.Hosts {
		h := &host{name: leased.Name, spent: leased.Spent, robots: map[string]*policy.Robots{}}
		if h.spent == nil {
			h.spent = trap.Spent{}
		}
		h.pace.Pause(now, leased.Pause, "a pause that it asked for earlier")
		s.hosts, s.byName[h.name] = append(s.hosts, h), h
		d.More[h.name] = d.PerHost
	}
	got := make(map[string]int, len(d.More))
	for _, p := range arrivals {
		h := s.byName[store.HostOf(p.job.Task.URL)]
		h.ready, h.idle = append(h.ready, p), false
		if !p.job.Local { // a folder needs no politeness
			h.pace.Delay = s.config.Delay
		}
		got[h.name]++
	}
	for _, h := range s.hosts {
		asked, ok := d.More[h.name]
		h.more = !ok || got[h.name] == asked
	}
}

// AllRetired reports whether every turn that was handed out has been retired.
func (s *Schedule) AllRetired() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !slices.ContainsFunc(s.hosts, func(h *host) bool { return h.turns > 0 })
}
