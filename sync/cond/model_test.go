package cond_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/cond"
)

// model is the condition variable as a list of waits, oldest first.
type model []*wait

type wait struct {
	woken, signalled bool

	// The real one is a ticket, or a call.
	ticket *cond.Ticket
	call   *modeltest.Call
}

func (m model) signal() {
	if i := slices.IndexFunc(m, func(w *wait) bool { return !w.woken }); i >= 0 {
		m[i].woken, m[i].signalled = true, true
	}
}

func (m model) broadcast() {
	for _, w := range m {
		w.woken = true
	}
}

func TestAgreesWithModel(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		var c cond.Cond
		var mu sync.Mutex
		var m model
		selecting := s.Forms()
		ask := func() {
			if selecting() {
				m = append(m, &wait{ticket: c.RequestWait()})
			} else {
				m = append(m, &wait{call: s.Start(func(ctx context.Context) error { return waitOnce(ctx, &c, &mu) })})
			}
		}
		leave := func(i int) {
			w := m[i]
			if m = slices.Delete(m, i, i+1); w.call != nil {
				modeltest.Agree(s, "cancelled call", w.call.Settle(), context.Canceled)
			} else if w.ticket.Release(); w.signalled {
				m.signal()
			}
		}
		s.Play(func() []modeltest.Action {
			actions := []modeltest.Action{
				{Name: "wait", Do: ask},
				{Name: "signal", Do: func() { c.Signal(); m.signal() }},
				{Name: "broadcast", Do: func() { c.Broadcast(); m.broadcast() }},
			}
			for i, w := range m {
				actions = append(actions, modeltest.Action{Name: fmt.Sprint("release or cancel #", i), Do: func() { leave(i) }})
				if w.woken {
					actions = append(actions, modeltest.Action{Name: fmt.Sprint("commit #", i), Do: func() {
						w.ticket.Commit()
						w.ticket.Release()
						m = slices.Delete(m, i, i+1)
					}})
				}
			}
			return actions
		}, func() {
			m = slices.DeleteFunc(m, func(w *wait) bool {
				if w.ticket != nil {
					modeltest.Agree(s, "ready", modeltest.IsClosed(w.ticket.Ready()), w.woken)
					return false
				}
				if modeltest.Agree(s, "returned", modeltest.IsClosed(w.call.Done()), w.woken); w.woken {
					modeltest.Agree(s, "error", w.call.Settle(), nil)
				}
				return w.woken
			})
			got := c.Stats()
			s.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, modeltest.Count(m, func(w *wait) bool { return !w.woken }))
		})
	})
}
