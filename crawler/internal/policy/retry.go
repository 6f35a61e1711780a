package policy

import (
	"errors"
	"time"

	"github.com/braid/braid/crawler/internal/fetch"
)

const (
	firstBackoff = 250 * time.Millisecond // and twice as long each time

	maxTries         = 4
	maxPatientTries  = 5 // when told to come back later, or for robots.txt
	maxTimedOutTries = 2 // each costs a whole timeout
)

// An Attempt is one request that has ended.
type Attempt struct {
	Response *fetch.Response
	Started  time.Time
	Try      int  // of its URL in this run, from 1
	Robots   bool // it was for robots.txt
}

// DeservesRetry reports whether the URL should be tried again in this run.
func (a Attempt) DeservesRetry() bool {
	switch r := a.Response; {
	case !r.Passing || r.RetryAfter > maxPause:
		return false
	case errors.Is(r.Err, fetch.ErrTimeout):
		return a.Try < maxTimedOutTries
	case cannotConnect(r) && !a.Robots:
		return true // the fault is the host's, and its Pace puts an end to it
	case r.Throttled || a.Robots && !cannotConnect(r):
		return a.Try < maxPatientTries
	}
	return a.Try < maxTries
}

// Backoff returns how long to wait after so many failures in a row.
func Backoff(failures int) time.Duration {
	return firstBackoff << min(max(failures-1, 0), maxHostFailures-1)
}
