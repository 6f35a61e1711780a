package durable

import (
	"math"
	"time"
)

// An Option configures a [Queue]. Options govern the runs of that Queue value,
// and are not stored, so give all the workers of a queue the same. An option
// panics if its argument makes no sense.
type Option func(*config)

type config struct {
	attempts   int
	firstDelay time.Duration
	maxDelay   time.Duration
	perKey     int
	ttl        time.Duration
}

var defaults = config{attempts: 10, firstDelay: time.Second, maxDelay: 10 * time.Minute, perKey: math.MaxInt32, ttl: 15 * time.Second}

// Attempts is how often a job may fail before it is dead. The default is 10.
func Attempts(n int) Option {
	mustHold(n >= 1, "Attempts: n must be at least 1")
	return func(c *config) { c.attempts = n }
}

// Backoff sets the delay before a failed job is tried again. It starts at first
// and doubles with each failure. Up to a quarter is added at random, but no delay
// is longer than max. The defaults are a second and ten minutes.
func Backoff(first, max time.Duration) Option {
	mustHold(0 <= first && first <= max, "Backoff: first must be between zero and max")
	return func(c *config) { c.firstDelay, c.maxDelay = first, max }
}

// PerKey limits the running jobs of each key, over all processes. Jobs without
// a key are not limited, and by default none are.
func PerKey(n int) Option {
	mustHold(n >= 1, "PerKey: n must be at least 1")
	return func(c *config) { c.perKey = min(n, math.MaxInt32) }
}

// TTL is how long the jobs of a worker that has died or frozen stay with it. It
// does not limit how long a job may take. The default is 15 seconds.
func TTL(d time.Duration) Option {
	mustHold(d >= time.Millisecond, "TTL: d must be at least a millisecond")
	return func(c *config) { c.ttl = d }
}

func mustHold(ok bool, problem string) {
	if !ok {
		panic("durable: " + problem)
	}
}
