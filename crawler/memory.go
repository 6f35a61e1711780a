package crawler

import (
	"context"

	"github.com/braid/braid/sync/semaphore"
)

const (
	sharedBytes = 48 << 20 // for all the bodies between retrieval and commit
	shareBytes  = 8 << 20  // the most of that for one body

	// Small bodies have a reserve besides, so large ones that stall hold up none.
	reserveBytes = 8 << 20
	smallBytes   = 512 << 10
)

// memory is the budget on bytes in flight.
//
// A body's size is often unknown until it ends, so it takes its bytes a piece at
// a time, and bodies that each hold some could all wait for more. Hence the
// overdraft: its one holder takes all it needs, and so always finishes.
type memory struct {
	shared, reserve, overdraft *semaphore.Semaphore
}

func newMemory() *memory {
	return &memory{shared: semaphore.New(sharedBytes), reserve: semaphore.New(reserveBytes), overdraft: semaphore.New(1)}
}

// An account is what one visit holds of the budget.
type account struct {
	*memory
	held      int64
	ofShared  int64             // the rest is of the reserve
	overdrawn *semaphore.Ticket // nil unless it holds the overdraft
}

type accountKey struct{}

// charge takes n bytes for the account in ctx.
func charge(ctx context.Context, n int64) error {
	return ctx.Value(accountKey{}).(*account).take(ctx, n)
}

// take waits for n more bytes from the first source that can give them.
func (a *account) take(ctx context.Context, n int64) error {
	if a.overdrawn != nil {
		return nil
	}
	if a.held+n <= shareBytes && a.shared.TryAcquire(n) {
		a.held += n
		a.ofShared += n
		return nil
	}
	shared, reserve := a.request(a.shared, n, shareBytes), a.request(a.reserve, n, smallBytes)
	overdraft, _ := a.overdraft.Request(1) // which is its size
	select {
	case <-shared.ready:
		a.held += n
		a.ofShared += n
		reserve.leave()
		overdraft.Release()
		return nil
	case <-reserve.ready:
		a.held += n
		shared.leave()
		overdraft.Release()
		return nil
	case <-overdraft.Ready():
		a.overdrawn = overdraft
	case <-ctx.Done():
		overdraft.Release()
	}
	shared.leave()
	reserve.leave()
	return ctx.Err()
}

// A place is one in the line for a source of bytes.
type place struct {
	ready <-chan struct{}
	leave func()
}

// request returns a place that is never ready if n would take the account past most.
func (a *account) request(source *semaphore.Semaphore, n, most int64) place {
	if a.held+n > most {
		return place{leave: func() {}}
	}
	ticket, _ := source.Request(n) // the source is larger than most
	return place{ticket.Ready(), ticket.Release}
}

// close returns everything that the account holds.
func (a *account) close() {
	if a.ofShared > 0 {
		a.shared.Release(a.ofShared)
	}
	if a.held > a.ofShared {
		a.reserve.Release(a.held - a.ofShared)
	}
	a.overdrawn.Release()
	*a = account{}
}
