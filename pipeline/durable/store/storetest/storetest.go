// Package storetest checks that a store keeps the contract of package store.
package storetest

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/pipeline/durable/store"
)

var histories = flag.Uint64("histories", 2, "seeded histories on which to compare a store with the model")

// Run tests a store. Each call of open returns another store on one and the same
// database, as another process would have.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for name, test := range map[string]func(*testing.T, func() client){
		"QueuesAreSeparate":                queuesAreSeparate,
		"LargestJobsComeBackWhole":         largestJobsComeBackWhole,
		"DelayedJobsJoinTheLineWhenDue":    delayedJobsJoinTheLineWhenDue,
		"StaleClaimHitsNoOtherJob":         staleClaimHitsNoOtherJob,
		"WorkerExpiresAfterItsTTL":         workerExpiresAfterItsTTL,
		"DeadJobsComeInPages":              deadJobsComeInPages,
		"WatchHearsOfOtherProcesses":       watchHearsOfOtherProcesses,
		"RivalsGetEachJobOnceWithinPerKey": rivalsGetEachJobOnceWithinPerKey,
		"RivalsAddEachIDOnceInAnyOrder":    rivalsAddEachIDOnceInAnyOrder,
	} {
		t.Run(name, func(t *testing.T) { test(t, func() client { return newClient(t, open(t), t.Name()) }) })
	}
	for seed := range *histories {
		t.Run(fmt.Sprint("AgreesWithTheModel/seed", seed), func(t *testing.T) {
			compareWithModel(t, newClient(t, open(t), t.Name()).Queue, seed, 200)
		})
	}
}

// A client is a queue whose errors fail the test.
type client struct {
	store.Queue
	t      *testing.T
	store  store.Store
	worker int64
}

func newClient(t *testing.T, st store.Store, name string) client {
	q, err := st.Queue(t.Context(), name)
	require.NoError(t, err)
	return client{q, t, st, rand.Int64()}
}

func (c client) add(jobs ...store.Job) { require.NoError(c.t, c.Add(c.t.Context(), jobs)) }

func (c client) newClaim(limit int, keys ...string) store.Claim {
	return store.Claim{Token: rand.Int64(), Worker: c.worker, Limit: limit, Bytes: math.MaxInt32, Keys: keys, Each: limit, PerKey: math.MaxInt32}
}

func (c client) claim(limit int, keys ...string) []store.Running {
	jobs, err := c.Claim(c.t.Context(), c.newClaim(limit, keys...))
	require.NoError(c.t, err)
	return jobs
}

func (c client) giveBack(returned ...store.Return) {
	require.NoError(c.t, c.Settle(c.t.Context(), nil, returned))
}

func (c client) finish(job store.Running, then ...store.Job) {
	require.NoError(c.t, c.Settle(c.t.Context(), []store.Done{{Ref: job.Ref, Then: then}}, nil))
}

func (c client) counts() store.Counts {
	n, err := c.Counts(c.t.Context())
	require.NoError(c.t, err)
	return n
}

func job(value string) store.Job { return store.Job{Value: []byte(value)} }

func values(jobs []store.Running) (all []string) {
	for _, job := range jobs {
		all = append(all, string(job.Value))
	}
	return all
}

func queuesAreSeparate(t *testing.T, connect func() client) {
	a := connect()
	b := newClient(t, a.store, t.Name()+"\x00'\xff")
	same := store.Job{Value: []byte("1"), ID: "id", Key: "key"}
	a.add(same)
	b.add(same)
	require.Len(t, a.claim(5, "key"), 1)

	claim := b.newClaim(5, "key")
	claim.PerKey = 1
	jobs, err := b.Claim(t.Context(), claim)
	require.NoError(t, err)
	require.Len(t, jobs, 1)
	b.giveBack(store.Return{Ref: jobs[0].Ref, Cause: "no"})
	dead, _, err := b.Dead(t.Context(), 0, 1)
	require.NoError(t, err)
	require.NoError(t, a.RemoveDead(t.Context(), []int64{dead[0].Seq}, true))
	assert.Equal(t, store.Counts{Running: 1}, a.counts())
	assert.Equal(t, store.Counts{Dead: 1}, b.counts())
}

