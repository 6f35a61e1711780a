package inspect_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
	"github.com/braid/braid/sync/inspect"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
)

// A step is an acquisition.
type step = func(context.Context) error

// An actor is a goroutine that takes the steps that it is sent, until the test ends.
type actor struct {
	steps   chan step
	blocked bool
}

func newActor(t *testing.T) *actor {
	a := &actor{steps: make(chan step)}
	go func() {
		for {
			select {
			case f := <-a.steps:
				a.blocked = true
				a.blocked = f(t.Context()) != nil
			case <-t.Context().Done():
				return
			}
		}
	}()
	return a
}

func (a *actor) do(f step) {
	a.steps <- f
	synctest.Wait()
}

func units(s *semaphore.Semaphore, n int64) step {
	return func(ctx context.Context) error { return s.Acquire(ctx, n) }
}

func keyUnits(s *keyed.Semaphore[int], key int, n int64) step {
	return func(ctx context.Context) error { return s.Acquire(ctx, key, n) }
}

func key(l *keyed.Lock[int], k int) step {
	return func(ctx context.Context) error { return l.Lock(ctx, k) }
}

// asking requests a lock and goes on.
func asking(l *rwlock.Fair) step {
	return func(context.Context) error { l.RequestLock(); return nil } //braidvet:ignore left queued, to be reported as a wait
}

