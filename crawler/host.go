package crawler

import (
	"errors"
	"slices"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/store"
)

const (
	firstBackoff = 250 * time.Millisecond // and twice as long each time

	maxTries         = 4
	maxPatientTries  = 5 // when told to come back later, or for robots.txt
	maxTimedOutTries = 2 // each costs a whole timeout

	// A run leaves a host's other URLs to the next run after so many pauses with
	// no answer between, or rather than wait so long.
	maxStrikes = 7
	maxPause   = 5 * time.Minute
)

// A host is the state of one leased host. Its schedule's lock guards all but name.
type host struct {
	name string

	ready   []job // shallowest first
	retries []job // soonest first
	more    bool  // the store may have further jobs, even without another commit
	idle    bool  // it had no work, and the last claim brought none
	lost    bool  // it is to be given back, and start nothing more

	requests int // in flight
	visits   int // taken and not yet committed
	charged  int // jobs that count against the limit on pages, and have no result in the store yet
	seeds    int // that have been requested, and have no result in the store yet
	spent    map[string]int

	policies    map[string]*policy // by origin
	needsRobots bool               // a job for robots.txt is in flight or among retries
	delay       time.Duration      // between one request's end and the next one's start

	resume   time.Time // no request starts before
	reason   string
	struckAt time.Time
	strikes  int
	giveUp   store.Outcome // if set, what its jobs get instead of a request
}

func (h *host) jobs() int { return len(h.ready) + len(h.retries) }

// onlyRetries reports whether the host has nothing to do until a retry is due.
func (h *host) onlyRetries() bool {
	return h.requests == 0 && len(h.retries) > 0 && (len(h.ready) == 0 || h.needsRobots)
}

func (h *host) adopt(origin string, p *policy) {
	h.policies[origin], h.delay = p, max(h.delay, p.rules.Delay)
}

// pause leaves the host alone for d at least.
func (h *host) pause(now time.Time, d time.Duration, reason string) {
	if until := now.Add(d); d > 0 && until.After(h.resume) {
		h.resume, h.reason = until, reason
	}
}

// learn adjusts the host's pace to the response that v got.
func (h *host) learn(now time.Time, v *visit) {
	r := &v.response
	outcome, first := store.Skipped, 0
	switch {
	case r.Throttled:
		outcome, first = store.Throttled, 1
	case r.Status != 0:
		h.strikes = 0
		return
	case v.kind == robotsKind:
		return // its retries hold up the host anyway
	case !cannotConnect(r) && (v.tries > 1 || !errors.Is(r.Err, fetch.ErrTimeout)):
		return // the trouble may be this URL's alone
	}
	if v.started.After(h.struckAt) { // requests that were in flight together earn one strike
		h.strikes, h.struckAt = h.strikes+1, now
	}
	h.pause(now, r.RetryAfter, describe(r))
	if h.strikes > maxStrikes {
		h.giveUp, h.reason = outcome, describe(r)
	} else if r.RetryAfter == 0 {
		h.pause(now, backoff(first+h.strikes), describe(r))
	}
}

// retry queues j again, after the backoff that its tries have earned.
func (h *host) retry(now time.Time, j job) {
	j.due = now.Add(backoff(j.tries))
	i, _ := slices.BinarySearchFunc(h.retries, j.due, func(other job, due time.Time) int { return other.due.Compare(due) })
	h.retries = slices.Insert(h.retries, i, j)
}

func backoff(failures int) time.Duration {
	return firstBackoff << min(max(failures-1, 0), maxStrikes-1)
}

// deservesRetry reports whether v's job should be tried again in this run.
func (v *visit) deservesRetry() bool {
	switch r := &v.response; {
	case !r.Passing || r.RetryAfter > maxPause:
		return false
	case errors.Is(r.Err, fetch.ErrTimeout):
		return v.tries < maxTimedOutTries
	case cannotConnect(r) && v.kind != robotsKind:
		return true // the fault is the host's, and its strikes put an end to it
	case r.Throttled || v.kind == robotsKind && !cannotConnect(r):
		return v.tries < maxPatientTries
	}
	return v.tries < maxTries
}
