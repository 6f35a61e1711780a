package durable_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
)

var seeds = flag.Uint64("seeds", 40, "seeded workloads to run on the model store; a twentieth run on each database")

// A workload is a forest of jobs, each of which fails so many times and then names
// its children. However its runs are interrupted, the outcome follows from that.
type workload struct {
	roots    []job
	children map[int][]job
	failures map[int]int
}

const (
	modelAttempts = 3
	modelPerKey   = 2
)

func newWorkload(random *rand.Rand) workload {
	w := workload{children: map[int][]job{}, failures: map[int]int{}}
	for n := range 120 {
		j := job{Value: n, Key: []string{"", "", "a", "b", fmt.Sprint(n)}[random.IntN(5)], ID: []string{"", fmt.Sprint(n)}[random.IntN(2)]}
		if random.IntN(10) == 0 {
			j.At = time.Now().Add(time.Duration(random.IntN(50)) * time.Millisecond)
		}
		w.failures[n] = max(0, random.IntN(12)-8)
		if parent := random.IntN(2*n + 1); parent < n {
			w.children[parent] = append(w.children[parent], j)
		} else {
			w.roots = append(w.roots, j)
		}
	}
	return w
}

func (w workload) expect(jobs []job, done, buried map[int]bool) {
	for _, j := range jobs {
		if w.failures[j.Value] >= modelAttempts {
			buried[j.Value] = true
		} else {
			done[j.Value] = true
			w.expect(w.children[j.Value], done, buried)
		}
	}
}

func runWorkload(t *testing.T, st durable.Store, seed uint64) {
	w := newWorkload(rand.New(rand.NewPCG(seed, 0)))
	q, err := durable.Open[int](t.Context(), st, fmt.Sprint(seed),
		durable.Attempts(modelAttempts), durable.PerKey(modelPerKey), durable.Backoff(time.Millisecond, 5*time.Millisecond))
	require.NoError(t, err)
	add(t, q, w.roots...)

	var mu sync.Mutex
	done, running := map[int]bool{}, map[string]int{}
	work := func(_ context.Context, tk *task) (*task, error) {
		mu.Lock()
		running[tk.Key]++
		assert.True(t, tk.Key == "" || running[tk.Key] <= modelPerKey, "seed %d", seed)
		mu.Unlock()
		time.Sleep(time.Duration(tk.Value%3) * time.Millisecond)
		if tk.Then(w.children[tk.Value]...); tk.Attempt <= w.failures[tk.Value] {
			tk.Fail(errBoom)
		}
		mu.Lock()
		defer mu.Unlock()
		running[tk.Key]--
		return tk, nil
	}
	sink := func(_ context.Context, batch []*task) error {
		mu.Lock()
		defer mu.Unlock()
		for _, tk := range batch {
			if tk.Attempt > w.failures[tk.Value] {
				done[tk.Value] = true
			}
		}
		return nil
	}

	var workers sync.WaitGroup
	for worker := range uint64(3) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1+worker))
			for limit := 10; ; limit += 2 { // a slow machine gets there too
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+random.IntN(limit))*time.Millisecond)
				batches := pipeline.Batch(pipeline.Map(q.UntilEmpty(), work, pipeline.Workers(1+random.IntN(6))), 1+random.IntN(5), time.Hour)
				var err error
				switch random.IntN(3) {
				case 0:
					err = batches.Each(ctx, sink)
				case 1:
					err = pipeline.Until(batches, ctx.Done()).Each(t.Context(), sink)
				default:
					err = pipeline.Take(batches, 1+random.IntN(5)).Each(t.Context(), sink)
				}
				cancel()
				if left := counts(t, q); !assert.True(t, err == nil || errors.Is(err, context.DeadlineExceeded), "%v", err) || left.Queued+left.Running == 0 {
					return
				}
			}
		})
	}
	workers.Wait()

	wantDone, wantBuried, buried := map[int]bool{}, map[int]bool{}, map[int]bool{}
	w.expect(w.roots, wantDone, wantBuried)
	for _, j := range dead(t, q) {
		buried[j.Value] = true
	}
	assert.Equal(t, wantDone, done, "seed %d", seed)
	assert.Equal(t, wantBuried, buried, "seed %d", seed)
}

func TestInterruptedRunsAgreeWithTheModel(t *testing.T) {
	for seed := range *seeds {
		inMemory(t, func(t *testing.T, st durable.Store) { runWorkload(t, st, seed) })
	}
	onEachDatabase(t, func(t *testing.T, d *database) {
		for seed := range *seeds / 20 {
			runWorkload(t, d.store, seed)
		}
	})
}
