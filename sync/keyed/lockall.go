package keyed

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"unsafe"

	"github.com/braid/braid/internal/rwcore"
)

// fewKeys is how many keys a call can take without allocating.
const fewKeys = 8

// The names that sync/inspect shows for the calls that take several keys.
const (
	lockAllCall        = "keyed.LockAll"
	requestLockAllCall = "keyed.RequestLockAll"
)

// LockAll takes every one of keys for writing. They may come in any order and
// with repeats: calls of LockAll never deadlock with one another, and none starves.
// It may hold some of the keys while it waits for the rest. On an error, which
// is ctx.Err(), it holds none.
func (l *Lock[K]) LockAll(ctx context.Context, keys ...K) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries := l.pinAll(make([]*entry[K, keyLock], 0, fewKeys), keys)
	for i, e := range entries {
		if e.state.core.LockFast() {
			continue
		}
		if err := l.wait(ctx, lockAllCall, e, rwcore.Write); err != nil {
			for _, held := range entries[:i] {
				l.release(held.key, rwcore.Write)
			}
			for _, wanted := range entries[i+1:] {
				l.unpin(wanted)
			}
			return err
		}
	}
	return nil
}

// UnlockAll ends the write of every one of keys, which may come in any order and
// with repeats. It panics, and unlocks none, if one is not held for writing.
func (l *Lock[K]) UnlockAll(keys ...K) {
	entries := make([]*entry[K, keyLock], 0, fewKeys)
	for _, key := range keys {
		entries = append(entries, l.heldEntry(key))
	}
	slices.SortFunc(entries, byAddress)
	convoy := false
	for _, e := range slices.Compact(entries) {
		convoy = l.release(e.key, rwcore.Write) || convoy
	}
	if convoy {
		runtime.Gosched() // only now that no key is held
	}
}

// pinAll pins each distinct key once, and returns the entries in the order in
// which to lock them. It uses the memory of entries, which is empty.
func (l *Lock[K]) pinAll(entries []*entry[K, keyLock], keys []K) []*entry[K, keyLock] {
	hashes := make([]uint64, 0, fewKeys)
	for _, key := range keys {
		hashes = append(hashes, hashOf(key)) // any panic comes before the first pin
	}
	for i, key := range keys {
		entries = append(entries, l.pin(key, hashes[i], false))
	}
	slices.SortFunc(entries, byAddress)
	for i := 1; i < len(entries); i++ {
		if entries[i] == entries[i-1] {
			l.unpin(entries[i])
		}
	}
	return slices.Compact(entries)
}

// byAddress is the order that prevents deadlock. Keys have no order of their own,
// and their hashes will not do, since different keys can share one. But callers
// that want a key at the same time pin the same entry, and that does not move.
func byAddress[K comparable](a, b *entry[K, keyLock]) int {
	return cmp.Compare(uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(b)))
}
