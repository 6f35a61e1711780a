// Package waitq is the queue of waiting callers behind the in-process
// primitives.
//
// A waiter leaves its queue under the primitive's [Mutex], in exactly one of
// two ways: it is granted, or it is removed. That is what settles a
// cancellation racing a grant.
//
// There are two kinds of waiter. A ticket's channel is given to the user to
// select on, and a grant closes it. A sleeper is a goroutine inside a blocking
// method. It takes the mutex again whenever it wakes, so it can also be nudged
// to look for itself, and its memory can be used again.
//
// Every wait is counted, timed and traced here, whatever its primitive.
package waitq

import (
	"context"
	"time"

	"github.com/braid/braid/internal/locktrace"
)

// A Waiter is one caller's place in a Queue.
type Waiter[T any] struct {
	Value T

	ready      chan struct{} // a ticket's
	parker     *parker       // a sleeper's
	prev, next *Waiter[T]
	arrival    time.Duration
	trace      *locktrace.Entry
	err        error // why it left with nothing, if by GrantAll or Settle
	granted    bool
	signalled  bool // since it last went to sleep
}

// Next returns the waiter behind w, or nil.
func (w *Waiter[T]) Next() *Waiter[T] { return w.next }

// Trace returns the entry that w was pushed with.
func (w *Waiter[T]) Trace() *locktrace.Entry { return w.trace }

// Granted reports whether w was granted.
func (w *Waiter[T]) Granted() bool { return w.granted }

// Err returns the error that w was answered with, or withdrew for. It needs no
// mutex once Ready is closed.
func (w *Waiter[T]) Err() error { return w.err }

// IsSleeper reports whether w came from [Queue.PushSleeper].
func (w *Waiter[T]) IsSleeper() bool { return w.parker != nil }

// Ready returns the channel that granting a ticket closes. A nil waiter stands
// for a request that did not wait, and is ready.
func (w *Waiter[T]) Ready() <-chan struct{} {
	if w == nil {
		return Closed()
	}
	return w.ready
}

// Nudge wakes a sleeper and leaves it in its queue. It does nothing more until
// the sleeper calls Rearm.
func (w *Waiter[T]) Nudge() {
	if !w.signalled {
		w.signalled = true
		w.parker.signal()
	}
}

// Rearm lets a sleeper that a nudge woke be woken again.
func (w *Waiter[T]) Rearm() { w.signalled = false }

// Sleep blocks a sleeper until it is granted or nudged, or its context ends, and
// returns ctx.Err(). Only Granted, under the mutex, tells whether it got what it
// asked for. After an error it must not sleep again.
func (w *Waiter[T]) Sleep(ctx context.Context) error { return w.parker.sleep(ctx) }

// A Queue holds waiters in order of arrival. The zero value is empty.
type Queue[T any] struct {
	front, back *Waiter[T]
	len         int
	spare       *Waiter[T] // zeroed, so it has no channel

	waits    int64
	waited   time.Duration // by those that have left
	arrivals time.Duration // the sum over those that have not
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

// PushSleeper adds a sleeper at the back. The same goroutine must Sleep, with
// the same context, and then Retire it.
func (q *Queue[T]) PushSleeper(ctx context.Context, m *Mutex, value T, trace *locktrace.Entry) *Waiter[T] {
	w := q.push(value, trace)
	w.parker = m.takeParker(ctx.Done())
	return w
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

// Remove takes w, which must be in q, out without waking it.
func (q *Queue[T]) Remove(w *Waiter[T]) {
	q.unlink(w, Now())
	w.trace.End()
}

func (q *Queue[T]) unlink(w *Waiter[T], at time.Duration) {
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
	q.waited += max(at-w.arrival, 0)
}

// Grant takes w, which must be in q, out and wakes it.
func (q *Queue[T]) Grant(w *Waiter[T]) { q.answer(w, nil, Now()) }

func (q *Queue[T]) answer(w *Waiter[T], err error, at time.Duration) {
	q.unlink(w, at)
	if w.err = err; err == nil {
		w.trace.Grant()
	} else {
		w.trace.End()
	}
	w.granted = true
	if w.IsSleeper() {
		w.Nudge()
	} else {
		close(w.ready)
	}
}

// GrantAll answers every waiter with err, which may be nil.
func (q *Queue[T]) GrantAll(err error) {
	if q.front == nil {
		return
	}
	for at := Now(); q.front != nil; {
		q.answer(q.front, err, at)
	}
}

// Settle returns w's answer. If it has none yet, it leaves q and the answer is
// reason, which must not be nil then.
func (q *Queue[T]) Settle(w *Waiter[T], reason error) error {
	if !w.granted && w.err == nil {
		w.err = reason
		q.Remove(w)
	}
	return w.err
}

// Await is the whole wait of a sleeper that is never nudged, and whose grant a
// cancellation cannot undo. It unlocks m while w sleeps, and then settles w.
func (q *Queue[T]) Await(ctx context.Context, m *Mutex, w *Waiter[T]) error {
	m.Unlock()
	err := w.Sleep(ctx)
	m.Lock()
	return q.Settle(w, err)
}

// Retire recycles a waiter that has left q, and must not be used again. It is
// optional for a ticket, whose channel is never reused.
func (q *Queue[T]) Retire(m *Mutex, w *Waiter[T]) {
	if w.IsSleeper() {
		m.returnParker(w.parker)
		w.trace.Resume()
	}
	*w = Waiter[T]{}
	q.spare = w
}
