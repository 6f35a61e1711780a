package keyed_test

import (
	"context"
	"hash/maphash"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/keyed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestCollidingKeysDoShareAHash(t *testing.T) {
	seed := maphash.MakeSeed()
	for _, key := range colliding[1:] {
		assert.Equal(t, maphash.Comparable(seed, colliding[0]), maphash.Comparable(seed, key))
	}
}

func TestEndedContextLocksNothing(t *testing.T) {
	var l keyed.Lock[int]
	require.ErrorIs(t, l.Lock(modeltest.Ended(), 1), context.Canceled)
	require.ErrorIs(t, l.RLock(modeltest.Ended(), 1), context.Canceled)
	require.ErrorIs(t, l.LockAll(modeltest.Ended(), 1, 2), context.Canceled)
	require.ErrorIs(t, l.LockAll(modeltest.Ended()), context.Canceled)
	assert.Zero(t, l.Stats())
}

func TestLockMisusePanicsAndChangesNothing(t *testing.T) {
	var l keyed.Lock[any]
	require.True(t, l.TryLock("written"))
	require.True(t, l.TryRLock("read"))
	for want, calls := range map[string][]func(){
		"keyed: Unlock of a key not held for writing": {
			func() { new(keyed.Lock[int]).Unlock(1) },
			func() { l.Unlock("free") },
			func() { l.Unlock("read") },
			func() { l.UnlockAll("written", "free") },
		},
		"keyed: RUnlock of a key not held for reading": {func() { l.RUnlock("free") }, func() { l.RUnlock("written") }},
		"keyed: key is not equal to itself": {
			func() { l.TryLock(math.NaN()) },
			func() { _ = l.LockAll(t.Context(), "free", math.NaN()) },
			func() { l.RequestLockAll("free", math.NaN()) },
		},
	} {
		for _, call := range calls {
			assert.PanicsWithValue(t, want, call)
		}
	}
	assert.Panics(t, func() { _ = l.LockAll(t.Context(), "free", []int{}) })
	l.Unlock("written")
	l.RUnlock("read")
	assert.Zero(t, l.Stats())
}

func TestKeysOfLockAllCanBeUnlockedOneByOne(t *testing.T) {
	var l keyed.Lock[int]
	keys := []int{3, 1, 3, 2}
	require.NoError(t, l.LockAll(t.Context(), keys...))
	assert.Equal(t, []int{3, 1, 3, 2}, keys, "the caller's slice is left alone")
	l.Unlock(3)
	assert.True(t, l.TryLock(3))
	assert.False(t, l.TryLock(1))
	l.UnlockAll(1, 2, 3, 1)
	assert.Zero(t, l.Stats())
}

func TestLockAllIsNotStarvedByKeysThatAreNeverFreeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l keyed.Lock[int]
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for i := range 6 {
			go func() {
				for l.Lock(ctx, i%3) == nil {
					time.Sleep(time.Second)
					l.Unlock(i % 3)
				}
			}()
		}
		synctest.Wait()
		require.NoError(t, l.LockAll(ctx, 0, 1, 2))
		cancel()
		l.UnlockAll(0, 1, 2)
		time.Sleep(time.Second)
	})
}

func TestLockDoesNotAllocateInSteadyState(t *testing.T) {
	var l keyed.Lock[int]
	ctx, key := t.Context(), 0
	use := func() {
		key++
		require.NoError(t, l.Lock(ctx, key))
		l.Unlock(key)
		require.NoError(t, l.RLock(ctx, key))
		l.RUnlock(key)
		require.NoError(t, l.LockAll(ctx, key, -key))
		l.UnlockAll(key, -key)
	}
	for range 1000 {
		use()
	}
	assert.Zero(t, testing.AllocsPerRun(1000, use))
}