func largestJobsComeBackWhole(t *testing.T, connect func() client) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	big := store.Job{Value: noise, ID: string(noise[:1<<10]), Key: string(noise[1<<10:][:1<<10])}
	c := connect()
	c.add(big)
	jobs := c.claim(1, big.Key)
	require.Len(t, jobs, 1)
	assert.True(t, bytes.Equal(big.Value, jobs[0].Value) && big.ID == jobs[0].ID && big.Key == jobs[0].Key)
}

func delayedJobsJoinTheLineWhenDue(t *testing.T, connect func() client) {
	c := connect()
	c.add(job("first"), job("second"), job("third"), store.Job{Value: []byte("never"), At: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)})
	jobs := c.claim(5)
	start := time.Now()
	c.giveBack(store.Return{Ref: jobs[0].Ref, Delay: 60 * time.Millisecond}, store.Return{Ref: jobs[1].Ref, Delay: 30 * time.Millisecond})
	c.giveBack(store.Return{Ref: jobs[2].Ref})
	for _, delay := range []time.Duration{30 * time.Millisecond, 60 * time.Millisecond} {
		for moved, next, err := 0, time.Duration(0), error(nil); moved == 0; {
			require.LessOrEqual(t, next, delay)
			time.Sleep(next)
			moved, next, err = c.Promote(t.Context(), 1)
			require.NoError(t, err)
		}
		assert.GreaterOrEqual(t, time.Since(start), delay)
	}
	assert.Equal(t, []string{"third", "second", "first"}, values(c.claim(5)))
	_, next, err := c.Promote(t.Context(), 1)
	require.NoError(t, err)
	assert.Greater(t, next, 100*365*24*time.Hour)
}

func staleClaimHitsNoOtherJob(t *testing.T, connect func() client) {
	c := connect()
	c.add(job("old"))
	stale := c.claim(1)[0]
	c.finish(stale)
	c.add(job("new")) // may have the same Seq
	c.claim(1)
	c.finish(stale, job("follow-up"))
	c.finish(stale)
	c.giveBack(store.Return{Ref: stale.Ref})
	c.giveBack(store.Return{Ref: stale.Ref, Cause: "no"})
	assert.Equal(t, store.Counts{Running: 1}, c.counts())
}

func workerExpiresAfterItsTTL(t *testing.T, connect func() client) {
	const ttl = 100 * time.Millisecond
	c, other := connect(), connect()
	c.add(job("1"))
	want := c.claim(1)[0]
	start := time.Now()
	require.NoError(t, c.Renew(t.Context(), c.worker, ttl))
	require.EventuallyWithT(t, func(check *assert.CollectT) {
		orphans, err := other.Orphans(t.Context())
		require.NoError(check, err)
		require.Equal(check, []store.Running{{Ref: want.Ref, Worker: c.worker}}, orphans)
	}, time.Minute, 5*time.Millisecond)
	assert.GreaterOrEqual(t, time.Since(start), ttl)
}

func deadJobsComeInPages(t *testing.T, connect func() client) {
	c := connect()
	c.add(job("1"), job("2"), job("3"))
	for _, job := range slices.Backward(c.claim(3)) {
		c.giveBack(store.Return{Ref: job.Ref, Cause: "no"})
	}
	page, last, err := c.Dead(t.Context(), 0, 2)
	require.NoError(t, err)
	require.Len(t, page, 2)
	page, _, err = c.Dead(t.Context(), page[1].Seq, 2)
	require.NoError(t, err)
	require.Len(t, page, 1)
	assert.Equal(t, "1", string(page[0].Value))
	assert.Equal(t, last, page[0].Seq)

	require.NoError(t, c.RemoveDead(t.Context(), []int64{last}, true))
	c.giveBack(store.Return{Ref: c.claim(1)[0].Ref, Cause: "again"})
	require.NoError(t, c.RemoveDead(t.Context(), []int64{last}, false))
	assert.Equal(t, store.Counts{Dead: 3}, c.counts(), "the Seq of a dead job is not used again")
}

