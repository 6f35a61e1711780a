package policy

import (
	"errors"
	"net/http"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
	"github.com/braid/braid/crawler/internal/reason"
	"github.com/braid/braid/crawler/internal/robots"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/store"
)

const (
	robotsLife       = 24 * time.Hour // RFC 9309, section 2.4
	failedRobotsLife = time.Minute

	// MaxRobotsRedirects is the least that RFC 9309 asks a crawler to follow.
	MaxRobotsRedirects = 5
)

// Robots is what came of asking an origin for its robots.txt.
type Robots struct {
	Rules   robots.Rules
	Size    int // of the file
	Expires time.Time

	failure Verdict // if any, every URL gets it
}

// ReadRobots follows RFC 9309, section 2.3.1: a file that is not there allows
// everything, and one that cannot be reached allows nothing.
func ReadRobots(now time.Time, r *fetch.Response, userAgent string) *Robots {
	failed := func(outcome store.Outcome, cause string) *Robots {
		return &Robots{failure: Verdict{Outcome: outcome, Cause: cause}, Expires: now.Add(failedRobotsLife)}
	}
	read := &Robots{Expires: now.Add(robotsLife)}
	switch {
	case r.Status/100 == 2 && (r.Err == nil || errors.Is(r.Err, fetch.ErrTooLarge)):
		read.Rules, read.Size = *robots.Parse(r.Body, robots.Token(userAgent)), len(r.Body)
	case r.IsOwnFault():
		return failed(store.Skipped, Describe(r))
	case r.Throttled:
		return failed(store.Throttled, Describe(r)+" for robots.txt")
	case r.Status == 0 && (!r.Passing || cannotConnect(r)):
		// There is no such server, so a link to it is broken whatever it would allow.
		return failed(store.Broken, Describe(r))
	case r.Status < http.StatusMultipleChoices || r.Status >= http.StatusInternalServerError || r.Passing:
		return failed(store.Blocked, "robots.txt could not be read: "+Describe(r))
	}
	return read
}

// Refusal returns the verdict on url if it may not be requested.
func (r *Robots) Refusal(url string) (Verdict, bool) {
	switch {
	case r.failure.Outcome != "":
		return r.failure, true
	case !r.Rules.Allows(weburl.Target(url)):
		return Verdict{Outcome: store.Blocked, Cause: reason.Disallowed, Final: true}, true
	}
	return Verdict{}, false
}

// BlameHost has the URLs count as broken, and not as blocked, if robots.txt could
// not be read. A host that is down fails in just that way, and a link check must
// not let it pass.
func (r *Robots) BlameHost() {
	if r.failure.Outcome == store.Blocked {
		r.failure.Outcome = store.Broken
	}
}
