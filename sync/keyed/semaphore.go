package keyed

import (
	"context"
	"sync"
	"time"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
	"github.com/braid/braid/sync/semaphore"
)

// ErrTooLarge is the error for a request above either limit of a [Semaphore].
// It is the same error as [semaphore.ErrTooLarge].
var ErrTooLarge = semaphore.ErrTooLarge

// A Semaphore shares a number of units among keys, with a limit for each, so that
// one busy tenant cannot crowd out the rest.
//
// The requests of a key are served in order. Keys that wait take turns, one request
// each, however many they have queued. A key at its own limit is passed over. When
// the request whose turn it is needs more units than are free, the others wait
// behind it, so every request is served provided that holders release.
//
// Create one with [NewSemaphore].
type Semaphore[K comparable] struct {
	total, perKey int64

	mu      waitq.Mutex
	free    int64
	keys    table[K, keyUnits] // those that hold or wait
	pool    sync.Pool          // of idle entries
	turns   roundRobin
	retired waitq.Stats // of the entries that have been removed
}

// NewSemaphore returns a semaphore of total units, of which one key may hold
// perKey. It panics if either is less than 1.
func NewSemaphore[K comparable](total, perKey int64) *Semaphore[K] {
	if total < 1 || perKey < 1 {
		panic("keyed: semaphore limit below 1")
	}
	return &Semaphore[K]{total: total, perKey: min(perKey, total), free: total}
}

// Acquire takes n units for a key, waiting until it can or ctx ends. On an error,
// ctx.Err() or [ErrTooLarge], it has taken nothing. A context that has already
// ended fails even if the units are free. It panics if n is negative.
func (s *Semaphore[K]) Acquire(ctx context.Context, key K, n int64) error {
	checkCount(n)
	if err := ctx.Err(); err != nil || n == 0 {
		return err
	}
	if s.tooLarge(n) {
		return ErrTooLarge
	}
	e := s.lockKey(key)
	defer s.mu.Unlock()
	trace := s.trace("keyed.Acquire", e, n, false)
	if s.admit(&e.state, n, trace) {
		return nil
	}
	w := e.state.queue.PushBlocking(ctx, &s.mu, n, trace)
	s.update(e)
	s.mu.Unlock()
	err := w.Park(ctx)
	s.mu.Lock()
	s.finish(e, w, err == nil)
	return err
}

// TryAcquire takes n units for a key if Acquire would not wait, and reports
// whether it did. It panics if n is negative.
func (s *Semaphore[K]) TryAcquire(key K, n int64) bool {
	if checkCount(n); n == 0 || s.tooLarge(n) {
		return n == 0
	}
	e := s.lockKey(key)
	defer s.mu.Unlock()
	if s.admit(&e.state, n, s.trace("keyed.TryAcquire", e, n, false)) {
		return true
	}
	s.removeIfIdle(e)
	return false
}

// Release returns n units of a key, from any goroutine. It panics if n is negative
// or more than the key holds.
func (s *Semaphore[K]) Release(key K, n int64) {
	if checkCount(n); n == 0 {
		return
	}
	hash := hashOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.giveBack(s.keys.find(key, hash), n, n)
}

// Request joins the queue for n units of a key without waiting. Its one error is
// [ErrTooLarge]. It panics if n is negative.
func (s *Semaphore[K]) Request(key K, n int64) (*Ticket, error) {
	if checkCount(n); s.tooLarge(n) {
		return nil, ErrTooLarge
	}
	r := &unitRequest[K]{sem: s, units: n}
	if n > 0 {
		r.entry = s.lockKey(key)
		defer s.mu.Unlock()
		r.trace = s.trace("keyed.Request", r.entry, n, true)
		if !s.admit(&r.entry.state, n, r.trace) {
			r.waiter = r.entry.state.queue.PushTicket(n, r.trace)
			s.update(r.entry)
		}
	}
	return &Ticket{request: r, ready: r.waiter.Ready()}, nil
}

// A unitRequest is what a semaphore's ticket stands for.
type unitRequest[K comparable] struct {
	sem    *Semaphore[K]
	entry  *entry[K, keyUnits]
	units  int64
	waiter *waiter // nil if the units were free on arrival
	trace  *locktrace.Entry
}

func (r *unitRequest[K]) release() {
	if r.units == 0 {
		return
	}
	r.sem.mu.Lock()
	defer r.sem.mu.Unlock()
	if r.waiter != nil {
		r.sem.finish(r.entry, r.waiter, false)
		return
	}
	r.trace.End()
	r.sem.giveBack(r.entry, r.units, 0)
}

// SemaphoreStats describes a [Semaphore] at one instant, over all its keys.
type SemaphoreStats struct {
	Size  int64 // units that exist
	InUse int64 // units held
	Keys  int   // keys that hold or want some

	Waiting int           // requests in the queues
	Waits   int64         // requests that have ever had to wait, including those waiting now
	Waited  time.Duration // the total time of those waits, so far
}

// Stats returns the semaphore's current figures. It visits every key in use.
func (s *Semaphore[K]) Stats() SemaphoreStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.retired
	for e := range s.keys.all() {
		q = q.Plus(e.state.queue.Stats())
	}
	return SemaphoreStats{
		Size: s.total, InUse: s.total - s.free, Keys: s.keys.len,
		Waiting: q.Waiting, Waits: q.Waits, Waited: q.Waited,
	}
}

func (s *Semaphore[K]) tooLarge(n int64) bool {
	if s.total == 0 {
		panic("keyed: Semaphore not made by NewSemaphore")
	}
	return n > s.perKey
}

func checkCount(n int64) {
	if n < 0 {
		panic("keyed: negative count")
	}
}

// trace describes a request to sync/inspect.
func (s *Semaphore[K]) trace(call string, e *entry[K, keyUnits], n int64, ticket bool) *locktrace.Entry {
	if !locktrace.On() {
		return nil
	}
	return locktrace.Begin(locktrace.Claim{
		Call: call, Primitive: s, Key: e.key, Units: n, Ticket: ticket, Strict: true,
		Pool:   locktrace.Pool{ID: e, Size: func() int64 { return s.perKey }},
		Parent: locktrace.Pool{ID: s, Size: func() int64 { return s.total }},
	})
}