func watchHearsOfOtherProcesses(t *testing.T, connect func() client) {
	c, other := connect(), connect()
	var mu sync.Mutex
	heard, lowest := false, int64(math.MaxInt64)
	defer other.Watch(func(from int64) {
		mu.Lock()
		defer mu.Unlock()
		heard, lowest = true, min(lowest, from)
	})()
	// hear makes a change, and returns the lowest from that it led to.
	hear := func(what string, change func()) int64 {
		time.Sleep(50 * time.Millisecond) // a late call for an earlier change could only hide a fault
		mu.Lock()
		heard, lowest = false, math.MaxInt64
		mu.Unlock()
		change()
		require.Eventually(t, func() bool { mu.Lock(); defer mu.Unlock(); return heard }, time.Minute, time.Millisecond, what)
		mu.Lock()
		defer mu.Unlock()
		return lowest
	}
	var held store.Running
	expectReady := func(what string, change func()) {
		from := hear(what, change)
		held = c.claim(1)[0]
		assert.LessOrEqual(t, from, held.Seq, what)
	}
	expectReady("add", func() { c.add(job("1")) })
	expectReady("give back", func() { c.giveBack(store.Return{Ref: held.Ref}) })
	expectReady("follow-up", func() { c.finish(held, job("2")) })
	hear("delay", func() { c.giveBack(store.Return{Ref: held.Ref, Delay: time.Millisecond}) })
	expectReady("promote", func() {
		for moved, err := 0, error(nil); moved == 0; require.NoError(t, err) {
			moved, _, err = c.Promote(t.Context(), 1)
		}
	})
	c.add(store.Job{Value: []byte("3"), Key: "key"})
	hear("end of a job with a key", func() { c.finish(c.claim(1, "key")[0]) })
}

func rivalsGetEachJobOnceWithinPerKey(t *testing.T, connect func() client) {
	const total, perKey = 240, 2
	keys := []string{"", "a", "b"}
	jobs := make([]store.Job, total)
	for i := range jobs {
		jobs[i] = store.Job{Value: fmt.Append(nil, i), Key: keys[i%len(keys)]}
	}
	connect().add(jobs...)

	var seen sync.Map
	var finished atomic.Int64
	running := map[string]*atomic.Int64{"": {}, "a": {}, "b": {}}
	rivals, ctx := errgroup.WithContext(t.Context())
	for range 4 {
		c := connect()
		rivals.Go(func() error {
			for turn := 0; finished.Load() < total; turn++ {
				claim := c.newClaim(3, keys[1:1+turn%2*2]...)
				claim.PerKey = perKey
				got, err := c.Claim(ctx, claim)
				if err != nil {
					return err
				}
				var done []store.Done
				for _, job := range got {
					_, again := seen.LoadOrStore(string(job.Value), true)
					assert.False(t, again)
					assert.True(t, running[job.Key].Add(1) <= perKey || job.Key == "")
					done = append(done, store.Done{Ref: job.Ref})
				}
				time.Sleep(time.Millisecond)
				for _, job := range got {
					running[job.Key].Add(-1)
				}
				if err := c.Settle(ctx, done, nil); err != nil {
					return err
				}
				finished.Add(int64(len(done)))
			}
			return nil
		})
	}
	require.NoError(t, rivals.Wait())
	assert.Zero(t, connect().counts())
}

func rivalsAddEachIDOnceInAnyOrder(t *testing.T, connect func() client) {
	const total = 2000
	var rivals errgroup.Group
	for _, c := range []client{connect(), connect(), connect()} {
		jobs := make([]store.Job, total)
		for i, id := range rand.Perm(total) {
			jobs[i] = store.Job{Value: []byte("1"), ID: fmt.Sprint(id)}
		}
		rivals.Go(func() error { return c.Add(t.Context(), jobs) })
	}
	require.NoError(t, rivals.Wait())
	assert.Equal(t, store.Counts{Queued: total}, connect().counts())
}
