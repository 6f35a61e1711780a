package treesem

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"time"
)

// Lease is a hold on some units. It renews itself until it is released or lost.
type Lease struct {
	node    *Node
	units   int
	ctx     context.Context
	cancel  context.CancelCauseFunc
	settled chan struct{} // closed when the request has been granted, or has failed with err
	err     error

	// Guarded by the runner's lock.
	place    *list.Element // among the waiters, while it is one
	tryPlace *list.Element // among the tries, likewise
	asked    time.Time     // when TryAcquire was called; zero for Acquire
	hurries  uint64        // Node.hurries at that time
	id       uint64        // the machine's, once granted
}

// Context returns a context that ends when the lease does. The holder then has
// TTL to stop, even if its process was paused for as long before it could see
// that. Its [context.Cause] is [ErrLeaseLost], [ErrClosed], [ErrSecondRoot], or
// [context.Canceled] after Release.
func (l *Lease) Context() context.Context {
	// Do tells the machine the time. In a process that was paused, the next tick may be late.
	l.node.runner.Do(func() {})
	return l.ctx
}

// Release ends the lease and passes its units on. It is harmless twice. The
// error is [ErrLeaseLost] if the lease was lost before.
func (l *Lease) Release() error {
	n := l.node
	n.runner.Do(func() {
		l.cancel(nil)
		switch {
		case l.place != nil:
			n.withdraw(l, context.Canceled)
		case n.leases[l.id] == l:
			delete(n.leases, l.id)
			n.machine.Release(l.id)
		}
		n.answerTries()
	})
	if cause := context.Cause(l.ctx); errors.Is(cause, ErrLeaseLost) || errors.Is(cause, ErrSecondRoot) {
		return ErrLeaseLost
	}
	return nil
}

// What follows runs under the runner's lock.

// settle ends the wait of a request: with err, or else as granted.
func (l *Lease) settle(err error) {
	if l.place != nil {
		l.node.waiters.Remove(l.place)
	}
	if l.tryPlace != nil {
		l.node.tries.Remove(l.tryPlace)
	}
	l.place, l.tryPlace, l.err = nil, nil, err
	close(l.settled)
}

func (n *Node) enqueue(l *Lease, try bool) {
	if err := n.whyUnusable(); err != nil || l.units == 0 {
		l.settle(err)
		return
	}
	if try {
		l.tryPlace, l.asked, l.hurries = n.tries.PushBack(l), time.Now(), n.hurries
	}
	if l.place = n.waiters.PushBack(l); n.waiters.Len() == 1 {
		n.machine.Request(l.units)
	}
	n.answerTries()
}

// withdraw fails a waiter. If the machine had its request, it gets that of the next.
func (n *Node) withdraw(l *Lease, why error) {
	first := n.waiters.Front() == l.place
	l.settle(why)
	if !first {
		return
	}
	n.machine.Cancel()
	if next := n.nextRequest(); next > 0 {
		n.machine.Request(next)
	}
}

func (n *Node) nextRequest() (units int) {
	if first := n.waiters.Front(); first != nil {
		return first.Value.(*Lease).units
	}
	return 0
}

// granted and lost are the machine's callbacks.
func (n *Node) granted(id uint64) (next int) {
	l := n.waiters.Front().Value.(*Lease)
	l.id, n.leases[id] = id, l
	l.settle(context.Cause(n.life))
	return n.nextRequest()
}

func (n *Node) lost(id uint64) {
	n.leases[id].cancel(cmp.Or(context.Cause(n.life), ErrLeaseLost))
	delete(n.leases, id)
}

func (n *Node) failWaiters(err error) {
	for n.waiters.Len() > 0 {
		n.waiters.Front().Value.(*Lease).settle(err)
	}
	n.machine.Cancel()
}
