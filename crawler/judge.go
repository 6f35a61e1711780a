package crawler

import (
	"cmp"
	"time"

	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// judge returns a settled visit if j is to get no request. Otherwise it marks j
// as cleared, unless robots.txt has to be read first.
func (s *schedule) judge(h *host, j *job, now time.Time) *visit {
	if j.kind == outside {
		v := newVisit(h, *j)
		v.Keep = true
		return v
	}
	if cause := s.quota.forbid(h, j); cause != "" {
		return newVisit(h, *j).postpone(store.Skipped, cause)
	}
	if h.giveUp != "" || h.resume.Sub(now) > max(maxPause, s.config.Delay) {
		v := newVisit(h, *j)
		if j.kind == robotsKind {
			h.needsRobots, v.void = false, true
		}
		return v.postpone(cmp.Or(h.giveUp, store.Throttled), "left for a later run, because of its host: "+h.reason)
	}
	if !j.cleared {
		p := s.policyFor(h, weburl.Origin(j.task.URL), now)
		if p == nil {
			return nil
		}
		if v := p.refuse(h, j); v != nil {
			return v
		}
		j.cleared = true
	}
	return nil
}

// policyFor returns nil if the origin's robots.txt has to be read.
func (s *schedule) policyFor(h *host, origin string, now time.Time) *policy {
	p := h.policies[origin]
	if p == nil {
		if p, _ = s.policies.Get(origin); p == nil {
			return nil
		}
		h.adopt(origin, p)
	}
	if now.After(p.expires) {
		return nil
	}
	return p
}
