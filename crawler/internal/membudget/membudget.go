// Package membudget bounds the memory of the bodies that a crawl has retrieved
// and not yet committed.
package membudget

import (
	"context"

	"github.com/braid/braid/sync/semaphore"
)

const (
	sharedBytes = 48 << 20 // for all bodies
	shareBytes  = 8 << 20  // the most of that for one body

	// Small bodies have a reserve besides, so large ones that stall hold up none.
	reserveBytes = 8 << 20
	smallBytes   = 512 << 10
)

// A Budget is shared by the accounts of one crawl.
//
// A body's size is often unknown until it ends, so it takes its bytes a piece at
// a time, and bodies that each hold some could all wait for more. Hence the
// overdraft: its one holder takes all it needs, and so always finishes.
type Budget struct {
	shared, reserve, overdraft *semaphore.Semaphore
}

// New returns a Budget of which nothing is taken.
func New() *Budget {
	return &Budget{shared: semaphore.New(sharedBytes), reserve: semaphore.New(reserveBytes), overdraft: semaphore.New(1)}
}

// An Account is what one body holds of a [Budget]. It is for one goroutine at a time.
type Account struct {
	budget    *Budget
	held      int64
	ofShared  int64             // the rest is of the reserve
	overdrawn *semaphore.Ticket // nil unless it holds the overdraft
}

type accountKey struct{}

// Open returns a new account, and a context in which [Charge] finds it.
func (b *Budget) Open(ctx context.Context) (context.Context, *Account) {
	a := &Account{budget: b}
	return context.WithValue(ctx, accountKey{}, a), a
}

// Charge waits for n more bytes for the account in ctx, from the first source
// that can give them.
func Charge(ctx context.Context, n int64) error {
	a := ctx.Value(accountKey{}).(*Account)
	if a.overdrawn != nil {
		return nil
	}
	if a.held+n <= shareBytes && a.budget.shared.TryAcquire(n) {
		a.held += n
		a.ofShared += n
		return nil
	}
	shared, reserve := a.request(a.budget.shared, n, shareBytes), a.request(a.budget.reserve, n, smallBytes)
	overdraft, _ := a.budget.overdraft.Request(1) // which is its size
	select {
	case <-shared.ready:
		a.held += n
		a.ofShared += n
		reserve.cancel()
		overdraft.Release()
		return nil
	case <-reserve.ready:
		a.held += n
		shared.cancel()
		overdraft.Release()
		return nil
	case <-overdraft.Ready():
		a.overdrawn = overdraft
	case <-ctx.Done():
		overdraft.Release()
	}
	shared.cancel()
	reserve.cancel()
	return ctx.Err()
}

// A request waits for bytes from one source.
type request struct {
	ready  <-chan struct{}
	cancel func()
}

// request asks source for n bytes. They never come if they would take the account past most.
func (a *Account) request(source *semaphore.Semaphore, n, most int64) request {
	if a.held+n > most {
		return request{cancel: func() {}}
	}
	ticket, _ := source.Request(n) // the source is larger than most
	return request{ticket.Ready(), ticket.Release}
}

// Close gives back everything that the account holds. A nil account holds nothing.
func (a *Account) Close() {
	if a == nil {
		return
	}
	if a.ofShared > 0 {
		a.budget.shared.Release(a.ofShared)
	}
	if a.held > a.ofShared {
		a.budget.reserve.Release(a.held - a.ofShared)
	}
	a.overdrawn.Release()
	*a = Account{}
}
