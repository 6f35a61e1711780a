package treesem

import (
	"context"
	"time"
)

// TryAcquire is like [Node.Acquire], but never waits for a holder. It fails with
// [ErrBusy] if the units are held, are in quarantine, or are being gathered for
// a request that has priority. It overtakes no caller on this node.
//
// No node knows by itself what is free, so that answer takes up to three walks
// round the tree. A node that has no way to the root waits 1 to 1.5×TTL for one,
// and then fails with [ErrUnreachable].
func (n *Node) TryAcquire(ctx context.Context, units int64) (*Lease, error) {
	return n.acquire(ctx, units, true)
}

// answerTries fails the calls of TryAcquire ("tries") that would have to wait. For the
// rest it has laps run without a pause, by [stabilize.Leased.Hurry].
// It runs under the runner's lock, after any event that can change the answer.
func (n *Node) answerTries() {
	for n.tries.Len() > 0 {
		oldest := n.tries.Front().Value.(*Lease)
		hurried, blocked := n.machine.State.Hurried, n.machine.Blocked()
		switch {
		case hurried && blocked && n.askedBeforeHurry(oldest):
			n.refuseTries(oldest)
		case !n.cfg.Root && !n.machine.State.Confirmed && time.Since(oldest.asked) >= n.cfg.TTL:
			n.withdraw(oldest, ErrUnreachable)
		case !hurried || blocked:
			n.hurries++
			n.machine.Hurry() // at a root that is alone, this brings the answer
		default:
			return
		}
	}
}

// askedBeforeHurry reports whether the laps of the latest hurry can answer a try.
// If they began before it asked, they may have missed units that were free by then.
func (n *Node) askedBeforeHurry(l *Lease) bool { return l.hurries < n.hurries }

// refuseTries fails the oldest try with ErrBusy, once the first waiter is known to be
// short of units: the try is that waiter, or would have to wait behind it. In the first
// case it also fails later tries for as many units or more, if the same laps answer them.
func (n *Node) refuseTries(oldest *Lease) {
	if oldest.place == n.waiters.Front() {
		for next := oldest.tryPlace.Next(); next != nil; {
			l := next.Value.(*Lease)
			if next = next.Next(); l.units >= oldest.units && n.askedBeforeHurry(l) {
				l.settle(ErrBusy)
			}
		}
	}
	n.withdraw(oldest, ErrBusy)
}
