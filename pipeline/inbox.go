package pipeline

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

var (
	// ErrClosed is the error of a call that its [Inbox] never passed to a pipeline.
	ErrClosed = errors.New("pipeline: inbox closed")

	// ErrNoReply is the error of a call whose request finished unanswered.
	ErrNoReply = errors.New("pipeline: request finished without a reply")

	// ErrWithdrawn is what [Pending.Settle] returns if no answer has come.
	ErrWithdrawn = errors.New("pipeline: call withdrawn")
)

// An Inbox lets callers wait for the answer of a long-lived pipeline, such as one
// that writes their requests in batches. No caller is left waiting: a request
// that finishes unanswered gets [ErrNoReply], and one that never finishes gets
// the reason, as with [Track].
//
// An inbox serves one run. It closes when that ends, stops reading or cannot
// start, and a run after that fails with [ErrClosed]. Its methods are safe for concurrent use.
type Inbox[A, B any] struct {
	stream Stream[*Request[A, B]]

	mu        sync.Mutex
	arrived   sync.Cond
	waiting   deque[*Request[A, B]] // may include requests that have been withdrawn
	withdrawn int                   // since waiting was last cleared of them
	closed    bool
	aborted   bool // a run was aborted or stopped reading, rather than drained
	room      int  // in the next stage, when it was last given requests

	// While the run's goroutine waits for requests, a caller may use this to put its
	// own in the next queue, which saves a goroutine switch. It is nil otherwise.
	shortcut emitFunc[*Request[A, B]]

	spareDone sync.Pool // of empty channels with room for one, for Call
}

// A Request is a call on its way through the pipeline of an [Inbox].
type Request[A, B any] struct {
	Value A // what the caller passed

	ctx      context.Context
	answered atomic.Bool // whoever sets it writes the answer, and then signals done
	result   B
	err      error
	done     chan struct{} // closed for an Offer; for a Call, which uses it again, sent on
}

// Context returns the caller's context. Once that has ended, nobody is waiting.
func (r *Request[A, B]) Context() context.Context { return r.ctx }

// Reply gives the caller its answer, at once. Only the first reply counts. It
// never blocks, and may be called from any goroutine.
func (r *Request[A, B]) Reply(result B, err error) {
	if !r.answered.Load() && r.answered.CompareAndSwap(false, true) {
		r.result, r.err = result, err
		if cap(r.done) == 0 {
			close(r.done)
		} else {
			r.done <- struct{}{}
		}
	}
}

func (r *Request[A, B]) fail(err error) {
	var none B
	r.Reply(none, err)
}

// NewInbox returns an open inbox for requests of type A and answers of type B.
func NewInbox[A, B any]() *Inbox[A, B] {
	in := new(Inbox[A, B])
	in.arrived.L = &in.mu
	in.stream = Stream[*Request[A, B]]{
		node:      declare("Inbox").markTracked(),
		run:       func(st *stage, emit emitFunc[*Request[A, B]]) error { return in.serve(st, eachItem(emit, 1), false) },
		runBulk:   func(st *stage, emit bulkEmit[*Request[A, B]]) error { return in.serve(st, emit, false) },
		runQueued: func(st *stage, emit bulkEmit[*Request[A, B]]) error { return in.serve(st, emit, true) },
	}
	return in
}

// Stream returns the requests, in the order of their calls. It ends when the
// inbox is closed and has none left. An [Until] closes the inbox.
func (in *Inbox[A, B]) Stream() Stream[*Request[A, B]] { return in.stream }

// Close refuses later calls with [ErrClosed]. Earlier ones are still served.
// Close does not wait for that, and may be called more than once.
func (in *Inbox[A, B]) Close() {
	in.mu.Lock()
	in.closed = true
	in.mu.Unlock()
	in.arrived.Broadcast()
}

// Call sends a request and waits for its answer, also before the run has begun.
//
// If ctx ends first, Call returns its error. A request that the pipeline has not
// taken by then is dropped, and one that it has taken may still have its effect.
func (in *Inbox[A, B]) Call(ctx context.Context, value A) (B, error) {
	done, _ := in.spareDone.Get().(chan struct{})
	if done == nil {
		done = make(chan struct{}, 1)
	}
	r := &Request[A, B]{Value: value, ctx: ctx, done: done}
	in.add(r)
	if ended := ctx.Done(); ended == nil {
		<-done
	} else {
		select {
		case <-done:
		case <-ended:
			in.withdraw(r, ctx.Err())
			<-done
		}
	}
	in.spareDone.Put(done)
	return r.result, r.err
}

// Offer is the form of [Inbox.Call] for a select. It does not wait. Whichever
// case wins, call [Pending.Settle] afterwards.
func (in *Inbox[A, B]) Offer(ctx context.Context, value A) *Pending[A, B] {
	p := &Pending[A, B]{inbox: in, request: Request[A, B]{Value: value, ctx: ctx, done: make(chan struct{})}}
	in.add(&p.request)
	return p
}

// add accepts r, or answers it with the reason why not.
func (in *Inbox[A, B]) add(r *Request[A, B]) {
	if err := r.ctx.Err(); err != nil {
		r.fail(err)
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.closed:
		r.fail(ErrClosed)
	case in.shortcut != nil && in.room > 1 && in.waiting.len == 0:
		_ = in.shortcut(r, Receipt{}) // which tracks r even if it fails
	default:
		*in.waiting.extend() = r
		in.arrived.Signal()
	}
}

// A Pending is a call that [Inbox.Offer] has made.
type Pending[A, B any] struct {
	inbox   *Inbox[A, B]
	request Request[A, B]
}

// Done is closed when the call has its answer.
func (p *Pending[A, B]) Done() <-chan struct{} { return p.request.done }

// Settle returns the answer. If there is none yet, it gives up on the call as the
// end of its context does for [Inbox.Call], and returns [ErrWithdrawn]. It may be
// called more than once.
func (p *Pending[A, B]) Settle() (B, error) {
	if !p.request.answered.Load() {
		p.inbox.withdraw(&p.request, ErrWithdrawn)
	}
	<-p.request.done
	return p.request.result, p.request.err
}

// withdraw answers the call with err, unless a reply wins the race. It clears the
// inbox of withdrawn requests whenever they could be half of those waiting.
func (in *Inbox[A, B]) withdraw(r *Request[A, B], err error) {
	r.fail(err)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.withdrawn++; 2*in.withdrawn < in.waiting.len {
		return
	}
	in.withdrawn = 0
	for range in.waiting.len {
		if r := in.waiting.pop(); !r.answered.Load() {
			*in.waiting.extend() = r
		}
	}
}
