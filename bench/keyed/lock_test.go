// Package keyed_test compares sync/keyed with other keyed locks.
package keyed_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/moby/locker"
	"k8s.io/utils/keymutex"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/sync/keyed"
)

type lock interface {
	Lock(ctx context.Context, key string) error
	Unlock(key string)
}

type moby struct{ locks *locker.Locker }

func (m moby) Lock(_ context.Context, key string) error { m.locks.Lock(key); return nil }
func (m moby) Unlock(key string)                        { loadtest.Check(m.locks.Unlock(key)) }

type hashed struct{ locks keymutex.KeyMutex }

func (h hashed) Lock(_ context.Context, key string) error { h.locks.LockKey(key); return nil }
func (h hashed) Unlock(key string)                        { loadtest.Check(h.locks.UnlockKey(key)) }

func compare(b *testing.B, goroutines, keys int) {
	names := make([]string, keys)
	for i := range names {
		names[i] = fmt.Sprintf("account/%08d", i)
	}
	run := func(name string, l lock) {
		b.Run(name, func(b *testing.B) {
			loadtest.Load{Goroutines: goroutines}.Run(b, func(w *loadtest.Worker) {
				key := names[w.Intn(uint64(keys))]
				if goroutines == 1 {
					loadtest.Check(l.Lock(w.Ctx, key))
					l.Unlock(key)
					return
				}
				w.Begin()
				w.End(0, l.Lock(w.Ctx, key))
				w.Work()
				l.Unlock(key)
			})
		})
	}
	run("braid", new(keyed.Lock[string]))
	run("moby", moby{locker.New()})
	run("ref-keymutex", hashed{keymutex.NewHashed(1024)})
}

// One op locks and unlocks one of so many 16-byte keys, from one goroutine. Braid
// has a live cancellable context. The peer is moby/locker, which cannot be cancelled.
// Nor can k8s.io/utils/keymutex, whose 1,024 mutexes are shared by the keys that
// hash alike, so holding two keys can deadlock.
func BenchmarkKeyedLockUncontended(b *testing.B) {
	for _, keys := range []int{1, 10_000} {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) { compare(b, 1, keys) })
	}
}

// One op locks a random key, works for about 20 ns and unlocks it. The keys are many,
// or few and hot. The peers are those of BenchmarkKeyedLockUncontended. One wait in
// 32 is timed.
func BenchmarkKeyedLock(b *testing.B) {
	for _, keys := range []int{10_000, 4} {
		for _, goroutines := range []int{8, 64} {
			b.Run(fmt.Sprintf("keys=%d/goroutines=%d", keys, goroutines), func(b *testing.B) { compare(b, goroutines, keys) })
		}
	}
}
