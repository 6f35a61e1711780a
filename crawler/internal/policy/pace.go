package policy

import (
	"cmp"
	"errors"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/store"
)

// A run leaves a host's other URLs to the next run after so many failures with no
// answer between, or rather than wait so long.
const (
	maxHostFailures = 7
	maxPause        = 5 * time.Minute
)

// The reasons for a pause that no failure caused.
const (
	ReasonDelay      = "delay"
	ReasonCrawlDelay = "Crawl-delay"
)

// A Pace says when one host may next be asked.
type Pace struct {
	// The time between one request's end and the next one's start is the greater of these.
	Delay      time.Duration // the user's
	CrawlDelay time.Duration // the site's

	Resume time.Time // no request starts before
	Reason string    // for Resume

	failures int // in a row
	failedAt time.Time
	gaveUp   store.Outcome // if set, what the host's URLs get instead of a request
}

// Gap returns the pause between requests and its reason. With any, the host gets
// one request at a time.
func (p *Pace) Gap() (time.Duration, string) {
	if p.CrawlDelay > p.Delay {
		return p.CrawlDelay, ReasonCrawlDelay
	}
	return p.Delay, ReasonDelay
}

// Pause leaves the host alone for d at least.
func (p *Pace) Pause(now time.Time, d time.Duration, why string) {
	if until := now.Add(d); d > 0 && until.After(p.Resume) {
		p.Resume, p.Reason = until, why
	}
}

// Observe adjusts the pace to a request that has just ended.
func (p *Pace) Observe(now time.Time, a Attempt) {
	switch r := a.Response; {
	case r.Throttled:
		p.fail(now, a, store.Throttled)
	case r.Status != 0:
		p.failures = 0
	case a.Robots: // its retries hold up the host anyway
	case cannotConnect(r), a.Try == 1 && errors.Is(r.Err, fetch.ErrTimeout):
		p.fail(now, a, store.Skipped) // any other trouble may be that URL's alone
	}
	// After robots.txt, a Crawl-delay that is too long to wait for would keep every run from its first page.
	if gap, why := p.Gap(); !a.Robots || gap <= max(maxPause, p.Delay) {
		p.Pause(now, gap, why)
	}
}

func (p *Pace) fail(now time.Time, a Attempt, outcome store.Outcome) {
	if a.Started.After(p.failedAt) { // requests that were in flight together count once
		p.failures, p.failedAt = p.failures+1, now
	}
	r, cause := a.Response, Describe(a.Response)
	p.Pause(now, r.RetryAfter, cause)
	switch {
	case p.failures > maxHostFailures:
		p.gaveUp, p.Reason = outcome, cause
	case r.RetryAfter > 0:
	case r.Throttled:
		p.Pause(now, Backoff(p.failures+1), cause)
	default:
		p.Pause(now, Backoff(p.failures), cause)
	}
}

// HasGivenUp reports whether the host has failed too often in a row.
func (p *Pace) HasGivenUp() bool { return p.gaveUp != "" }

// Refusal returns the verdict on the host's URLs if they are left to a later run.
func (p *Pace) Refusal(now time.Time) (Verdict, bool) {
	var what string
	switch {
	case p.gaveUp == store.Skipped:
		what = "could not be reached several times in a row"
	case p.gaveUp == store.Throttled:
		what = "kept asking for a pause"
	case p.Resume.Sub(now) > max(maxPause, p.Delay):
		what = "asked for a pause of over five minutes"
	default:
		return Verdict{}, false
	}
	return Verdict{Outcome: cmp.Or(p.gaveUp, store.Throttled), Cause: reason.Host + what + " (" + p.Reason + ")"}, true
}
