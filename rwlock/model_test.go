package rwlock_test

import (
	"fmt"
	"testing"

	"github.com/braid/braid/internal/modeltest"
)

func TestAgreesWithModel(t *testing.T) {
	eachLock(t, func(t *testing.T, policy string, newLock func() lock) {
		modeltest.Check(t, func(s *modeltest.Script) {
			l, m, selecting := newLock(), &modeltest.RWLock{Policy: policy}, s.Forms()
			ask := func(write bool) {
				acquire, release, requestTicket := l.RLock, l.RUnlock, l.RequestRLock
				if write {
					acquire, release, requestTicket = l.Lock, l.Unlock, l.RequestLock
				}
				r := &modeltest.RWRequest{Write: write}
				if selecting() {
					r.Real = requestTicket()
				} else {
					r.Real = s.Blocking(acquire, release)
				}
				m.Requests = append(m.Requests, r)
			}
			try := func(what string, got, want bool, release func()) {
				modeltest.Agree(s, what, got, want)
				if got {
					release()
				}
			}
			s.Play(func() []modeltest.Action {
				actions := []modeltest.Action{{Name: "read", Do: func() { ask(false) }}, {Name: "write", Do: func() { ask(true) }}}
				for i, r := range m.Requests {
					actions = append(actions, modeltest.Action{Name: fmt.Sprint("release or cancel #", i), Do: func() {
						r.Real.Release()
						m.Drop(r)
					}})
				}
				return actions
			}, func() {
				m.Settle()
				for _, r := range m.Requests {
					modeltest.Agree(s, "held", modeltest.IsClosed(r.Real.Ready()), r.Held)
				}
				got := l.Stats()
				modeltest.Agree(s, "Writing", got.Writing, m.Count(true, true) > 0)
				modeltest.Agree(s, "Readers", got.Readers, m.Count(false, true))
				s.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, m.Waiting())
				try("TryRLock", l.TryRLock(), m.MayRead(), l.RUnlock)
				try("TryLock", l.TryLock(), m.MayWrite(), l.Unlock)
			})
		})
	})
}
