package waitq

import (
	"context"
	"time"

	"github.com/braid/braid/internal/locktrace"
)

// A Waiter is one caller's place in a [Queue].
type Waiter[T any] struct {
	Value T // what the primitive needs to know of the request

	ready      chan struct{} // only for a ticket
	parker     *parker       // only for a blocking call
	prev, next *Waiter[T]
	arrival    time.Duration
	trace      *locktrace.Entry
	err        error // from FailAll or Settle
	granted    bool
	woken      bool
}

// Next returns the waiter behind w, or nil.
func (w *Waiter[T]) Next() *Waiter[T] { return w.next }

// Trace returns the entry that w was pushed with.
func (w *Waiter[T]) Trace() *locktrace.Entry { return w.trace }

// Granted reports whether w got what it asked for.
func (w *Waiter[T]) Granted() bool { return w.granted }

// Err returns the error that w failed with, or nil. It needs no mutex once Ready
// is closed.
func (w *Waiter[T]) Err() error { return w.err }

// IsBlocking reports whether w came from [Queue.PushBlocking].
func (w *Waiter[T]) IsBlocking() bool { return w.parker != nil }

// Ready returns the channel that closes when a ticket is granted or failed. A nil
// waiter stands for a request that did not wait, and is ready.
func (w *Waiter[T]) Ready() <-chan struct{} {
	if w == nil {
		return Closed()
	}
	return w.ready
}

// Park blocks the caller until w is granted, failed or woken, or ctx ends, and
// returns ctx.Err(). Only Granted, under the mutex, tells whether it got what it
// asked for. After an error it must not park again.
func (w *Waiter[T]) Park(ctx context.Context) error { return w.parker.park(ctx) }

// Wake makes the Park of a blocking waiter return, and leaves it in its queue.
// Further calls do nothing until ResetWake.
func (w *Waiter[T]) Wake() {
	if !w.woken {
		w.woken = true
		w.parker.unpark()
	}
}

// Woken reports whether w has been woken since it was pushed or last reset.
func (w *Waiter[T]) Woken() bool { return w.woken }

// ResetWake must be called before a waiter that was woken parks again.
func (w *Waiter[T]) ResetWake() { w.woken = false }
