// Package rendezvous lets goroutines wait for one another: two at a [Pair],
// where they exchange values, or any number at a [Barrier].
//
// What each party did before a meeting happens before what every other does
// after it. A meeting takes place for all of its parties or for none, so a wait
// that completed returns nil even if its context has since ended. Both kinds
// can be used again and again.
package rendezvous

import (
	"context"
	"errors"
	"time"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

var (
	// ErrClosed is the error for a meeting that cannot take place because a
	// party has left for good.
	ErrClosed = errors.New("rendezvous: closed")

	// ErrWithdrawn is the error from settling an [Offer] or [Arrival] before
	// its meeting took place.
	ErrWithdrawn = errors.New("rendezvous: withdrawn")
)

// Stats describes a [Party] or a [Barrier] at one instant.
type Stats struct {
	Waiting int           // callers that have come, and not yet met
	Waits   int64         // callers that have ever had to wait, including those waiting now
	Waited  time.Duration // the total time of those waits, so far
}

// A Party is one side of a [Pair]. It gives an A and gets a B. Goroutines may
// share a Party, and meet the other side in order of arrival.
type Party[A, B any] struct {
	place *place
	// At most one of the two queues has waiters.
	mine   *waitq.Queue[exchange[A, B]]
	theirs *waitq.Queue[exchange[B, A]]
}

// A place is what the two parties share, whatever they exchange.
type place struct {
	mu     waitq.Mutex
	closed bool
}

type exchange[A, B any] struct {
	give A
	got  B
}

// Pair returns the two sides of a meeting place. At each meeting the first gives an
// A and gets a B, and the second the reverse.
func Pair[A, B any]() (*Party[A, B], *Party[B, A]) {
	at, a, b := new(place), new(waitq.Queue[exchange[A, B]]), new(waitq.Queue[exchange[B, A]])
	return &Party[A, B]{at, a, b}, &Party[B, A]{at, b, a}
}

// Meet waits for the other party, hands it give, and returns what it gave. On
// an error, ctx.Err() or [ErrClosed], neither side got anything. A context that
// has already ended fails even if the other party is waiting.
func (p *Party[A, B]) Meet(ctx context.Context, give A) (got B, err error) {
	if err := ctx.Err(); err != nil {
		return got, err
	}
	mu := &p.place.mu
	mu.Lock()
	if p.needNotWait() {
		got, err = p.meetNow(give)
	} else {
		w := p.mine.PushBlocking(ctx, mu, exchange[A, B]{give: give}, locktrace.Event("rendezvous.Meet", p, false))
		err = p.mine.Await(ctx, mu, w)
		got = w.Value.got
		p.mine.Recycle(mu, w)
	}
	mu.Unlock()
	return got, err
}

// Close leaves for good: every wait on either side, now or later, fails with
// [ErrClosed]. Meetings that have taken place stand. Further calls do nothing.
func (p *Party[A, B]) Close() {
	p.place.mu.Lock()
	defer p.place.mu.Unlock()
	p.place.closed = true
	p.mine.FailAll(ErrClosed)
	p.theirs.FailAll(ErrClosed)
}

// Stats returns the current figures of this side's waits for the other.
func (p *Party[A, B]) Stats() Stats {
	p.place.mu.Lock()
	defer p.place.mu.Unlock()
	return Stats(p.mine.Stats())
}

// An Offer is a [Party.Meet] that can be waited for in a select. It must be
// settled, whichever case of the select won.
type Offer[B any] struct {
	done    <-chan struct{}
	pending func() (B, error) // nil if answered on arrival
	got     B
	err     error
}

// Offer is Meet without the wait: it leaves give for the other party. Select on the
// offer's Done, and then call its Settle.
func (p *Party[A, B]) Offer(give A) *Offer[B] { return p.issue(new(Offer[B]), give) }

func (p *Party[A, B]) issue(o *Offer[B], give A) *Offer[B] {
	p.place.mu.Lock()
	defer p.place.mu.Unlock()
	if p.needNotWait() {
		o.done = waitq.Closed()
		o.got, o.err = p.meetNow(give)
		return o
	}
	w := p.mine.PushTicket(exchange[A, B]{give: give}, locktrace.Event("rendezvous.Offer", p, true))
	o.done = w.Ready()
	o.pending = func() (B, error) {
		p.place.mu.Lock()
		defer p.place.mu.Unlock()
		err := p.mine.Settle(w, ErrWithdrawn)
		return w.Value.got, err
	}
	return o
}

// Done returns a channel that is closed once the meeting has taken place, or a
// party has left for good.
func (o *Offer[B]) Done() <-chan struct{} { return o.done }

// Settle returns the other party's value if the meeting has taken place, which
// it may have even though the select chose another case. Otherwise it returns
// [ErrClosed], or withdraws the offer and returns [ErrWithdrawn]. It never
// waits, and further calls return the same.
func (o *Offer[B]) Settle() (B, error) {
	if o.pending != nil {
		return o.pending()
	}
	return o.got, o.err
}

// The methods below need the mutex.

// needNotWait reports whether the other side is waiting, or has left for good.
func (p *Party[A, B]) needNotWait() bool { return p.theirs.Len() > 0 || p.place.closed }

// meetNow exchanges values with the first waiter of the other side.
func (p *Party[A, B]) meetNow(give A) (got B, err error) {
	w := p.theirs.Front()
	if w == nil {
		return got, ErrClosed
	}
	got, w.Value.got = w.Value.give, give
	p.theirs.Grant(w)
	return got, nil
}
