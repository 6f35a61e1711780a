package schedule

import (
	"cmp"
	"slices"
	"time"
)

// A Constraint is what keeps a host's next request from starting.
type Constraint int

// The constraints. Only Paced has a Reason.
const (
	Unconstrained Constraint = iota
	Paced                    // a pause, or the gap between requests
	PerHost
	Workers
)

// An Activity describes what one host is doing.
type Activity struct {
	Host     string
	Requests int       // in flight
	Oldest   time.Time // when the first of them began

	Constraint Constraint
	Reason     string    // a [policy.Pace]'s, or "retrying"
	Until      time.Time // if the host has jobs and is being left alone
}

// Activities describes the leased hosts, in the order of their names.
func (s *Schedule) Activities(now time.Time) []Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Activity, len(s.hosts))
	for i, h := range s.hosts {
		a := Activity{Host: h.name, Requests: len(h.requests)}
		if a.Requests > 0 {
			a.Oldest = h.requests[0]
		}
		switch gap, reason := h.pace.Gap(); {
		case h.jobs() > 0 && h.isPaused(now):
			a.Constraint, a.Reason, a.Until = Paced, h.pace.Reason, h.pace.Resume
		case h.onlyRetries():
			a.Constraint, a.Reason, a.Until = Paced, "retrying", h.retries[0].due
		case len(h.ready) == 0:
		case gap > 0 && a.Requests > 0:
			a.Constraint, a.Reason = Paced, reason
		case a.Requests >= s.config.PerHost:
			a.Constraint = PerHost
		case s.requests >= max(1, s.config.Workers-1): // the last may be kept for another host
			a.Constraint = Workers
		}
		all[i] = a
	}
	slices.SortFunc(all, func(a, b Activity) int { return cmp.Compare(a.Host, b.Host) })
	return all
}
