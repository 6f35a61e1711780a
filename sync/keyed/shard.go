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
	shared bool // it has had two pins at once, so core may have Stats to keep

	core rwcore.Core
}

const shardBits = 6

// A shard has the keys whose hashes start alike. Its mutex is taken before a
// key's own, and is never held during a wait.
type shard[K comparable] struct {
	mu sync.Mutex

	// One key of the shard can be held for writing without an entry, so that a writer
	// whom nobody competes with touches only the mutex's cache line. It gets an entry
	// as soon as a second caller wants it.
	inlineHeld bool
	inlineKey  K // only while inlineHeld; it is not in keys

	keys    table[K, keyLock]
	retired waitq.Stats // of the entries that have been removed
	_       [88]byte    // keeps the next shard off these cache lines
}

func (l *Lock[K]) shardOf(hash uint64) *shard[K] {
	shards := l.shards.Load()
	if shards == nil {
		l.shards.CompareAndSwap(nil, new([1 << shardBits]shard[K]))
		shards = l.shards.Load()
	}
	return &shards[hash>>(64-shardBits)]
}

// pin returns the entry of a key, and keeps it until unpin or release. With mayLock,
// if the key is unused, it may lock it for writing without an entry, and return nil.
func (l *Lock[K]) pin(key K, hash uint64, mayLock bool) *entry[K, keyLock] {
	s := l.shardOf(hash)
	s.mu.Lock()
	if s.isInline(key) {
		s.moveInlineToTable(hash, &l.pool)
	}
	e := s.keys.find(key, hash)
	switch {
	case e != nil:
		e.state.pins++
		e.state.shared = true
	case mayLock && !s.inlineHeld:
		s.inlineHeld, s.inlineKey = true, key
	default:
		e = s.keys.add(key, hash, &l.pool)
		e.state.pins = 1
	}
	s.mu.Unlock()
	return e
}

func (l *Lock[K]) unpin(e *entry[K, keyLock]) {
	s := l.shardOf(e.hash)
	s.mu.Lock()
	s.unpin(e, &l.pool)
	s.mu.Unlock()
}

// heldEntry returns the entry of a key that must be held for writing.
func (l *Lock[K]) heldEntry(key K) *entry[K, keyLock] {
	hash := hashOf(key)
	s := l.shardOf(hash)
	s.mu.Lock()
	if s.isInline(key) {
		s.moveInlineToTable(hash, &l.pool)
	}
	e := s.mustHold(key, hash, rwcore.Write)
	s.mu.Unlock()
	return e
}

// release ends a hold on a key, and the holder's pin. Its result is that of
// [rwcore.Core.Release].
func (l *Lock[K]) release(key K, m rwcore.Mode) (convoy bool) {
	hash := hashOf(key)
	s := l.shardOf(hash)
	s.mu.Lock()
	if m == rwcore.Write && s.isInline(key) {
		s.clearInline()
	} else {
		e := s.mustHold(key, hash, m)
		if m == rwcore.Read || !e.state.core.UnlockFast() {
			convoy = e.state.core.Release(rwcore.Fair, m)
		}
		s.unpin(e, &l.pool)
	}
	s.mu.Unlock()
	return convoy
}

// The methods below need the shard's mutex.

func (s *shard[K]) isInline(key K) bool { return s.inlineHeld && s.inlineKey == key }

func (s *shard[K]) clearInline() {
	var none K // or an idle shard would keep the key alive
	s.inlineHeld, s.inlineKey = false, none
}

// moveInlineToTable gives the inline key an entry, pinned and locked on its holder's behalf.
func (s *shard[K]) moveInlineToTable(hash uint64, pool *sync.Pool) {
	e := s.keys.add(s.inlineKey, hash, pool)
	e.state.pins = 1
	e.state.core.Try(rwcore.Fair, rwcore.Write, nil)
	s.clearInline()
}

// mustHold returns the entry of a key that is held in mode m. If there is none, it
// unlocks the mutex and panics.
func (s *shard[K]) mustHold(key K, hash uint64, m rwcore.Mode) *entry[K, keyLock] {
	if e := s.keys.find(key, hash); e != nil && e.state.core.Held(m) {
		return e
	}
	s.mu.Unlock()
	if m == rwcore.Write {
		panic("keyed: Unlock of a key not held for writing")
	}
	panic("keyed: RUnlock of a key not held for reading")
}

func (s *shard[K]) unpin(e *entry[K, keyLock], pool *sync.Pool) {
	if e.state.pins--; e.state.pins > 0 {
		return
	}
	if e.state.shared {
		s.retired, e.state.shared = s.retired.Plus(e.state.core.TakeStats()), false
	}
	s.keys.remove(e, pool)
}
