package slot

import (
	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// A Turn is a request for sole use of a slot's buffer, which can be waited for
// in a select. It must be committed or released; deferring Release covers both.
type Turn[T any] struct {
	slot    *Slot[T]
	who     side
	waiter  *waitq.Waiter[*T] // nil if answered on arrival
	ready   <-chan struct{}
	refused bool // on arrival
	ended   bool // written under the slot's mutex
}

// RequestPut asks, without waiting, for the buffer once it is empty. The buffer
// is as the last turn left it, so its memory can be used again; only
// [Slot.Take] clears it.
func (s *Slot[T]) RequestPut() *Turn[T] { return s.issue(new(Turn[T]), producer) }

// RequestTake asks, without waiting, for the buffer once it is full.
func (s *Slot[T]) RequestTake() *Turn[T] { return s.issue(new(Turn[T]), consumer) }

func (s *Slot[T]) issue(t *Turn[T], who side) *Turn[T] {
	t.slot, t.who = s, who
	s.mu.Lock()
	switch {
	case s.refuses(t.who):
		t.refused = true
	case s.next == t.who && !s.lent:
		s.lent = true
		if locktrace.On() {
			s.trace(who, true).Hold()
		}
	default:
		t.waiter = s.queues[t.who].PushTicket(nil, s.trace(who, true))
	}
	s.mu.Unlock()
	t.ready = t.waiter.Ready()
	return t
}

// Ready returns a channel that is closed once the turn holds the buffer, or
// once [Slot.Close] means that it never will. Buffer tells which.
func (t *Turn[T]) Ready() <-chan struct{} { return t.ready }

// Buffer returns the slot's buffer, which is the caller's alone until Commit or
// Release, or else [ErrClosed]. It panics if the turn is not ready or has ended.
func (t *Turn[T]) Buffer() (*T, error) {
	if !t.holds() {
		return nil, ErrClosed
	}
	return &t.slot.buffer, nil
}

// Commit ends the turn, and marks the slot full after a put or empty after a
// take. It returns [ErrClosed], and delivers nothing, if Buffer would or if the
// slot was closed during a put. It panics if the turn is not ready or has ended.
func (t *Turn[T]) Commit() error {
	s := t.slot
	s.mu.Lock()
	defer s.mu.Unlock()
	held := t.holds()
	t.end()
	if !held {
		return ErrClosed
	}
	var err error
	if s.refuses(t.who) {
		err = ErrClosed
	} else {
		s.next = t.who.other()
	}
	s.takeBack()
	return err
}

// Release ends the turn, or leaves the queue, and the slot stays as full or
// empty as it was. It does not undo writes to the buffer. After Commit or
// Release it does nothing.
func (t *Turn[T]) Release() {
	s := t.slot
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case t.ended:
		return
	case t.waiting():
		s.queues[t.who].Remove(t.waiter)
	case t.holds():
		s.takeBack()
	}
	t.end()
}

// takeBack ends the loan of the buffer. It needs the mutex.
func (s *Slot[T]) takeBack() {
	s.lent = false
	locktrace.ReleaseAll(s)
	s.serve()
}

func (t *Turn[T]) end() {
	t.ended = true
	if t.waiter != nil {
		t.slot.queues[t.who].Recycle(&t.slot.mu, t.waiter)
	}
}

// waiting reports whether the turn is still queued. It needs no mutex, since the
// outcome is written before Ready is closed.
func (t *Turn[T]) waiting() bool {
	select {
	case <-t.Ready():
		return false
	default:
		return true
	}
}

// holds reports whether a ready turn got the buffer.
func (t *Turn[T]) holds() bool {
	if t.ended || t.waiting() {
		panic("slot: use of a turn that is not ready or has ended")
	}
	return !t.refused && (t.waiter == nil || t.waiter.Err() == nil)
}
