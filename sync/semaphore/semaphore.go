// Package semaphore provides a weighted, or k-out-of-l, semaphore: a number of
// units, such as bytes or connections, that goroutines take several at a time.
//
// Acquire, TryAcquire and Release have the signatures of
// golang.org/x/sync/semaphore. Unlike there, a request that can never fit
// fails at once, a wait can be a select case, the size can change, and a
// request that fits may pass the head of the queue a bounded number of times.
//
// A release happens before every acquisition that uses the released units.
package semaphore

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/waitq"
)

// ErrTooLarge is the error for a request above the semaphore's [MaxRequest], or
// above its size unless that is 0.
var ErrTooLarge = errors.New("semaphore: request too large")

const defaultOvertakes = 16

// An Option configures [New].
type Option func(*Semaphore)

// MaxRequest refuses requests for more than k units. By default only the size
// limits a request. It panics if k is less than 1.
func MaxRequest(k int64) Option {
	if k < 1 {
		panic("semaphore: MaxRequest below 1")
	}
	return func(s *Semaphore) { s.maxRequest = k }
}

// Overtake lets at most n later requests pass the one at the head of the
// queue. The default is 16, and 0 is strict FIFO. It panics if n is negative.
//
// Overtaking puts idle units to use while a large request waits, and lets a
// running goroutine go on where it would have slept until another woke.
func Overtake(n int) Option {
	if n < 0 {
		panic("semaphore: negative Overtake")
	}
	return func(s *Semaphore) { s.waiters.maxOvertakes = n }
}

// guarded is the value of Semaphore.fastFree while the mutex guards the count.
const guarded = -1

// A Semaphore shares a number of units among goroutines. Every request is
// served, provided that holders release. Create one with [New].
type Semaphore struct {
	// fastFree is the number of free units while the fast paths may change it: when
	// nobody waits, and no more are in use than exist. Otherwise it has the value
	// guarded, and the number is in free.
	//
	// Counting free units, not used ones, makes one compare-and-swap a whole
	// acquisition: it cannot act on a size that Resize has since replaced.
	fastFree   atomic.Int64
	size       atomic.Int64 // written under mu
	maxRequest int64

	mu      waitq.Mutex
	free    int64 // negative after shrinking below what is in use
	waiters waitList

	// waking is a blocking waiter that has been woken, and will serve the queue when it runs.
	waking *waiter
}

// New returns a semaphore of size units, all free. With 0 it starts paused, as
// described at [Semaphore.Resize]. It panics if size is negative.
func New(size int64, opts ...Option) *Semaphore {
	s := &Semaphore{maxRequest: math.MaxInt64, waiters: waitList{maxOvertakes: defaultOvertakes}}
	for _, opt := range opts {
		opt(s)
	}
	s.Resize(size)
	return s
}

// Acquire takes n units, waiting until they are free or ctx ends. On an error,
// ctx.Err() or [ErrTooLarge], it has taken nothing. A context that has already
// ended fails even if the units are free. It panics if n is negative.
func (s *Semaphore) Acquire(ctx context.Context, n int64) error {
	if err := ctx.Err(); err != nil {
		checkCount(n)
		return err
	}
	if s.acquireFast(n) {
		return nil
	}
	return s.acquireSlow(ctx, n)
}

// TryAcquire takes n units if it can without waiting, and reports whether it
// did. Passing a waiter counts against [Overtake]. It panics if n is negative.
func (s *Semaphore) TryAcquire(n int64) bool {
	if s.acquireFast(n) {
		return true
	}
	checkCount(n)
	trace := s.trace("semaphore.TryAcquire", n, false)
	s.lock()
	defer s.unlock()
	return s.admit(n, trace)
}

// Release returns n units, from any goroutine. It panics if n is negative or
// more than are in use.
func (s *Semaphore) Release(n int64) {
	if !s.releaseFast(n) {
		s.releaseSlow(n)
	}
}

// Resize changes the number of units. It revokes nothing: after shrinking,
// more than size may be in use until holders release. A queued request for more
// than size blocks nobody, and waits for growth or cancellation.
//
// A size of 0 pauses the semaphore: new requests queue too, and only
// [MaxRequest] refuses one. Resize panics if size is negative.
func (s *Semaphore) Resize(size int64) {
	if size < 0 {
		panic("semaphore: negative size")
	}
	s.lock()
	defer s.unlock()
	s.free += size - s.size.Swap(size)
	s.waiters.resize(size)
	s.serve(nil)
}

// Stats describes a semaphore at one instant.
type Stats struct {
	Size  int64 // units that exist
	InUse int64 // units held; above Size only after shrinking

	Waiting int           // requests in the queue
	Waits   int64         // requests that have ever had to wait, including those waiting now
	Waited  time.Duration // the total time of those waits, so far
}

// Stats returns the semaphore's current figures.
func (s *Semaphore) Stats() Stats {
	s.lock()
	defer s.unlock()
	q := s.waiters.queue.Stats()
	return Stats{Size: s.size.Load(), InUse: s.inUse(), Waiting: q.Waiting, Waits: q.Waits, Waited: q.Waited}
}