func TestIdleKeysCostNothing(t *testing.T) {
	heap := func() int64 {
		runtime.GC()
		runtime.GC() // the first only ages a sync.Pool
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const keys = 100_000
	l, s, before := new(keyed.Lock[int]), keyed.NewSemaphore[int](keys, 1), heap()
	for key := range keys {
		require.True(t, l.TryLock(key) && s.TryAcquire(key, 1))
	}
	for key := range keys {
		require.False(t, l.TryLock(key))
		l.Unlock(key)
		s.Release(key, 1)
	}
	assert.Less(t, heap()-before, int64(2*keys))
	assert.Zero(t, l.Stats().Keys+s.Stats().Keys)
}

func TestIdleKeyCanBeCollected(t *testing.T) {
	var l keyed.Lock[*[64]byte]
	key := new([64]byte)
	collected := weak.Make(key)
	require.True(t, l.TryLock(key))
	l.Unlock(key)
	runtime.GC()
	assert.Nil(t, collected.Value())
	runtime.KeepAlive(&l)
}

// lockSome takes some of the colliding keys, in a form chosen at random.
func lockSome(ctx context.Context, l *keyed.Lock[any], r *rand.Rand) (keys []int, write bool, release func(), ok bool) {
	var all []any
	for range 1 + r.IntN(3) {
		k := r.IntN(len(colliding))
		keys, all = append(keys, k), append(all, colliding[k])
	}
	key := all[0]
	switch r.IntN(8) {
	case 0:
		return keys[:1], true, func() { l.Unlock(key) }, l.TryLock(key)
	case 1:
		return keys[:1], true, func() { l.Unlock(key) }, l.Lock(ctx, key) == nil
	case 2:
		return keys[:1], false, func() { l.RUnlock(key) }, l.RLock(ctx, key) == nil
	case 3:
		release, ok = modeltest.Hold(ctx, l.RequestRLock(key))
		return keys[:1], false, release, ok
	case 4, 5:
		release, ok = modeltest.Hold(ctx, l.RequestLockAll(all...))
	default:
		release, ok = func() { l.UnlockAll(all...) }, l.LockAll(ctx, all...) == nil
	}
	slices.Sort(keys)
	return slices.Compact(keys), true, release, ok
}

func TestRacingBurstsOnALockLoseNoWakeUp(t *testing.T) {
	var l keyed.Lock[any]
	modeltest.Bursts(t, func(ctx context.Context, r *rand.Rand) {
		if _, _, release, ok := lockSome(ctx, &l, r); ok {
			modeltest.Linger(r)
			release()
		}
	})
	assert.Zero(t, l.Stats().Keys)
}

func TestCancellationRacingGrantsKeepsKeysExclusive(t *testing.T) {
	const writer = 1000
	var l keyed.Lock[any]
	var inside [len(colliding)]atomic.Int64
	var guarded [len(colliding)]int // for the race detector
	modeltest.Stress(6, func(ctx context.Context, _ int, r *rand.Rand) {
		keys, write, release, ok := lockSome(ctx, &l, r)
		if !ok {
			return
		}
		defer release()
		for _, k := range keys {
			if write {
				guarded[k]++
				assert.EqualValues(t, writer, inside[k].Add(writer))
				defer inside[k].Add(-writer)
			} else {
				assert.Less(t, inside[k].Add(1), int64(writer), guarded[k])
				defer inside[k].Add(-1)
			}
		}
		if modeltest.Dawdle(r); r.IntN(64) == 0 {
			assert.Positive(t, l.Stats().Keys)
		}
	})
	assert.Zero(t, l.Stats().Keys)
}

// There are more keys than shards, so some have an entry and some are held without.
func TestKeysLockedSinglyAreHeldWhateverElseIs(t *testing.T) {
	var l keyed.Lock[int]
	keys := make([]int, 1000)
	for round, unlock := range []func(){
		func() { l.UnlockAll(keys...) },
		func() {
			for _, k := range keys {
				assert.Panics(t, func() { l.RUnlock(k) })
				assert.False(t, l.TryRLock(k))
				l.Unlock(k)
			}
		},
	} {
		for k := range keys {
			keys[k] = k
			require.NoError(t, l.Lock(t.Context(), k))
		}
		assert.Equal(t, keyed.LockStats{Keys: len(keys)}, l.Stats(), round)
		unlock()
		assert.Zero(t, l.Stats(), round)
	}
}
