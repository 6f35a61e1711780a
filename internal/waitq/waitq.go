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
package waitq

import (
	"context"
	"sync"
)

// Closed is a channel that is always ready, for a request that did not wait.
var Closed = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// A Mutex guards all the queues of one primitive. Every method of [Queue] and
// [Waiter] except Sleep and Ready needs it held.
type Mutex struct {
	sync.Mutex

	// A channel belongs to the synctest bubble that made it, so one kept in a
	// sync.Pool, or in an idle lock, would crash the next bubble. spare is kept
	// only while some goroutine is still a sleeper here: until that one has
	// left, its bubble cannot have ended.
	sleepers int
	spare    chan struct{}
}

// A Waiter is one caller's place in a Queue.
type Waiter[T any] struct {
	Value T

	wake       chan struct{}
	prev, next *Waiter[T]
	sleeper    bool
	granted    bool
	signalled  bool // wake has been sent to, so its one place may be taken
}

// Next returns the waiter behind w, or nil.
func (w *Waiter[T]) Next() *Waiter[T] { return w.next }

// Granted reports whether w was granted.
func (w *Waiter[T]) Granted() bool { return w.granted }

// IsSleeper reports whether w came from [Queue.PushSleeper].
func (w *Waiter[T]) IsSleeper() bool { return w.sleeper }

// Ready returns the channel that granting a ticket closes. A nil waiter stands
// for a request that did not wait, and is ready.
func (w *Waiter[T]) Ready() <-chan struct{} {
	if w == nil {
		return Closed
	}
	return w.wake
}

// Nudge wakes a sleeper and leaves it in its queue. It does nothing more until
// the sleeper calls Rearm.
func (w *Waiter[T]) Nudge() {
	if !w.signalled {
		w.signalled = true
		w.wake <- struct{}{}
	}
}

// Rearm lets a sleeper that a nudge woke be woken again.
func (w *Waiter[T]) Rearm() { w.signalled = false }

// Sleep blocks a sleeper until it is granted or nudged, or ctx ends. Only
// Granted, under the mutex, tells whether it got what it asked for.
func (w *Waiter[T]) Sleep(ctx context.Context) {
	done := ctx.Done()
	if done == nil {
		<-w.wake // half the cost of a select
		return
	}
	select {
	case <-w.wake:
	case <-done:
	}
}

// A Queue holds waiters in order of arrival. The zero value is empty.
type Queue[T any] struct {
	front, back *Waiter[T]
	len         int
	spare       *Waiter[T] // zeroed, so it has no channel
}

// Len returns the number of waiters.
func (q *Queue[T]) Len() int { return q.len }

// Front returns the oldest waiter, or nil.
func (q *Queue[T]) Front() *Waiter[T] { return q.front }

// PushTicket adds a ticket's waiter at the back.
func (q *Queue[T]) PushTicket(value T) *Waiter[T] {
	return q.push(value, make(chan struct{}))
}

// PushSleeper adds a sleeper at the back. The same goroutine must Retire it.
func (q *Queue[T]) PushSleeper(m *Mutex, value T) *Waiter[T] {
	wake := m.spare
	if wake == nil {
		wake = make(chan struct{}, 1)
	}
	m.spare = nil
	m.sleepers++
	w := q.push(value, wake)
	w.sleeper = true
	return w
}

func (q *Queue[T]) push(value T, wake chan struct{}) *Waiter[T] {
	w := q.spare
	if w == nil {
		w = new(Waiter[T])
	}
	q.spare = nil
	w.Value, w.wake, w.prev = value, wake, q.back
	if q.back == nil {
		q.front = w
	} else {
		q.back.next = w
	}
	q.back = w
	q.len++
	return w
}

// Remove takes w, which must be in q, out without waking it.
func (q *Queue[T]) Remove(w *Waiter[T]) {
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
}

// Grant takes w, which must be in q, out and wakes it.
func (q *Queue[T]) Grant(w *Waiter[T]) {
	q.Remove(w)
	w.granted = true
	if w.sleeper {
		w.Nudge()
	} else {
		close(w.wake)
	}
}

// Retire recycles a sleeper that has left q. It must not be used again.
func (q *Queue[T]) Retire(m *Mutex, w *Waiter[T]) {
	m.sleepers--
	switch {
	case m.sleepers == 0:
		m.spare = nil
	case len(w.wake) == 0:
		m.spare = w.wake
	}
	*w = Waiter[T]{}
	q.spare = w
}
