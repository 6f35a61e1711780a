package semaphore

import (
	"context"

	"github.com/braid/braid/internal/locktrace"
)

func checkCount(n int64) {
	if n < 0 {
		panic("semaphore: negative count")
	}
}

// takeOpen is the uncontended acquisition. False means "ask under the mutex".
func (s *Semaphore) takeOpen(n int64) bool {
	for {
		free := s.open.Load()
		if n < 0 || n > min(free, s.maxRequest) || locktrace.On() {
			return false
		}
		if s.open.CompareAndSwap(free, free-n) {
			return true
		}
	}
}

// releaseOpen is the uncontended release, and false means the same.
func (s *Semaphore) releaseOpen(n int64) bool {
	for {
		free := s.open.Load()
		if free < 0 || n < 0 || n > s.size.Load()-free || locktrace.On() {
			return false
		}
		if s.open.CompareAndSwap(free, free+n) {
			return true
		}
	}
}

// trace describes a request to sync/inspect.
func (s *Semaphore) trace(call string, n int64, ticket bool) *locktrace.Entry {
	if !locktrace.On() || n == 0 {
		return nil
	}
	return locktrace.Begin(locktrace.Claim{
		Call: call, Primitive: s, Pool: locktrace.Pool{ID: s, Size: s.size.Load}, Units: n,
		Ticket: ticket, Strict: s.line.maxOvertakes == 0,
	})
}

// lock takes the mutex and moves the count under it.
func (s *Semaphore) lock() {
	s.mu.Lock()
	if s.open.Load() != guarded {
		s.free = s.open.Swap(guarded)
	}
}

func (s *Semaphore) unlock() {
	if s.line.head == nil && s.free >= 0 {
		s.open.Store(s.free)
	}
	s.mu.Unlock()
}

func (s *Semaphore) inUse() int64 { return s.size.Load() - s.free }

// admit gives a newcomer n units if it need not queue for them.
func (s *Semaphore) admit(n int64, trace *locktrace.Entry) bool {
	if n == 0 {
		return true
	}
	if n > min(s.free, s.maxRequest) || !s.line.overtake() {
		return false
	}
	s.free -= n
	trace.Hold()
	if head := s.line.head; head != nil && !s.line.mayPass(head) {
		s.serve(nil) // or a head that is waking up would hold back everyone else
	}
	return true
}

// arrive gives a newcomer n units or refuses it, or else reports that it must
// queue.
func (s *Semaphore) arrive(n int64, trace *locktrace.Entry) (mustQueue bool, err error) {
	switch size := s.size.Load(); {
	case s.admit(n, trace):
		return false, nil
	case n > s.maxRequest, n > size && size > 0: // size 0 is a pause, not a limit
		trace.End()
		return false, ErrTooLarge
	}
	return true, nil
}

func (s *Semaphore) enqueue(w *waiter, n int64) {
	s.line.enter(w, n)
	s.serve(w)
}

func (s *Semaphore) wait(ctx context.Context, n int64) error {
	checkCount(n)
	trace := s.trace("semaphore.Acquire", n, false)
	s.lock()
	mustQueue, err := s.arrive(n, trace)
	if !mustQueue {
		s.unlock()
		return err
	}
	w := s.line.queue.PushBlocking(ctx, &s.mu, request{}, trace)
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
	s.line.queue.Recycle(&s.mu, w)
	s.unlock()
	return err
}

// leave gives up w's place in the queue, or its units if it was granted.
func (s *Semaphore) leave(w *waiter) {
	if w.Granted() {
		s.undo(w.Value.units, w.Trace())
		return
	}
	s.line.remove(w)
	s.serve(nil)
}

func (s *Semaphore) releaseGuarded(n int64) {
	checkCount(n)
	s.lock()
	defer s.unlock()
	s.giveBack(n)
	locktrace.Release(s, n, s.inUse())
	s.serve(nil)
}

// undo gives back the n units of one particular request.
func (s *Semaphore) undo(n int64, trace *locktrace.Entry) {
	s.giveBack(n)
	trace.End()
	locktrace.Release(s, 0, s.inUse())
	s.serve(nil)
}

func (s *Semaphore) giveBack(n int64) {
	if n > s.inUse() {
		panic("semaphore: released more than held")
	}
	s.free += n
}

// serve hands free units to waiters. awake, if not nil, is the caller's own.
//
// Granting units to a sleeping goroutine leaves them idle until it runs, and
// sends everyone else to sleep behind it. So a head that may still be
// overtaken is only nudged, and serves the queue itself when it wakes.
func (s *Semaphore) serve(awake *waiter) {
	for w := s.line.head; w != nil; w = s.line.head {
		if w.Value.units > s.free {
			if w = s.line.smallest(); w == nil || w.Value.units > s.free || !s.line.overtake() {
				return
			}
		} else if w != awake && w.IsBlocking() && s.line.mayPass(w) {
			if s.waking == nil {
				s.waking = w
				w.Wake()
			}
			return
		}
		if w != awake && w.IsBlocking() {
			s.waking = w
		}
		s.free -= w.Value.units
		s.line.grant(w)
	}
}
