package borrow_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/borrow"
)

// model is the lock as a list of requests, held or waiting, oldest first.
type model []*request

type request struct {
	owner, held, recalled bool

	real         modeltest.Ticket
	realRecalled func() <-chan struct{}
}

func (m model) settle() {
	holder := slices.IndexFunc(m, func(r *request) bool { return r.held })
	owner := slices.IndexFunc(m, func(r *request) bool { return r.owner })
	if holder >= 0 {
		m[holder].recalled = m[holder].recalled || owner >= 0
	} else if len(m) > 0 {
		m[max(owner, 0)].held = true
	}
}

func ask(s *modeltest.Script, mu *borrow.Mutex, owner, selecting bool) *request {
	r := &request{owner: owner}
	switch {
	case owner && selecting:
		r.real = mu.RequestLock()
	case owner:
		r.real = s.Blocking(mu.Lock, mu.Unlock)
	case selecting:
		ticket := mu.RequestBorrow()
		r.real, r.realRecalled = ticket, ticket.Recalled
	default:
		var loan borrow.Loan
		r.real = s.Blocking(func(ctx context.Context) (err error) {
			loan, err = mu.Borrow(ctx)
			return err
		}, func() { loan.Return() })
		r.realRecalled = func() <-chan struct{} { return loan.Recalled() }
	}
	return r
}

func TestAgreesWithModel(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		var mu borrow.Mutex
		var m model
		selecting := s.Forms()
		watching := s.Choose("ask for Recalled", 2) == 1 // which takes the lock off its fast path
		s.Play(func() []modeltest.Action {
			actions := []modeltest.Action{
				{Name: "lock", Do: func() { m = append(m, ask(s, &mu, true, selecting())) }},
				{Name: "borrow", Do: func() { m = append(m, ask(s, &mu, false, selecting())) }},
			}
			for i, r := range m {
				actions = append(actions, modeltest.Action{Name: fmt.Sprint("release or cancel #", i), Do: func() {
					r.real.Release()
					m = slices.Delete(m, i, i+1)
				}})
			}
			return actions
		}, func() {
			m.settle()
			free := mu.TryLock()
			if modeltest.Agree(s, "TryLock", free, len(m) == 0); free {
				mu.Unlock()
			}
			got := mu.Stats()
			modeltest.Agree(s, "Owned", got.Owned, slices.ContainsFunc(m, func(r *request) bool { return r.held && r.owner }))
			modeltest.Agree(s, "Lent", got.Lent, slices.ContainsFunc(m, func(r *request) bool { return r.held && !r.owner }))
			s.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, max(len(m)-1, 0))
			for _, r := range m {
				modeltest.Agree(s, "held", modeltest.IsClosed(r.real.Ready()), r.held)
				if watching && r.held && !r.owner {
					modeltest.Agree(s, "recalled", modeltest.IsClosed(r.realRecalled()), r.recalled)
				}
			}
		})
	})
}
