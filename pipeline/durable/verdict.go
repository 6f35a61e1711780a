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
// neighbour's crash. Isolation waits for a second crash, because most crashes are
// nobody's fault and running jobs one by one is slow.

const maxCauseSize = 4 << 10

var (
	errNotCommitted = errors.New("the transaction of DoneTx did not commit")
	errWorkerDied   = errors.New("its process died or froze while it was the only job running")
)

// number is the Attempt of a job that has had these tries.
func (c config) number(t store.Tries) int { return min(1+t.Failures+t.Crashes, c.attempts) }

// mustRunAlone reports whether a job is suspected of causing crashes.
func (c config) mustRunAlone(t store.Tries) bool { return t.Crashes >= min(2, c.attempts) }

// unharmed returns a job at no cost.
func unharmed(job store.Running) store.Return { return store.Return{Ref: job.Ref, Tries: job.Tries} }

// failed charges a failure to a job that is being returned.
func (c config) failed(r store.Return, cause error) store.Return {
	if r.Failures++; r.Failures >= c.attempts {
		return buried(r, cause)
	}
	r.Delay = max(c.backoff(r.Failures), time.Microsecond) // without one it would keep its place in line
	return r
}

// crashed charges a crash to a job that is being returned.
func (c config) crashed(r store.Return, alone bool, cause error) store.Return {
	suspect := c.mustRunAlone(r.Tries)
	if r.Crashes++; alone && r.Failures+r.Crashes >= c.attempts {
		return buried(r, cause)
	}
	if alone && suspect {
		r.Delay = c.backoff(r.Failures + r.Crashes)
	}
	return r
}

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
