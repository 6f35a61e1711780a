package durable_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/store"
)

func TestWorkersShareSlowJobsEvenly(t *testing.T) {
	for _, quickOnes := range []int{0, 3000} { // after which claims are large
		inMemory(t, func(t *testing.T, st durable.Store) {
			q, start := open(t, st), time.Now()
			add(t, q, append(numbered(-quickOnes, 0, ""), numbered(0, 120, "")...)...)
			var runs errgroup.Group
			var slowOnes [3]atomic.Int64
			for i := range slowOnes {
				runs.Go(func() error {
					time.Sleep(time.Duration(i) * 10 * time.Millisecond)
					return q.UntilEmpty().Each(t.Context(), func(ctx context.Context, tk *task) error {
						if tk.Value < 0 {
							return nil
						}
						slowOnes[i].Add(1)
						return sleep(ctx, time.Second)
					}, pipeline.Workers(4))
				})
			}
			time.Sleep(500 * time.Millisecond)
			assert.InDelta(t, 12, counts(t, q).Running, 3, "what is claimed and not running")
			require.NoError(t, runs.Wait())
			for i := range slowOnes {
				assert.InDelta(t, 40, slowOnes[i].Load(), 2)
			}
			assert.Less(t, time.Since(start), 11500*time.Millisecond)
		})
	}
}

func TestPerKeyHoldsOverWorkersAndIsUsedInFull(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st, durable.PerKey(2))
		add(t, q, slices.Concat(numbered(0, 20, "a"), numbered(0, 20, "b"), numbered(0, 20, ""))...)
		var mu sync.Mutex
		running, most := map[string]int{}, map[string]int{}
		count := func(key string, n int) {
			mu.Lock()
			defer mu.Unlock()
			running[key] += n
			most[key] = max(most[key], running[key])
		}
		var runs errgroup.Group
		start := time.Now()
		for range 3 {
			runs.Go(func() error {
				return q.UntilEmpty().Each(t.Context(), func(ctx context.Context, tk *task) error {
					count(tk.Key, 1)
					defer count(tk.Key, -1)
					return sleep(ctx, time.Second)
				}, pipeline.Workers(10))
			})
		}
		require.NoError(t, runs.Wait())
		assert.Equal(t, map[string]int{"a": 2, "b": 2, "": 20}, most)
		assert.Less(t, time.Since(start), 10500*time.Millisecond)
	})
}

func TestKeysTakeTurns(t *testing.T) {
	for _, keys := range []int{3, 50} {
		for _, pause := range []time.Duration{0, 15 * time.Millisecond, time.Second} {
			inMemory(t, func(t *testing.T, st durable.Store) {
				q := open(t, st)
				for key := range keys {
					add(t, q, numbered(0, 20, fmt.Sprint(key))...)
				}
				rounds := workOff(t, q, func(*task) { time.Sleep(pause) })
				require.Len(t, rounds, 20*keys)
				for i, round := range rounds {
					require.InDelta(t, i/keys, round, 1, "job %d with %d keys and a pause of %v", i, keys, pause)
				}
			})
		}
	}
}

func TestKeysKeepTheirTurnWhenClaimsGoBack(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st)
		for key := range 8 {
			add(t, q, numbered(0, 30, fmt.Sprint(key))...)
		}
		rounds := workOff(t, q, func(tk *task) {
			if tk.Key == "3" {
				time.Sleep(time.Second)
			}
		})
		for i, round := range rounds {
			require.InDelta(t, i/8, round, 1)
		}
	})
}

func TestEverGreaterKeysStarveNoOther(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q := open(t, st)
		add(t, q, slices.Concat(numbered(-2, 0, "a"), numbered(-4, -2, ""), numbered(0, 1, "b"))...)
		added := 0
		seen := workOff(t, q, func(*task) {
			time.Sleep(time.Second)
			for ; added < 100 && counts(t, q).Queued < 30; added++ {
				add(t, q, job{Value: 1, Key: fmt.Sprintf("c%03d", added)})
			}
		})
		assert.Subset(t, seen[:40], []int{-4, -3, -2, -1}, "within one lap of the 30 that are queued")
	})
}

func TestFullKeysDelayNoOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		const fullKeys = 40
		q := open(t, d.store, durable.PerKey(1))
		var jobs []job
		for key := range fullKeys {
			jobs = append(jobs, numbered(0, 50, fmt.Sprint("full", key))...)
		}
		add(t, q, slices.Concat(jobs, numbered(0, 20, "other"), numbered(0, 20, ""))...)
		var others sync.WaitGroup
		others.Add(40)
		cancel := background(t, func(ctx context.Context) error {
			return q.Stream().Each(ctx, func(ctx context.Context, tk *task) error {
				if tk.Key == "other" || tk.Key == "" {
					others.Done()
					return nil
				}
				assert.Zero(t, tk.Value)
				return sleep(ctx, time.Hour)
			}, pipeline.Workers(fullKeys+1))
		})
		others.Wait()
		require.ErrorIs(t, cancel(), context.Canceled)
	})
}

// deaf is a store whose notifications are all lost.
type deaf struct{ durable.Store }

func (d deaf) Queue(ctx context.Context, name string) (store.Queue, error) {
	q, err := d.Store.Queue(ctx, name)
	return deafQueue{q}, err
}

type deafQueue struct{ store.Queue }

func (deafQueue) Watch(func(int64)) func() { return func() {} }

func TestWithoutNotificationsOnlyTheJobsOfOthersWaitForAPoll(t *testing.T) {
	inMemory(t, func(t *testing.T, st durable.Store) {
		q, start := open(t, deaf{st}, durable.Backoff(time.Millisecond, time.Millisecond)), time.Now()
		add(t, q, job{})
		seen := workOff(t, q, func(tk *task) {
			switch {
			case tk.Attempt == 1:
				tk.Fail(errBoom)
			case tk.Value < 10:
				tk.Then(job{Value: tk.Value + 1, Key: []string{"", "key"}[tk.Value%2]})
			case tk.Value == 10:
				assert.Less(t, time.Since(start), 100*time.Millisecond)
				add(t, q, job{Value: 11, Key: "key"})
			}
		})
		assert.Len(t, seen, 2*12)
		assert.Less(t, time.Since(start), 1200*time.Millisecond)
	})
}
