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

func compare(b *testing.B, keys int, load func(b *testing.B, l lock, keys []string)) {
	names := make([]string, keys)
	for i := range names {
		names[i] = fmt.Sprintf("account/%08d", i)
	}
	b.Run("braid", func(b *testing.B) { load(b, new(keyed.Lock[string]), names) })
	b.Run("moby", func(b *testing.B) { load(b, moby{locker.New()}, names) })
	b.Run("ref-keymutex", func(b *testing.B) { load(b, hashed{keymutex.NewHashed(1024)}, names) })
}

// One op locks and unlocks one of so many 16-byte keys, from one goroutine. Braid
// has a live cancellable context. The peer is moby/locker, which cannot be cancelled.
// Nor can k8s.io/utils/keymutex, whose 1,024 mutexes are shared by the keys that
// hash alike, so holding two keys can deadlock.
func BenchmarkKeyedLockUncontended(b *testing.B) {
	for _, keys := range []int{1, 1 << 14} {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			compare(b, keys, func(b *testing.B, l lock, names []string) {
				for i, ctx := 0, b.Context(); b.Loop(); i++ {
					key := names[i&(keys-1)]
					loadtest.Check(l.Lock(ctx, key))
					l.Unlock(key)
				}
			})
		})
	}
}

// One op locks a random key, works for about 20 ns, unlocks it and works as long
// again. The keys are many, or few and hot. The peers are those of
// BenchmarkKeyedLockUncontended. One op in 32 is timed: its wait and its release together.
func BenchmarkKeyedLock(b *testing.B) {
	for _, keys := range []int{1 << 14, 4, 1} {
		for _, goroutines := range []int{8, 64} {
			b.Run(fmt.Sprintf("keys=%d/goroutines=%d", keys, goroutines), func(b *testing.B) {
				compare(b, keys, func(b *testing.B, l lock, names []string) {
					loadtest.Load{Goroutines: goroutines}.Run(b, func(w *loadtest.Worker) {
						key := names[w.Intn(uint64(keys))]
						w.Begin()
						w.End(0, l.Lock(w.Ctx, key))
						w.Work()
						w.BeginRelease()
						l.Unlock(key)
						w.EndRelease()
						w.Work()
					})
				})
			})
		}
	}
}
