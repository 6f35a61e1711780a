package schedule

import (
	"strings"
	"time"

	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/scope"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

// refusal reports whether p is to get no request, and why. If it is to get one, it
// is marked as allowed, unless robots.txt has to be read first.
func (s *Schedule) refusal(h *host, p *pending, now time.Time) (_ policy.Verdict, refused bool) {
	url := p.job.Task.URL
	if p.job.Kind == scope.Outside {
		return policy.Verdict{}, true
	}
	if cause := s.quota.forbids(h, p); cause != "" {
		return policy.Verdict{Outcome: store.Skipped, Cause: cause}, true
	}
	if p.job.Local { // under a base URL, the troubles of the real host are not the folder's
		return policy.Verdict{}, false
	}
	for _, c := range s.closed[h.name] {
		if strings.HasPrefix(url, c.dir) && !p.job.IsSeed() && p.job.Kind != scope.Robots {
			return policy.Verdict{Outcome: store.Skipped, Cause: c.cause}, true
		}
	}
	if verdict, refused := h.pace.Refusal(now); refused {
		return verdict, true
	}
	if !p.allowed {
		if robots := s.robotsFor(h, weburl.Origin(url), now); robots != nil {
			verdict, refused := robots.Refusal(url)
			p.allowed = !refused
			return verdict, refused
		}
	}
	return policy.Verdict{}, false
}

// robotsFor returns nil if the origin's robots.txt has to be read.
func (s *Schedule) robotsFor(h *host, origin string, now time.Time) *policy.Robots {
	robots := h.robots[origin]
	if robots == nil {
		if robots, _ = s.robots.Get(origin); robots == nil {
			return nil
		}
		h.obey(origin, robots)
	}
	if now.After(robots.Expires) {
		return nil
	}
	return robots
}

// A closure is a directory in which only seeds are requested.
type closure struct{ dir, cause string }

// CloseDir has the URLs under dir skipped with the given cause, seeds aside.
func (s *Schedule) CloseDir(dir, cause string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	host := store.HostOf(dir)
	s.closed[host] = append(s.closed[host], closure{dir, cause})
}
