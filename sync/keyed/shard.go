package keyed

import (
	"sync"

	"github.com/braid/braid/internal/rwcore"
	"github.com/braid/braid/internal/waitq"
)

// A keyLock is the state of one key of a [Lock].
//
// Every caller that holds or wants the key pins its entry, which stays in its
// shard until the last pin is gone. So those callers all see the same entry.
type keyLock struct {
	// The shard's mutex guards these.
	pins   int32
	shared bool // it has had two pins at once, so core may have figures

	// thin means that the only pin is of a writer that holds the key without having
	// locked core. Whoever pins it next does that on its behalf.
	thin bool

	core rwcore.Core
}

func (k *keyLock) isHeld(m rwcore.Mode) bool {
	return k.thin && m == rwcore.Write || k.core.Held(m)
}

const shardBits = 6

// A shard has the keys whose hashes start alike. Its mutex is taken before a
// key's own, and is never held during a wait.
type shard[K comparable] struct {
	mu      sync.Mutex
	keys    table[K, keyLock]
	retired waitq.Stats // of the entries that have been removed
	_       [48]byte    // keeps the next shard off these cache lines
}

func (l *Lock[K]) shardOf(hash uint64) *shard[K] {
	shards := l.shards.Load()
	if shards == nil {
		l.shards.CompareAndSwap(nil, new([1 << shardBits]shard[K]))
		shards = l.shards.Load()
	}
	return &shards[hash>>(64-shardBits)]
}

// pin returns the entry of a key, and keeps it until unpin or release. With
// lockIfNew it also takes a key that nobody has pinned for writing, and says so.
func (l *Lock[K]) pin(key K, hash uint64, lockIfNew bool) (_ *entry[K, keyLock], held bool) {
	s := l.shardOf(hash)
	s.mu.Lock()
	e := s.keys.find(key, hash)
	if e == nil {
		e = s.keys.add(key, hash, &l.pool)
		held = lockIfNew
	} else if e.state.shared = true; e.state.thin {
		e.state.core.Try(rwcore.Fair, rwcore.Write, nil)
	}
	e.state.pins++
	e.state.thin = held
	s.mu.Unlock()
	return e, held
}

func (l *Lock[K]) unpin(e *entry[K, keyLock]) {
	s := l.shardOf(e.hash)
	s.mu.Lock()
	s.unpin(e, &l.pool)
	s.mu.Unlock()
}

// unpin needs the shard's mutex.
func (s *shard[K]) unpin(e *entry[K, keyLock], pool *sync.Pool) {
	if e.state.pins--; e.state.pins > 0 {
		return
	}
	if e.state.shared {
		s.retired, e.state.shared = s.retired.Plus(e.state.core.TakeStats()), false
	}
	s.keys.remove(e, pool)
}

// lockHeld locks the shard of a key that must be held in mode m, and returns both.
func (l *Lock[K]) lockHeld(key K, m rwcore.Mode) (*shard[K], *entry[K, keyLock]) {
	hash := hashOf(key)
	s := l.shardOf(hash)
	s.mu.Lock()
	e := s.keys.find(key, hash)
	if e == nil || !e.state.isHeld(m) {
		s.mu.Unlock()
		if m == rwcore.Write {
			panic("keyed: Unlock of a key not held for writing")
		}
		panic("keyed: RUnlock of a key not held for reading")
	}
	return s, e
}

// release ends a hold on a key, and the holder's pin.
func (l *Lock[K]) release(key K, m rwcore.Mode) {
	s, e := l.lockHeld(key, m)
	if !e.state.thin && (m == rwcore.Read || !e.state.core.UnlockIdle()) {
		e.state.core.Release(rwcore.Fair, m)
	}
	s.unpin(e, &l.pool)
	s.mu.Unlock()
}
