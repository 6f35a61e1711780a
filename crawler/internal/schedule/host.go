package schedule

import (
	"slices"
	"time"

	"github.com/braid/braid/crawler/internal/job"
	"github.com/braid/braid/crawler/internal/policy"
	"github.com/braid/braid/crawler/internal/trap"
)

// A pending is a job, and how far the schedule has got with it.
type pending struct {
	job     job.Job
	budget  trap.Budget // what its first request is charged to
	paid    bool        // it has been charged to the limits
	allowed bool        // by robots.txt
	tries   int         // requests started
	due     time.Time   // of the next try
}

// A host is the state of one leased host. Its schedule's lock guards all but name.
type host struct {
	name string

	ready   []pending // shallowest first
	retries []pending // soonest first
	more    bool      // the store may have further jobs, even without another commit
	idle    bool      // it had no work, and the last claim brought none
	lost    bool      // it is to be given back, and start nothing more

	requests []time.Time // when those in flight began, oldest first
	turns    int         // handed out and not yet retired
	charged  int         // jobs that count against the limit on pages, and have no result in the store yet
	seeds    int         // that have been requested, and have no result in the store yet
	spent    trap.Spent

	robots      map[string]*policy.Robots // by origin
	needsRobots bool                      // a job for robots.txt is in flight or among retries
	pace        policy.Pace
}

func (h *host) jobs() int { return len(h.ready) + len(h.retries) }

func (h *host) isPaused(now time.Time) bool { return h.pace.Resume.After(now) }

// onlyRetries reports whether the host has nothing to do until a retry is due.
func (h *host) onlyRetries() bool {
	return len(h.requests) == 0 && len(h.retries) > 0 && (len(h.ready) == 0 || h.needsRobots)
}

// awaitsSeeds reports whether p must wait for the answers to the host's seeds. A
// seed's redirect may put most of a sitemap out of scope, and its refusal may show
// that the records of earlier runs would be replaced by refusals too.
func (h *host) awaitsSeeds(p *pending) bool {
	return h.seeds > 0 && p.tries == 0 && !p.job.IsSeed() && (p.job.Task.Sitemap || !p.job.IsNew())
}

func (h *host) obey(origin string, robots *policy.Robots) {
	h.robots[origin], h.pace.CrawlDelay = robots, max(h.pace.CrawlDelay, robots.Rules.Delay)
}

// retry queues p again, after the backoff that its tries have earned.
func (h *host) retry(now time.Time, p pending) {
	p.due = now.Add(policy.Backoff(p.tries))
	i, _ := slices.BinarySearchFunc(h.retries, p.due, func(other pending, due time.Time) int { return other.due.Compare(due) })
	h.retries = slices.Insert(h.retries, i, p)
}
