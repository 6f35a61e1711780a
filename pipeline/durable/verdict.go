package durable

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/braid/braid/pipeline/durable/store"
)

// This file decides what becomes of a job that is not done.
//
// Failures and crashes are counted apart, so that a job loses no retry to its
// neighbour's crash. A job runs alone only after its second crash, because most crashes are
// nobody's fault and running jobs one by one is slow.

const maxCauseSize = 4 << 10

var (
	errNotCommitted = errors.New("the transaction of DoneTx did not commit")
	errWorkerDied   = errors.New("its process died or froze while it was the only job running")
)

// attemptNumber is the Attempt of a job that has had these tries.
func (c config) attemptNumber(t store.Tries) int { return min(1+t.Failures+t.Crashes, c.attempts) }

// mustRunAlone reports whether a job is suspected of causing crashes.
func (c config) mustRunAlone(t store.Tries) bool {
	return t.Crashes >= 2 || t.Crashes == 1 && t.Failures+t.Crashes >= c.attempts
}

// isLastAttempt reports whether a job has no attempt left after one more crash.
func (c config) isLastAttempt(t store.Tries) bool { return t.Failures+t.Crashes+1 >= c.attempts }

// pauseLimit is how long a job on its last attempt may pause the other workers of
// its process, first to let their jobs finish and then again to run. It is zero
// until the job has outlived its attempts by crashing in company.
func (c config) pauseLimit(t store.Tries) time.Duration {
	extraCrashes := t.Crashes - max(c.attempts-1-t.Failures, 2)
	if extraCrashes <= 0 {
		return 0
	}
	return min(max(c.ttl, pollInterval), time.Hour) << min(extraCrashes-1, 20)
}

// uncharged returns a job to the queue with no failure or crash counted against it.
func uncharged(job store.Running) store.Return { return store.Return{Ref: job.Ref, Tries: job.Tries} }

// failed charges a failure to a job that is being returned.
func (c config) failed(r store.Return, cause error) store.Return {
	if r.Failures++; r.Failures >= c.attempts {
		return buried(r, cause)
	}
	r.Delay = max(c.backoff(r.Failures), time.Microsecond) // without one it would keep its place in line
	return r
}

// A crash is the death of a worker or the failure of a run, as one job met it.
type crash struct {
	cause         error
	aloneInWorker bool // the worker had no other job
	aloneInCrash  bool // nor had any other worker that could have caused it
}

// crashed charges a crash to a job that is being returned.
func (c config) crashed(r store.Return, met crash) store.Return {
	suspect, last := c.mustRunAlone(r.Tries), c.isLastAttempt(r.Tries)
	if r.Crashes++; met.aloneInCrash && last {
		return buried(r, met.cause)
	}
	if met.aloneInWorker && suspect {
		r.Delay = c.backoff(r.Failures + r.Crashes)
	}
	return r
}

// buried makes a job that is being returned dead, with a cause that any database can store.
func buried(r store.Return, cause error) store.Return {
	text := cause.Error()
	text = strings.ToValidUTF8(text[:min(len(text), maxCauseSize)], "?")
	r.Cause = cmp.Or(strings.ReplaceAll(text, "\x00", "?"), "an error without a text")
	return r
}

// backoff is the delay after the nth failure.
func (c config) backoff(n int) time.Duration {
	if c.firstDelay > c.maxDelay>>(n-1) {
		return c.maxDelay
	}
	delay := c.firstDelay << (n - 1)
	return delay + rand.N(min(delay/4, c.maxDelay-delay)+1)
}
