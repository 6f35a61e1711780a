package semaphore

import (
	"context"

	"github.com/braid/braid/internal/locktrace"
)

// Each call first tries a fast path, which is one compare-and-swap, and otherwise
// takes a slow path under the mutex.

// acquireFast is the uncontended acquisition. If it fails, the caller must take the mutex.
func (s *Semaphore) acquireFast(n int64) bool {
	for {
		free := s.fastFree.Load()
		if n < 0 || n > min(free, s.maxRequest) || locktrace.On() {
			return false
		}
		if s.fastFree.CompareAndSwap(free, free-n) {
			return true
		}
	}
}

// releaseFast is the uncontended release, and fails in the same way.
func (s *Semaphore) releaseFast(n int64) bool {
	for {
		free := s.fastFree.Load()
		if free < 0 || n < 0 || n > s.size.Load()-free || locktrace.On() {
			return false
		}
		if s.fastFree.CompareAndSwap(free, free+n) {
			return true
		}
	}
}

// lock takes the mutex, and turns the fast paths off by moving the count to s.free.
func (s *Semaphore) lock() {
	s.mu.Lock()
	if s.fastFree.Load() != guarded {
		s.free = s.fastFree.Swap(guarded)
	}
}

// unlock turns the fast paths on again, if they could not overtake anybody.
func (s *Semaphore) unlock() {
	if s.waiters.head == nil && s.free >= 0 {
		s.fastFree.Store(s.free)
	}
	s.mu.Unlock()
}

func (s *Semaphore) acquireSlow(ctx context.Context, n int64) error {
	checkCount(n)
	trace := s.trace("semaphore.Acquire", n, false)
	s.lock()
	mustQueue, err := s.arrive(n, trace)
	if !mustQueue {
		s.unlock()
		return err
	}
	w := s.waiters.queue.PushBlocking(ctx, &s.mu, request{}, trace)
	s.enqueue(w, n)
	for err == nil && !w.Granted() {
		s.unlock()
		err = w.Park(ctx)
		s.lock()
		if s.waking == w {
			s.waking = nil
		}
		if err != nil {
			s.leave(w)
		} else {
			s.serve(w)
			w.ResetWake()
		}
	}
	s.waiters.queue.Recycle(&s.mu, w)
	s.unlock()
	return err
}

func (s *Semaphore) releaseSlow(n int64) {
	checkCount(n)
	s.lock()
	defer s.unlock()
	s.giveBack(n)
	locktrace.Release(s, n, s.inUse())
	s.serve(nil)
}

func checkCount(n int64) {
	if n < 0 {
		panic("semaphore: negative count")
	}
}

// trace describes a request to sync/inspect.
func (s *Semaphore) trace(call string, n int64, ticket bool) *locktrace.Entry {
	if !locktrace.On() || n == 0 {
		return nil
	}
	return locktrace.Begin(locktrace.Claim{
		Call: call, Primitive: s, Pool: locktrace.Pool{ID: s, Size: s.size.Load}, Units: n,
		Ticket: ticket, Strict: s.waiters.maxOvertakes == 0,
	})
}
