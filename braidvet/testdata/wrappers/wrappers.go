// Package wrappers has functions that the cases call across a package boundary.
package wrappers

import (
	"context"
	"testing"

	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
)

type Guard struct {
	mu      rwlock.Fair
	pending *rwlock.Ticket
}

func (g *Guard) Request() *rwlock.Ticket { return g.request() }

func (g *Guard) request() *rwlock.Ticket { return g.mu.RequestLock() }

func (g *Guard) Wait(ctx context.Context) (*rwlock.Ticket, error) {
	t := g.mu.RequestLock()
	select {
	case <-t.Ready():
		return t, nil
	case <-ctx.Done():
		t.Release()
		return nil, ctx.Err()
	}
}

func (g *Guard) Try() (*rwlock.Ticket, bool) {
	if !g.mu.TryLock() {
		return nil, false
	}
	g.mu.Unlock()
	return g.mu.RequestLock(), true
}

func Borrow(ctx context.Context, m *borrow.Mutex) (loan borrow.Loan, err error) {
	if loan, err = m.Borrow(ctx); err != nil {
		return borrow.Loan{}, err
	}
	return
}

func (g *Guard) Pending() *rwlock.Ticket { return g.pending }

func (g *Guard) Keep() *rwlock.Ticket {
	t := g.mu.RequestLock()
	g.pending = t
	return t
}

func (g *Guard) Spent() *rwlock.Ticket {
	t := g.mu.RequestLock()
	t.Release()
	return t
}

func (g *Guard) ForTest(tb testing.TB) *rwlock.Ticket {
	t := g.mu.RequestLock()
	tb.Cleanup(t.Release)
	return t
}

func Same(t *rwlock.Ticket) *rwlock.Ticket { return t }

func Unbox(boxed any) *rwlock.Ticket {
	switch t := boxed.(type) {
	case *rwlock.Ticket:
		return t
	}
	return nil
}
