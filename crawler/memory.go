package crawler

import (
	"context"

	"github.com/braid/braid/sync/semaphore"
)

const (
	sharedBytes = 48 << 20 // for all the bodies between retrieval and commit
	shareBytes  = 8 << 20  // the most of that for one body
)

// memory is the budget on bytes in flight.
//
// A body's size is often unknown until it ends, so it takes its bytes a piece at
// a time, and bodies that each hold some could all wait for more. Hence the
// overdraft: its one holder takes all it needs, and so always finishes.
type memory struct {
	shared    *semaphore.Semaphore
	overdraft chan struct{} // full while held
}

func newMemory() *memory {
	return &memory{shared: semaphore.New(sharedBytes), overdraft: make(chan struct{}, 1)}
}

// An account is what one visit holds of the budget.
type account struct {
	*memory
	held      int64
	overdrawn bool
}

type accountKey struct{}

// charge takes n bytes for the account in ctx.
func charge(ctx context.Context, n int64) error {
	return ctx.Value(accountKey{}).(*account).take(ctx, n)
}

func (a *account) take(ctx context.Context, n int64) error {
	if a.overdrawn {
		return nil
	}
	fits := a.held+n <= shareBytes
	if fits && a.shared.TryAcquire(n) {
		a.held += n
		return nil
	}
	var ready <-chan struct{}
	leave := func() {}
	if fits {
		ticket, err := a.shared.Request(n)
		if err != nil {
			return err
		}
		ready, leave = ticket.Ready(), ticket.Release
	}
	select {
	case <-ready:
		a.held += n
		return nil
	case a.overdraft <- struct{}{}:
		a.overdrawn = true
	case <-ctx.Done():
	}
	leave()
	return ctx.Err()
}

// close returns everything that the account holds.
func (a *account) close() {
	if a.held > 0 {
		a.shared.Release(a.held)
	}
	if a.overdrawn {
		<-a.overdraft
	}
	*a = account{}
}
