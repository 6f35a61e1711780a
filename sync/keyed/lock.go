package keyed

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/rwcore"
	"github.com/braid/braid/internal/waitq"
)

// A Lock has a reader-writer lock for every key, each of which behaves as
// [github.com/braid/braid/rwlock.Fair] does. A key is not tied to a
// goroutine: one may lock it and another unlock it.
//
// To hold several keys at once, use [Lock.LockAll]. Taking them one by one can
// deadlock, with each other and with LockAll.
//
// The zero value has every key unlocked. A Lock must not be copied after first use.
type Lock[K comparable] struct {
	shards atomic.Pointer[[1 << shardBits]shard[K]] // made on first use
	pool   sync.Pool                                // of idle entries
}

// Lock takes a key for writing, waiting until it can or ctx ends. On an error,
// which is ctx.Err(), it holds nothing. A context that has already ended fails
// even if the key is free.
func (l *Lock[K]) Lock(ctx context.Context, key K) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e := l.pin(key, hashOf(key), !locktrace.On())
	if e == nil || e.state.core.LockFast() {
		return nil
	}
	return l.wait(ctx, "keyed.Lock", e, rwcore.Write)
}

// TryLock takes a key for writing if Lock would not wait, and reports whether
// it did.
func (l *Lock[K]) TryLock(key K) bool { return l.try("keyed.TryLock", key, rwcore.Write) }

// Unlock ends a write. It panics if the key is not held for writing.
func (l *Lock[K]) Unlock(key K) {
	if l.release(key, rwcore.Write) {
		runtime.Gosched()
	}
}

// RLock takes a key for reading, with the errors of [Lock.Lock]. A reader that
// takes the same key again can deadlock with a waiting writer.
func (l *Lock[K]) RLock(ctx context.Context, key K) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e := l.pin(key, hashOf(key), false)
	if e.state.core.RLockFast() {
		return nil
	}
	return l.wait(ctx, "keyed.RLock", e, rwcore.Read)
}

// TryRLock takes a key for reading if RLock would not wait, and reports whether
// it did.
func (l *Lock[K]) TryRLock(key K) bool { return l.try("keyed.TryRLock", key, rwcore.Read) }

// RUnlock ends one read. It panics if the key is not held for reading.
func (l *Lock[K]) RUnlock(key K) {
	if l.release(key, rwcore.Read) {
		runtime.Gosched()
	}
}

// wait takes a pinned key, or else unpins it.
func (l *Lock[K]) wait(ctx context.Context, call string, e *entry[K, keyLock], m rwcore.Mode) error {
	err := e.state.core.Wait(ctx, rwcore.Fair, m, l.trace(call, e, m, false))
	if err != nil {
		l.unpin(e)
	}
	return err
}

func (l *Lock[K]) try(call string, key K, m rwcore.Mode) bool {
	e := l.pin(key, hashOf(key), false)
	held := e.state.core.Try(rwcore.Fair, m, l.trace(call, e, m, false))
	if !held {
		l.unpin(e)
	}
	return held
}

// trace describes a request to sync/inspect.
func (l *Lock[K]) trace(call string, e *entry[K, keyLock], m rwcore.Mode, ticket bool) *locktrace.Entry {
	if !locktrace.On() {
		return nil
	}
	return e.state.core.Trace(rwcore.Fair, m, locktrace.Claim{
		Call: call, Primitive: l, Key: e.key, Ticket: ticket, MultiPool: call == lockAllCall || call == requestLockAllCall,
	})
}

// LockStats describes a [Lock], over all its keys.
type LockStats struct {
	Keys int // keys that are held or wanted

	Waiting int           // readers and writers in the queues
	Waits   int64         // times that a key has ever been waited for, now included
	Waited  time.Duration // the total time of those waits, so far
}

// Stats returns the lock's current figures. It visits every key in use, and
// locks only a few at a time, so the figures need not be of one instant.
func (l *Lock[K]) Stats() LockStats {
	shards := l.shards.Load()
	if shards == nil {
		return LockStats{}
	}
	keys, q := 0, waitq.Stats{}
	for i := range shards {
		s := &shards[i]
		s.mu.Lock()
		keys, q = keys+s.keys.len, q.Plus(s.retired)
		if s.inlineHeld {
			keys++
		}
		for e := range s.keys.all() {
			if e.state.shared {
				q = q.Plus(e.state.core.Stats())
			}
		}
		s.mu.Unlock()
	}
	return LockStats{Keys: keys, Waiting: q.Waiting, Waits: q.Waits, Waited: q.Waited}
}
