package durable

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/braid/braid/pipeline/durable/store"
)

const (
	// A claim is for as many jobs as the pipeline takes in claimHorizon, within limits.
	claimHorizon  = 20 * time.Millisecond
	maxClaim      = 4096
	maxClaimBytes = 8 << 20

	// Jobs that have been in a crash are claimed a few at a time, since all that
	// are caught in the next will have to run alone.
	maxClaimAfterCrash = 64

	minKeyPage = 16 // keys read at once, however small the claim

	pollInterval    = time.Second           // covers for notifications that are lost
	promoteInterval = 50 * time.Millisecond // while there are ready jobs
)

// A claimer decides which jobs a worker claims next, and how many. Claims
// alternate between the jobs without a key and those with one. The keys are served
// in laps, in byte order.
//
// Only noteNewJobs may be called concurrently with the other methods.
type claimer struct {
	queue  store.Queue
	worker int64
	perKey int

	size       int       // of the next claim
	keyedTurn  bool      // the next claim is for jobs with keys
	keyedLast  bool      // the last claim that got any was
	empty      bool      // the last call of claim got nothing
	from       int64     // no job without a key and with a lower Seq is known to be ready
	keyedFrom  int64     // nor any with a key
	after      string    // the last key that has had its turn in this lap
	lastKey    string    // where this lap ends, or a stream of ever greater keys would keep it from ending
	nextDue    time.Time // of a delayed job
	nextPoll   time.Time
	promotedAt time.Time

	mu       sync.Mutex
	news     bool
	newsFrom int64
}

// noteNewJobs records that there may be new jobs, as [store.Queue.Watch] describes.
func (c *claimer) noteNewJobs(from int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.news, c.newsFrom = true, min(c.newsFrom, from)
}

// takeNews reports whether noteNewJobs has been called since the last time, and moves
// the starts of the searches back to where those jobs may be.
func (c *claimer) takeNews() (news bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	news, c.from, c.keyedFrom = c.news, min(c.from, c.newsFrom), min(c.keyedFrom, c.newsFrom)
	c.news, c.newsFrom = false, math.MaxInt64
	return news
}

// untilNextLook is how long it is until the next poll or delayed job is due. Before
// then, an empty queue stays so unless noteNewJobs is called.
func (c *claimer) untilNextLook() time.Duration {
	return min(time.Until(c.nextPoll), time.Until(c.nextDue))
}

// claim returns jobs in the order in which to run them, or none if there is none
// to be had now.
func (c *claimer) claim(ctx context.Context) ([]store.Running, error) {
	now := time.Now()
	if !now.Before(c.nextPoll) {
		c.noteNewJobs(0)
		defer func() { c.nextPoll = time.Now().Add(pauseAfter(pollInterval, time.Since(now))) }()
	}
	news, due := c.takeNews(), !now.Before(c.nextDue)
	if c.empty && !news && !due {
		return nil, nil
	}
	if due || !c.empty && now.Sub(c.promotedAt) > promoteInterval {
		if _, err := c.promote(ctx); err != nil {
			return nil, err
		}
	}
	for {
		for range 2 {
			claimKind, keyed := c.claimUnkeyed, c.keyedTurn
			c.keyedTurn = !keyed
			if keyed {
				claimKind = c.claimKeyed
			}
			if jobs, err := claimKind(ctx); err != nil || len(jobs) > 0 {
				c.empty, c.keyedLast = false, keyed
				return jobs, err
			}
		}
		if moved, err := c.promote(ctx); err != nil || moved == 0 {
			// The job that ends the wait is likely of the same kind as the last.
			c.empty, c.keyedTurn, c.size = true, c.keyedLast, max(1, c.size/2)
			return nil, err
		}
	}
}

// pauseAfter lengthens the pause after a slow search, so that searches take only a
// small share of the time. In PostgreSQL they read every row that is not yet vacuumed.
func pauseAfter(pause, took time.Duration) time.Duration { return pause + min(10*took, 10*pause) }

// promote makes the delayed jobs that are due ready, and notes when the next will be.
func (c *claimer) promote(ctx context.Context) (moved int, err error) {
	moved, next, err := c.queue.Promote(ctx, maxClaim)
	if moved == 0 { // a job that is due is being promoted elsewhere
		next = max(next, time.Millisecond)
	} else {
		c.keyedFrom = 0
	}
	c.promotedAt = time.Now()
	c.nextDue = c.promotedAt.Add(min(next, time.Hour))
	return moved, err
}

