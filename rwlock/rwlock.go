// Package rwlock provides reader-writer locks whose waits can be cancelled or
// selected on.
//
// In each, a writer excludes everyone and readers share. They have the same
// methods, and differ in who goes first when both sides want the lock:
//
//   - [ReaderFirst] never keeps a reader waiting for a writer that only waits.
//   - [WriterFirst] lets no reader in while a writer waits.
//   - [Fair] starves neither side. Choose it unless you need one of the others.
//
// The zero value of each is unlocked, and none may be copied after first use.
// A lock is not tied to a goroutine: one may lock it and another unlock it.
//
// An Unlock happens before every later acquisition, and an RUnlock before every
// later write acquisition. Readers are not ordered among themselves, so the
// race detector reports a write made under a read lock.
package rwlock

import (
	"context"
	"sync"
)

// ReaderFirst is a lock whose readers wait only for a writer that holds it, so
// a reader may safely take it again. Overlapping readers can starve writers.
type ReaderFirst struct{ lock[favourReaders] }

// WriterFirst is a lock that no reader enters while a writer waits. A stream of
// writers can starve readers, and a reader that takes it again can deadlock.
type WriterFirst struct{ lock[favourWriters] }

// Fair is a lock that starves neither side.
//
// A reader waits for at most one writer's turn: when a writer unlocks, every
// waiting reader enters. Writers queue in order, and new readers wait behind
// them, so a reader that takes the lock again can deadlock. The exception is
// the moment while the first writer in the queue is waking up, when running
// goroutines may take the lock before it: for about 250 µs, and at most 4,096
// times.
type Fair struct{ lock[favourNeither] }

// A policy says who goes first.
type policy uint8

const (
	readerFirst policy = iota
	writerFirst
	fair
)

// The policy is a type parameter because a zero value cannot carry a field.
type (
	favourReaders struct{}
	favourWriters struct{}
	favourNeither struct{}
)

func (favourReaders) policy() policy { return readerFirst }
func (favourWriters) policy() policy { return writerFirst }
func (favourNeither) policy() policy { return fair }

// lock holds the exported methods, and their uncontended paths.
type lock[P interface{ policy() policy }] struct {
	favour P
	core   core
}

// Lock takes the lock for writing, waiting until it can or ctx ends. On an
// error, which is ctx.Err(), it holds nothing and the readers that it held back
// go ahead. A context that has already ended fails even if the lock is free.
func (l *lock[P]) Lock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.core.enterWrite(0, writing) {
		return nil
	}
	return l.core.wait(ctx, l.favour.policy(), write)
}

// TryLock takes the lock for writing if Lock would not wait, and reports
// whether it did.
func (l *lock[P]) TryLock() bool { return l.core.try(l.favour.policy(), write) }

// Unlock ends a write. It panics if the lock is not held for writing.
func (l *lock[P]) Unlock() {
	if !l.core.state.CompareAndSwap(writing, 0) {
		l.core.unlock(l.favour.policy())
	}
}

// RLock takes the lock for reading, waiting until it can or ctx ends. On an
// error, which is ctx.Err(), it holds nothing. A context that has already ended
// fails even if the lock is free.
func (l *lock[P]) RLock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s := l.core.state.Load(); s&(writing|writersWait) == 0 && l.core.enterRead(s, s+oneReader) {
		return nil
	}
	return l.core.wait(ctx, l.favour.policy(), read)
}

// TryRLock takes the lock for reading if RLock would not wait, and reports
// whether it did.
func (l *lock[P]) TryRLock() bool { return l.core.try(l.favour.policy(), read) }

// RUnlock ends one read. It panics if the lock is not held for reading.
func (l *lock[P]) RUnlock() {
	if s := l.core.exitRead(); s != 0 && s < oneReader {
		l.core.afterLastReader(l.favour.policy(), s)
	}
}

// RequestLock asks for the write lock without waiting for it.
func (l *lock[P]) RequestLock() *Ticket { return l.issue(&Ticket{mode: write}) }

// RequestRLock asks for a read lock without waiting for it.
func (l *lock[P]) RequestRLock() *Ticket { return l.issue(&Ticket{mode: read}) }

// Locker returns the write side as a [sync.Locker], whose Lock cannot be
// cancelled.
func (l *lock[P]) Locker() sync.Locker { return &locker{l.Lock, l.Unlock} }

// RLocker returns the read side as a [sync.Locker], whose Lock cannot be
// cancelled.
func (l *lock[P]) RLocker() sync.Locker { return &locker{l.RLock, l.RUnlock} }

type locker struct {
	lock   func(context.Context) error
	unlock func()
}

func (l *locker) Lock()   { _ = l.lock(context.Background()) } // fails only if the context ends
func (l *locker) Unlock() { l.unlock() }
