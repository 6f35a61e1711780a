package rwlock_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/braid/braid/internal/modeltest"
)

// model is a lock as a list of requests. It is compared once every goroutine has
// settled, when nobody is waking up and so nobody can be passed.
type model struct {
	policy   string
	requests []*request // held or waiting, oldest first
}

type request struct {
	write, held bool
	real        modeltest.Ticket
}

func (m *model) first(write, held bool) *request {
	for _, r := range m.requests {
		if r.write == write && r.held == held {
			return r
		}
	}
	return nil
}

func (m *model) mayRead() bool {
	return m.first(true, true) == nil && (m.policy == "ReaderFirst" || m.first(true, false) == nil)
}

func (m *model) mayWrite() bool { return m.first(true, true) == nil && m.first(false, true) == nil }

func (m *model) admitReaders() {
	for _, r := range m.requests {
		r.held = r.held || !r.write
	}
}

func (m *model) drop(r *request) {
	endsWritersTurn := r == m.first(true, true) || r == m.first(true, false) && m.first(true, true) == nil
	m.requests = slices.DeleteFunc(m.requests, func(other *request) bool { return other == r })
	if m.policy == "Fair" && endsWritersTurn {
		m.admitReaders()
	}
}

func (m *model) settle() {
	if m.mayRead() {
		m.admitReaders()
	}
	if w := m.first(true, false); w != nil && m.mayWrite() {
		w.held = true
	}
}

func TestAgreesWithModel(t *testing.T) {
	eachLock(t, func(t *testing.T, policy string, newLock func() lock) {
		modeltest.Check(t, func(s *modeltest.Script) {
			l, m, selecting := newLock(), &model{policy: policy}, s.Forms()
			ask := func(write bool) {
				acquire, release, requestTicket := l.RLock, l.RUnlock, l.RequestRLock
				if write {
					acquire, release, requestTicket = l.Lock, l.Unlock, l.RequestLock
				}
				r := &request{write: write}
				if selecting() {
					r.real = requestTicket()
				} else {
					r.real = s.Blocking(acquire, release)
				}
				m.requests = append(m.requests, r)
			}
			try := func(what string, got, want bool, release func()) {
				modeltest.Agree(s, what, got, want)
				if got {
					release()
				}
			}
			s.Play(func() []modeltest.Action {
				actions := []modeltest.Action{{Name: "read", Do: func() { ask(false) }}, {Name: "write", Do: func() { ask(true) }}}
				for i, r := range m.requests {
					actions = append(actions, modeltest.Action{Name: fmt.Sprint("release or cancel #", i), Do: func() {
						r.real.Release()
						m.drop(r)
					}})
				}
				return actions
			}, func() {
				m.settle()
				for _, r := range m.requests {
					modeltest.Agree(s, "held", modeltest.IsClosed(r.real.Ready()), r.held)
				}
				try("TryRLock", l.TryRLock(), m.mayRead(), l.RUnlock)
				try("TryLock", l.TryLock(), m.mayWrite(), l.Unlock)
			})
		})
	})
}