// newID returns a positive number that no other worker or claim has.
func newID() int64 { return 1 + rand.Int64N(math.MaxInt64) }

func (c *claimer) newClaim() store.Claim {
	return store.Claim{Token: newID(), Worker: c.worker, Limit: c.size, Bytes: maxClaimBytes, From: c.from, PerKey: c.perKey}
}

func (c *claimer) claimUnkeyed(ctx context.Context) ([]store.Running, error) {
	jobs, err := c.queue.Claim(ctx, c.newClaim())
	if len(jobs) > 0 {
		c.from = jobs[len(jobs)-1].Seq + 1
	}
	return jobs, err
}

// claimKeyed goes on with the lap until some keys give jobs, or a whole lap has
// given none.
func (c *claimer) claimKeyed(ctx context.Context) ([]store.Running, error) {
	wholeLap := false
	for page := max(c.size, minKeyPage); ; page = min(2*page, maxClaim) {
		starts := c.after == ""
		wholeLap = wholeLap || starts
		keys, ends, err := c.nextKeys(ctx, page)
		if err != nil {
			return nil, err
		}
		var jobs []store.Running
		if len(keys) > 0 {
			claim := c.newClaim()
			claim.From, claim.Keys, claim.Each = c.keyedFrom, keys, 1
			if starts && ends { // these are all the keys, so one claim can do several laps
				claim.Each = max(1, c.size/len(keys))
			}
			if jobs, err = c.queue.Claim(ctx, claim); err != nil {
				return nil, err
			}
			if c.after = keys[len(keys)-1]; len(jobs) > 0 {
				c.after = slices.MaxFunc(jobs, byKey).Key
				ends = ends && c.after == keys[len(keys)-1]
			}
		}
		if ends {
			c.after = ""
		}
		if len(jobs) > 0 || ends && wholeLap {
			return interleaveKeys(jobs), nil
		}
	}
}

// nextKeys returns the next keys of the lap, and whether they are its last.
func (c *claimer) nextKeys(ctx context.Context, limit int) (keys []string, ends bool, err error) {
	if c.keyedFrom == math.MaxInt64 {
		return nil, true, nil
	}
	if keys, err = c.queue.Keys(ctx, c.after, limit, c.keyedFrom); err != nil || len(keys) == 0 {
		if c.after == "" {
			c.keyedFrom = math.MaxInt64
		}
		return nil, true, err
	}
	if c.after == "" {
		if c.lastKey = keys[len(keys)-1]; len(keys) == limit {
			c.lastKey, err = c.queue.LastKey(ctx)
		}
	}
	n, found := slices.BinarySearch(keys, c.lastKey)
	if found {
		return keys[:n+1], true, err
	}
	return keys[:n], n < limit, err
}

func byKey(a, b store.Running) int { return cmp.Compare(a.Key, b.Key) }

// interleaveKeys reorders jobs so that the first of each key comes before any second.
// It sorts their indexes, since a job is large to move.
func interleaveKeys(jobs []store.Running) []store.Running {
	type place struct{ index, turn int }
	places := make([]place, len(jobs))
	for i := range places {
		places[i].index = i
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(strings.Compare(jobs[a.index].Key, jobs[b.index].Key), a.index-b.index)
	})
	for i := 1; i < len(places); i++ {
		if jobs[places[i].index].Key == jobs[places[i-1].index].Key {
			places[i].turn = places[i-1].turn + 1
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return a.turn - b.turn })
	ordered := make([]store.Running, len(jobs))
	for i, p := range places {
		ordered[i] = jobs[p.index]
	}
	return ordered
}

// resize sets the size of the next claim from the last, of whose jobs the pipeline
// took the first few in the elapsed time. The keys of the rest keep their turn.
func (c *claimer) resize(jobs []store.Running, taken int, elapsed time.Duration) {
	if 0 < taken && taken < len(jobs) && jobs[0].Key != "" {
		c.after = jobs[taken-1].Key
	}
	switch {
	case elapsed > claimHorizon:
		c.size = int(time.Duration(taken) * claimHorizon / elapsed)
	case taken < len(jobs):
		c.size = taken
	default:
		c.size = max(c.size, 2*taken)
	}
	limit := maxClaim
	if slices.ContainsFunc(jobs, func(job store.Running) bool { return job.Crashes > 0 }) {
		limit = maxClaimAfterCrash
	}
	c.size = min(max(c.size, 1), limit)
}
