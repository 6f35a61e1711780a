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
// While a lock passes from one blocked goroutine to the next tens of thousands of
// times a second, Unlock and RUnlock call [runtime.Gosched] to let the next one run.
//
// An Unlock happens before every later acquisition, and an RUnlock before every
// later write acquisition. Readers are not ordered among themselves, so the
// race detector reports a write made under a read lock.
package rwlock

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/rwcore"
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
// goroutines may take the lock before it: for about 25 µs, and at most 64 times.
type Fair struct{ lock[favourNeither] }

// The policy is a type parameter because a zero value cannot carry a field.
type (
	favourReaders struct{}
	favourWriters struct{}
	favourNeither struct{}
)

func (favourReaders) policy() rwcore.Policy { return rwcore.ReaderFirst }
func (favourWriters) policy() rwcore.Policy { return rwcore.WriterFirst }
func (favourNeither) policy() rwcore.Policy { return rwcore.Fair }

// lock holds the exported methods, and their uncontended paths.
type lock[P interface{ policy() rwcore.Policy }] struct {
	favour P
	core   rwcore.Core
}

// Lock takes the lock for writing, waiting until it can or ctx ends. On an
// error, which is ctx.Err(), it holds nothing and the readers that it held back
// go ahead. A context that has already ended fails even if the lock is free.
func (l *lock[P]) Lock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.core.LockFast() {
		return nil
	}
	return l.wait(ctx, "rwlock.Lock", rwcore.Write)
}

// TryLock takes the lock for writing if Lock would not wait, and reports
// whether it did.
func (l *lock[P]) TryLock() bool { return l.try("rwlock.TryLock", rwcore.Write) }

// Unlock ends a write. It panics if the lock is not held for writing.
func (l *lock[P]) Unlock() {
	if !l.core.UnlockFast() && l.core.Release(l.favour.policy(), rwcore.Write) {
		runtime.Gosched()
	}
}

// RLock takes the lock for reading, waiting until it can or ctx ends. On an
// error, which is ctx.Err(), it holds nothing. A context that has already ended
// fails even if the lock is free.
func (l *lock[P]) RLock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.core.RLockFast() {
		return nil
	}
	return l.wait(ctx, "rwlock.RLock", rwcore.Read)
}

// TryRLock takes the lock for reading if RLock would not wait, and reports
// whether it did.
func (l *lock[P]) TryRLock() bool { return l.try("rwlock.TryRLock", rwcore.Read) }

// RUnlock ends one read. It panics if the lock is not held for reading.
func (l *lock[P]) RUnlock() {
	var convoy bool
	if locktrace.On() {
		convoy = l.core.Release(l.favour.policy(), rwcore.Read)
	} else if s, done := l.core.RUnlockFast(); !done {
		convoy = l.core.AfterLastReader(l.favour.policy(), s)
	}
	if convoy {
		runtime.Gosched()
	}
}

// RequestLock asks for the write lock without waiting for it. Select on the
// ticket's Ready, and release the ticket whichever case wins.
func (l *lock[P]) RequestLock() *Ticket { return l.issue(new(Ticket), rwcore.Write) }

// RequestRLock asks for a read lock without waiting for it. The ticket is used as
// that of RequestLock is.
func (l *lock[P]) RequestRLock() *Ticket { return l.issue(new(Ticket), rwcore.Read) }

// Stats describes a lock at one instant.
type Stats struct {
	Readers int  // read locks held
	Writing bool // whether the write lock is held

	Waiting int           // readers and writers in the queue
	Waits   int64         // requests that have ever had to wait, including those waiting now
	Waited  time.Duration // the total time of those waits, so far
}

// Stats returns the lock's current figures.
func (l *lock[P]) Stats() Stats {
	q := l.core.Stats()
	readers, writing := l.core.Holders()
	return Stats{Readers: readers, Writing: writing, Waiting: q.Waiting, Waits: q.Waits, Waited: q.Waited}
}

func (l *lock[P]) wait(ctx context.Context, call string, m rwcore.Mode) error {
	p := l.favour.policy()
	return l.core.Wait(ctx, p, m, l.trace(call, p, m, false))
}

func (l *lock[P]) try(call string, m rwcore.Mode) bool {
	p := l.favour.policy()
	return l.core.Try(p, m, l.trace(call, p, m, false))
}

// trace describes a request to sync/inspect.
func (l *lock[P]) trace(call string, p rwcore.Policy, m rwcore.Mode, ticket bool) *locktrace.Entry {
	if !locktrace.On() {
		return nil
	}
	return l.core.Trace(p, m, locktrace.Claim{Call: call, Primitive: l, Ticket: ticket})
}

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
