// Package waitq is the queue of waiting callers behind the in-process
// primitives. Every wait is counted, timed and traced here.
//
// A waiter leaves its queue under the primitive's [Mutex], and only once: it is
// granted, failed or removed. So a cancellation that races a grant has one winner.
//
// There are two kinds of waiter. That of a ticket has a channel for the user to
// select on, which a grant closes. A blocking waiter is a goroutine parked inside
// a method such as Acquire:
//
//	w := q.PushBlocking(ctx, &mu, value, trace)
//	mu.Unlock()
//	err := w.Park(ctx)
//	mu.Lock()
//	err = q.Settle(w, err)
//	q.Recycle(&mu, w)
//
// Since it takes the mutex again, it can also be woken without a grant, to try
// for itself, and its memory can be reused.
package waitq

import (
	"context"
	"time"

	"github.com/braid/braid/internal/locktrace"
)

// A Queue holds waiters in order of arrival. The zero value is empty.
type Queue[T any] struct {
	front, back *Waiter[T]
	len         int
	spare       *Waiter[T] // zeroed, so it has no channel

	waits    int64
	waited   time.Duration // the total wait of those that have left
	arrivals time.Duration // the sum of the arrival times of those that have not
}

// Len returns the number of waiters.
func (q *Queue[T]) Len() int { return q.len }

// Front returns the oldest waiter, or nil.
func (q *Queue[T]) Front() *Waiter[T] { return q.front }

// PushTicket adds a ticket's waiter at the back.
func (q *Queue[T]) PushTicket(value T, trace *locktrace.Entry) *Waiter[T] {
	w := q.push(value, trace)
	w.ready = make(chan struct{})
	return w
}

// PushBlocking adds a blocking waiter at the back. The same goroutine must Park it,
// with the same context, and then Recycle it.
func (q *Queue[T]) PushBlocking(ctx context.Context, m *Mutex, value T, trace *locktrace.Entry) *Waiter[T] {
	w := q.push(value, trace)
	w.parker = m.takeParker(ctx.Done())
	return w
}

// Remove takes w, which must be in q, out without waking it.
func (q *Queue[T]) Remove(w *Waiter[T]) {
	q.unlink(w, Now())
	w.trace.End()
}

// Grant takes w, which must be in q, out and wakes it.
func (q *Queue[T]) Grant(w *Waiter[T]) { q.answer(w, nil, Now()) }

// GrantAll grants every waiter.
func (q *Queue[T]) GrantAll() { q.answerAll(nil) }

// FailAll takes every waiter out, and wakes it with err, which must not be nil.
func (q *Queue[T]) FailAll(err error) { q.answerAll(err) }

// Settle returns the outcome of w's wait: nil if it was granted, or the error that
// it failed with. If it is still in q, it fails now with reason, which must not be
// nil then, and is not woken.
func (q *Queue[T]) Settle(w *Waiter[T], reason error) error {
	if !w.granted && w.err == nil {
		w.err = reason
		q.Remove(w)
	}
	return w.err
}

// Await unlocks m, parks w, locks m again and settles w. It suits a primitive that
// never calls Wake, and whose grants stand even if the context has ended.
func (q *Queue[T]) Await(ctx context.Context, m *Mutex, w *Waiter[T]) error {
	m.Unlock()
	err := w.Park(ctx)
	m.Lock()
	return q.Settle(w, err)
}

// Recycle keeps the memory of a waiter that has left q, and must not be used again.
// It is optional for a ticket, whose channel is never reused.
func (q *Queue[T]) Recycle(m *Mutex, w *Waiter[T]) {
	if w.IsBlocking() {
		m.returnParker(w.parker)
		w.trace.Resume()
	}
	*w = Waiter[T]{}
	q.spare = w
}

func (q *Queue[T]) push(value T, trace *locktrace.Entry) *Waiter[T] {
	w := q.spare
	if w == nil {
		w = new(Waiter[T])
	}
	q.spare = nil
	w.Value, w.prev, w.trace, w.arrival = value, q.back, trace, Now()
	if q.back == nil {
		q.front = w
	} else {
		q.back.next = w
	}
	q.back = w
	q.len++
	q.waits++
	q.arrivals += w.arrival
	trace.Wait()
	return w
}

func (q *Queue[T]) unlink(w *Waiter[T], now time.Duration) {
	if w.prev == nil {
		q.front = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		q.back = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.prev, w.next = nil, nil
	q.len--
	q.arrivals -= w.arrival
	q.waited += max(now-w.arrival, 0)
}

// answer grants w, or fails it if err is not nil.
func (q *Queue[T]) answer(w *Waiter[T], err error, now time.Duration) {
	q.unlink(w, now)
	w.granted, w.err = err == nil, err
	if w.granted {
		w.trace.Grant()
	} else {
		w.trace.End()
	}
	if w.IsBlocking() {
		w.Wake()
	} else {
		close(w.ready)
	}
}

func (q *Queue[T]) answerAll(err error) {
	if q.front == nil {
		return // without reading the clock
	}
	for now := Now(); q.front != nil; {
		q.answer(q.front, err, now)
	}
}
