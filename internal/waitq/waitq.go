// Package waitq is the queue of sleeping callers behind every in-process
// primitive.
//
// A primitive guards its queues with a mutex of its own. A waiter leaves its
// queue under that mutex, in exactly one of two ways: it is granted, or it is
// removed. That is what settles a cancellation racing a grant.
package waitq

import "context"

// Closed is a channel that is always ready, for a request that did not wait.
var Closed = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// A Waiter is one caller's place in a Queue.
type Waiter[T any] struct {
	Value T

	// wake is closed by a grant and sent to by a nudge. It is made by the
	// caller that waits and never pooled: a channel belongs to the synctest
	// bubble that made it.
	wake       chan struct{}
	prev, next *Waiter[T]
	granted    bool
}

// Next returns the waiter behind w, or nil.
func (w *Waiter[T]) Next() *Waiter[T] { return w.next }

// Granted reports whether w was granted. The caller holds the queue's mutex.
func (w *Waiter[T]) Granted() bool { return w.granted }

// Ready returns a channel that a grant closes.
func (w *Waiter[T]) Ready() <-chan struct{} { return w.wake }

// Nudge wakes w, which stays in its queue, to compete for what it wants.
func (w *Waiter[T]) Nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Sleep blocks until w is granted or nudged, or ctx ends. If it returns false,
// a grant may still have come since: check Granted under the mutex.
func (w *Waiter[T]) Sleep(ctx context.Context) (granted bool) {
	select {
	case _, nudged := <-w.wake:
		return !nudged
	case <-ctx.Done():
		return false
	}
}

// A Queue holds waiters in order of arrival. The zero value is empty.
type Queue[T any] struct {
	front, back *Waiter[T]
	len         int
}

// Len returns the number of waiters.
func (q *Queue[T]) Len() int { return q.len }

// Front returns the oldest waiter, or nil.
func (q *Queue[T]) Front() *Waiter[T] { return q.front }

// Push adds a waiter at the back.
func (q *Queue[T]) Push(value T) *Waiter[T] {
	w := &Waiter[T]{Value: value, wake: make(chan struct{}, 1), prev: q.back}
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
	close(w.wake)
}
