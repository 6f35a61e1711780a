package cond_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/sync/cond"
)

type condition interface {
	Wait(context.Context, sync.Locker) error
	Signal()
	Broadcast()
}

type plain struct{ *sync.Cond }

func (c plain) Wait(context.Context, sync.Locker) error {
	c.Cond.Wait()
	return nil
}

type afterFunc struct{ *sync.Cond }

func (c afterFunc) Wait(ctx context.Context, _ sync.Locker) error {
	defer context.AfterFunc(ctx, func() {
		c.L.Lock()
		defer c.L.Unlock()
		c.Broadcast()
	})()
	c.Cond.Wait()
	return ctx.Err()
}

func compare(b *testing.B, goroutines int, op func(mu *sync.Mutex, newCond func() condition) func(*loadtest.Worker)) {
	load, mu := loadtest.Load{Goroutines: goroutines, Lockstep: true}, new(sync.Mutex)
	b.Run("braid", func(b *testing.B) { load.Run(b, op(mu, func() condition { return new(cond.Cond) })) })
	b.Run("afterfunc", func(b *testing.B) { load.Run(b, op(mu, func() condition { return afterFunc{sync.NewCond(mu)} })) })
	b.Run("ref-cond", func(b *testing.B) { load.Run(b, op(mu, func() condition { return plain{sync.NewCond(mu)} })) })
}

// One op is a round in which each goroutine waits for its turn and passes it on with
// Signal: in "shared" on one condition variable, and in "own" on one each. Each has
// a live cancellable context. The peer is sync.Cond, which context.AfterFunc wakes as
// in that function's example; ref-cond is the plain one, and cannot be cancelled.
func BenchmarkCondSignal(b *testing.B) {
	for _, name := range []string{"shared", "own"} {
		b.Run(name, func(b *testing.B) {
			compare(b, 2, func(mu *sync.Mutex, newCond func() condition) func(*loadtest.Worker) {
				conds, turn := [2]condition{newCond(), newCond()}, 0
				if name == "shared" {
					conds[1] = conds[0]
				}
				return func(w *loadtest.Worker) {
					mu.Lock()
					for turn != w.ID {
						loadtest.Check(conds[w.ID].Wait(w.Ctx, mu))
					}
					turn = 1 - turn
					mu.Unlock()
					conds[1-w.ID].Signal()
				}
			})
		})
	}
}

// One op is a round in which every goroutine waits until the last arrives and calls
// Broadcast. The peers are those of BenchmarkCondSignal.
func BenchmarkCondBroadcast(b *testing.B) {
	for _, n := range []int{8, 64} {
		b.Run(fmt.Sprint("goroutines=", n), func(b *testing.B) {
			compare(b, n, func(mu *sync.Mutex, newCond func() condition) func(*loadtest.Worker) {
				c, arrivals := newCond(), 0
				return func(w *loadtest.Worker) {
					mu.Lock()
					round := arrivals / n
					if arrivals++; arrivals%n == 0 {
						c.Broadcast()
					}
					for arrivals/n == round {
						loadtest.Check(c.Wait(w.Ctx, mu))
					}
					mu.Unlock()
				}
			})
		})
	}
}