// selecting waits for either lock.
func selecting(a, b *rwlock.Fair) step {
	return func(ctx context.Context) error {
		select {
		case <-a.RequestLock().Ready(): //braidvet:ignore left queued, to be reported as a wait
		case <-b.RequestLock().Ready(): //braidvet:ignore left queued, to be reported as a wait
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

func TestDeadlocks(t *testing.T) {
	type move struct {
		actor int
		step  step
	}
	type world struct {
		a, b, c     rwlock.Fair
		readerFirst rwlock.ReaderFirst
		writerFirst rwlock.WriterFirst
		owned       borrow.Mutex
		keys        keyed.Lock[int]
		two, inTurn *semaphore.Semaphore
		tenants     *keyed.Semaphore[int]
	}
	for name, c := range map[string]struct {
		circles []int // how many goroutines each deadlock has
		moves   func(w *world) []move
	}{
		"opposite orders, with a bystander": {[]int{2}, func(w *world) []move {
			return []move{{0, w.a.Lock}, {1, w.b.Lock}, {2, w.a.Lock}, {0, w.b.Lock}, {1, w.a.Lock}}
		}},
		"three kinds": {[]int{3}, func(w *world) []move {
			return []move{{0, w.owned.Lock}, {1, key(&w.keys, 1)}, {2, units(w.two, 2)}, {0, key(&w.keys, 1)}, {1, units(w.two, 1)}, {2, w.owned.Lock}}
		}},
		"two apart": {[]int{2, 2}, func(w *world) []move {
			return []move{{0, w.a.RLock}, {1, w.a.RLock}, {0, w.a.Lock}, {1, w.a.Lock}, {2, units(w.two, 1)}, {3, units(w.two, 1)}, {2, units(w.two, 1)}, {3, units(w.two, 1)}}
		}},
		"a chain": {nil, func(w *world) []move {
			return []move{{0, w.a.Lock}, {1, w.b.Lock}, {1, w.a.Lock}, {2, w.b.Lock}}
		}},
		"different keys": {nil, func(w *world) []move {
			return []move{{0, key(&w.keys, 0)}, {1, key(&w.keys, 1)}, {2, key(&w.keys, 2)}, {0, key(&w.keys, 1)}, {1, key(&w.keys, 2)}}
		}},
		"its own lock": {nil, func(w *world) []move {
			return []move{{0, w.a.Lock}, {1, w.a.Lock}, {0, w.a.Lock}}
		}},
		"a nested read behind a writer": {[]int{2}, func(w *world) []move {
			return []move{{0, w.a.RLock}, {1, w.a.Lock}, {0, w.a.RLock}}
		}},
		"a nested read behind a later writer": {[]int{2}, func(w *world) []move {
			var first *rwlock.Ticket
			ask := func(context.Context) error { first = w.writerFirst.RequestLock(); return nil }
			giveUp := func(context.Context) error { first.Release(); return nil }
			return []move{{0, w.writerFirst.RLock}, {1, ask}, {0, w.writerFirst.RLock}, {2, w.writerFirst.Lock}, {1, giveUp}}
		}},
		"a nested read that goes first": {nil, func(w *world) []move {
			return []move{{0, w.readerFirst.RLock}, {1, w.readerFirst.Lock}, {0, w.readerFirst.RLock}}
		}},
		"another holder can open it": {nil, func(w *world) []move {
			return []move{{2, units(w.two, 1)}, {0, units(w.two, 1)}, {1, w.a.Lock}, {0, w.a.Lock}, {1, units(w.two, 1)}}
		}},
		"another holder has too little": {[]int{2}, func(w *world) []move {
			return []move{{2, units(w.two, 1)}, {0, units(w.two, 1)}, {1, w.a.Lock}, {0, w.a.Lock}, {1, units(w.two, 2)}}
		}},
		"another reader cannot open it": {[]int{2}, func(w *world) []move {
			return []move{{2, w.b.RLock}, {0, w.b.RLock}, {1, w.a.Lock}, {0, w.a.Lock}, {1, w.b.Lock}}
		}},
		"units that fit, behind some that do not": {[]int{2}, func(w *world) []move {
			return []move{{0, units(w.inTurn, 1)}, {1, units(w.inTurn, 2)}, {0, units(w.inTurn, 1)}}
		}},
		"waiting for growth": {nil, func(w *world) []move {
			pause := func(context.Context) error { w.two.Resize(0); return nil }
			return []move{{0, units(w.two, 2)}, {1, w.a.Lock}, {2, pause}, {0, w.a.Lock}, {1, units(w.two, 1)}}
		}},
		"a key's limit": {[]int{2}, func(w *world) []move {
			return []move{{0, keyUnits(w.tenants, 1, 2)}, {1, w.a.Lock}, {0, w.a.Lock}, {1, keyUnits(w.tenants, 1, 1)}}
		}},
		"the limit on all keys": {[]int{2}, func(w *world) []move {
			return []move{{0, keyUnits(w.tenants, 1, 2)}, {1, w.a.Lock}, {0, w.a.Lock}, {1, keyUnits(w.tenants, 2, 2)}}
		}},
		"another key's turn": {[]int{2}, func(w *world) []move {
			return []move{{0, keyUnits(w.tenants, 1, 2)}, {1, keyUnits(w.tenants, 2, 2)}, {0, keyUnits(w.tenants, 3, 1)}}
		}},
		"a select with no way out": {[]int{2}, func(w *world) []move {
			return []move{{0, w.a.Lock}, {1, w.b.Lock}, {1, w.c.Lock}, {0, selecting(&w.b, &w.c)}, {1, w.a.Lock}}
		}},
		"a select with a way out": {nil, func(w *world) []move {
			return []move{{0, w.a.Lock}, {1, w.b.Lock}, {2, w.c.Lock}, {0, selecting(&w.b, &w.c)}, {1, w.a.Lock}}
		}},
		"a ticket that is not waited for": {nil, func(w *world) []move {
			return []move{{0, w.a.Lock}, {1, w.b.Lock}, {2, w.c.Lock}, {0, asking(&w.b)}, {0, w.c.Lock}, {1, w.a.Lock}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			recorded(t, func(t *testing.T) {
				actors := []*actor{newActor(t), newActor(t), newActor(t), newActor(t)}
				w := &world{two: semaphore.New(2), inTurn: semaphore.New(2, semaphore.Overtake(0)), tenants: keyed.NewSemaphore[int](3, 2)}
				for _, m := range c.moves(w) {
					actors[m.actor].do(m.step)
				}
				report := inspect.Snapshot()
				var circles []int
				for _, d := range report.Deadlocks {
					circles = append(circles, len(goroutines(d.Waits)))
					assert.NotEmpty(t, d.Holds)
					assert.Subset(t, goroutines(d.Waits), goroutines(d.Holds))
				}
				assert.Equal(t, c.circles, circles, report)
			})
		})
	}
}

func goroutines(uses []inspect.Use) (ids []uint64) {
	for _, u := range uses {
		ids = append(ids, u.Goroutine)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestHoldFromBeforeRecordingCanOpenACircle(t *testing.T) {
	s := semaphore.New(2)
	require.True(t, s.TryAcquire(1))
	recorded(t, func(t *testing.T) {
		var l rwlock.Fair
		a, b := newActor(t), newActor(t)
		a.do(units(s, 1))
		b.do(l.Lock)
		a.do(l.Lock)
		b.do(units(s, 1))
		assert.Len(t, inspect.Snapshot().Waits, 2)
		assert.Empty(t, inspect.Snapshot().Deadlocks)
	})
}

func TestRunningGoroutineWithATicketIsNotDeadlocked(t *testing.T) {
	defer inspect.Start()()
	var a, b rwlock.Fair
	var done atomic.Bool
	require.True(t, a.TryLock())
	go func() {
		_ = b.Lock(t.Context())
		_ = a.Lock(t.Context())
		done.Store(true)
	}()
	for a.Stats().Waiting == 0 {
		runtime.Gosched()
	}
	b.RequestLock() //braidvet:ignore left queued, to be reported as a wait
	assert.Len(t, inspect.Snapshot().Waits, 2)
	assert.Empty(t, inspect.Snapshot().Deadlocks)
	for a.Unlock(); !done.Load(); {
		runtime.Gosched()
	}
}

func TestLongCircleIsOneDeadlock(t *testing.T) {
	recorded(t, func(t *testing.T) {
		const n = 2000
		var keys keyed.Lock[int]
		start := make(chan struct{})
		for i := range n {
			go func() {
				_ = keys.Lock(t.Context(), i)
				<-start
				_ = keys.Lock(t.Context(), (i+1)%n)
			}()
		}
		synctest.Wait()
		close(start)
		synctest.Wait()
		deadlocks := inspect.Snapshot().Deadlocks
		require.Len(t, deadlocks, 1)
		assert.Len(t, deadlocks[0].Waits, n)
	})
}

// Actors take things at random. Then those that can run release what they hold,
// until none can, which shows who really was stuck.
func TestDeadlocksAgreeWithWhatHappensNext(t *testing.T) {
	found := 0
	for seed := range uint64(1500) {
		recorded(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			things := randomThings(r)
			actors, releases, took := make([]*actor, 2+r.IntN(4)), map[*actor][]func(){}, map[[2]int]bool{}
			for i := range actors {
				actors[i] = newActor(t)
			}
			for range 14 {
				i, k := r.IntN(len(actors)), r.IntN(len(things))
				// Nobody takes a thing twice, since a wait for oneself is not reported.
				if a := actors[i]; !a.blocked && !took[[2]int{i, k}] {
					take, release := things[k]()
					took[[2]int{i, k}], releases[a] = true, append(releases[a], release)
					a.do(take)
				}
			}
			before := inspect.Snapshot()
			for range actors {
				for _, a := range actors {
					for ; !a.blocked && len(releases[a]) > 0; releases[a] = releases[a][1:] {
						a.do(func(context.Context) error { releases[a][0](); return nil })
					}
				}
			}
			after := inspect.Snapshot()
			about := fmt.Sprintf("seed %d\n%v\n%v", seed, before, after)
			require.Len(t, after.Waits, modeltest.Count(actors, func(a *actor) bool { return a.blocked }), about)
			require.Equal(t, len(after.Waits) > 0, len(after.Deadlocks) > 0, about)
			for _, d := range before.Deadlocks {
				require.Subset(t, goroutines(after.Waits), goroutines(d.Waits), about)
				found++
			}
		})
	}
	assert.Greater(t, found, 100)
}

// randomThings returns primitives, as functions that choose a way to use them.
func randomThings(r *rand.Rand) []func() (take step, release func()) {
	type lock interface {
		Lock(context.Context) error
		RLock(context.Context) error
		Unlock()
		RUnlock()
	}
	l := []lock{new(rwlock.Fair), new(rwlock.ReaderFirst), new(rwlock.WriterFirst)}[r.IntN(3)]
	sem, tenants := semaphore.New(3, semaphore.Overtake(r.IntN(3))), keyed.NewSemaphore[int](3, 2)
	return []func() (step, func()){
		func() (step, func()) {
			if r.IntN(2) == 0 {
				return l.Lock, l.Unlock
			}
			return l.RLock, l.RUnlock
		},
		func() (step, func()) {
			n := 1 + r.Int64N(3)
			return units(sem, n), func() { sem.Release(n) }
		},
		func() (step, func()) {
			k, n := r.IntN(3), 1+r.Int64N(2)
			return keyUnits(tenants, k, n), func() { tenants.Release(k, n) }
		},
	}
}
