package crawler

import (
	"slices"
	"time"

	"github.com/braid/braid/crawler/store"
)

// The frontier stays in the store. These bound the part of it in memory.
const (
	maxHosts = 2048
	maxJobs  = 32 << 10
	maxBatch = 128 // jobs of one host
)

// demand returns what to ask of the store, and forgets the hosts that it gives back.
func (s *schedule) demand(now time.Time, holds func(host string) bool) store.Demand {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale.Store(false)
	d := store.Demand{Release: map[string]time.Duration{}, More: map[string]int{}}
	d.PerHost = max(2*s.config.PerHost, min(maxBatch, maxJobs/(len(s.hosts)+2*s.config.Workers)))
	awake := 0
	s.hosts = slices.DeleteFunc(s.hosts, func(h *host) bool {
		h.lost = h.lost || !holds(h.name)
		switch {
		case h.visits == 0 && (h.lost || h.idle):
			d.Release[h.name] = max(0, h.resume.Sub(now))
			delete(s.byName, h.name)
			s.quota.requested -= h.charged // the host's next holder is charged for them
			return true
		case h.lost:
			return false
		case len(h.ready) <= d.PerHost/2 && len(h.retries) < maxBatch:
			d.More[h.name] = d.PerHost - len(h.ready)
		}
		h.idle = h.jobs()+h.visits == 0
		if !h.idle && !h.resume.After(now) && (!h.onlyRetries() || !h.retries[0].due.After(now)) {
			awake++
		}
		return false
	})
	// Hosts that are waited for take no worker, so others are leased beside them.
	d.Hosts = max(0, min(2*s.config.Workers-awake, max(maxHosts, 2*s.config.Workers)-len(s.hosts)))
	d.MaxPages, d.Requested = s.quota.pages, s.quota.requested
	return d
}

// accept takes in the store's answer to d. jobs are the supply's tasks.
func (s *schedule) accept(now time.Time, d store.Demand, supply store.Supply, jobs []job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota.left, s.quota.allowed = supply.Left, supply.Allowed
	for _, leased := range supply.Hosts {
		h := &host{name: leased.Name, spent: leased.Spent, policies: map[string]*policy{}}
		if h.spent == nil {
			h.spent = map[string]int{}
		}
		if h.name != "" { // a folder needs no politeness
			h.delay = s.config.Delay
		}
		h.pause(now, leased.Pause, "a pause that it asked for earlier")
		s.hosts, s.byName[h.name] = append(s.hosts, h), h
		d.More[h.name] = d.PerHost
	}
	got := make(map[string]int, len(d.More))
	for _, j := range jobs {
		h := s.byName[store.HostOf(j.task.URL)]
		h.ready, h.idle = append(h.ready, j), false
		got[h.name]++
	}
	for _, h := range s.hosts {
		asked, ok := d.More[h.name]
		h.more = !ok || got[h.name] == asked
	}
}

// isQuiet reports whether no visit is on its way round the loop.
func (s *schedule) isQuiet() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !slices.ContainsFunc(s.hosts, func(h *host) bool { return h.visits > 0 })
}
