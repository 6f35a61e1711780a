package semaphore_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/semaphore"
)

// model is the semaphore as a list that is scanned for every question.
type model struct {
	size         int64
	maxOvertakes int
	requests     []*request // held or waiting, oldest first
}

type request struct {
	units     int64
	held      bool
	overtaken int
	real      modeltest.Ticket
}

func (m *model) stats() semaphore.Stats {
	s := semaphore.Stats{Size: m.size}
	for _, r := range m.requests {
		if r.held {
			s.InUse += r.units
		} else {
			s.Waiting++
		}
	}
	return s
}

// take serves r if it fits, and is the head or may overtake it.
func (m *model) take(r *request) bool {
	if r.held || r.units > m.size-m.stats().InUse {
		return false
	}
	if i := slices.IndexFunc(m.requests, func(r *request) bool { return !r.held && r.units <= m.size }); i >= 0 && m.requests[i] != r {
		if m.requests[i].overtaken == m.maxOvertakes {
			return false
		}
		m.requests[i].overtaken++
	}
	r.held = true
	return true
}

// settle serves the head, or failing that the smallest, until neither can be.
func (m *model) settle() {
	for {
		waiting := slices.DeleteFunc(slices.Clone(m.requests), func(r *request) bool { return r.held || r.units > m.size })
		if len(waiting) == 0 {
			return
		}
		smallest := slices.MinFunc(waiting, func(a, b *request) int { return int(a.units - b.units) })
		if !m.take(waiting[0]) && !m.take(smallest) {
			return
		}
	}
}

func TestAgreesWithModel(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		m, sizes := &model{size: 3, maxOvertakes: 1}, []int64{0, 2, 3}
		if s.Long() {
			m, sizes = &model{size: 6, maxOvertakes: s.Choose("overtakes", 4)}, []int64{0, 1, 4, 6}
		}
		sem := semaphore.New(m.size, semaphore.Overtake(m.maxOvertakes))
		selecting := s.Forms()

		ask := func(n int64) {
			r := &request{units: n}
			if selecting() {
				ticket, err := sem.Request(n)
				modeltest.Agree(s, "Request", err, nil)
				r.real = ticket
			} else {
				r.real = s.Blocking(func(ctx context.Context) error { return sem.Acquire(ctx, n) }, func() { sem.Release(n) })
			}
			m.take(r)
			m.requests = append(m.requests, r)
		}
		s.Play(func() []modeltest.Action {
			var actions []modeltest.Action
			add := func(name string, n int64, do func()) {
				actions = append(actions, modeltest.Action{Name: fmt.Sprint(name, n), Do: do})
			}
			for i, r := range m.requests {
				add("release or cancel #", int64(i), func() {
					r.real.Release()
					m.requests = slices.Delete(m.requests, i, i+1)
				})
			}
			for n := range cmp.Or(m.size, slices.Max(sizes)) { // a pause refuses nothing
				add("ask for ", n+1, func() { ask(n + 1) })
			}
			add("try and release ", 1, func() {
				got := sem.TryAcquire(1)
				modeltest.Agree(s, "TryAcquire", got, m.take(&request{units: 1}))
				if got {
					sem.Release(1)
				}
			})
			for _, l := range sizes {
				if l != m.size {
					add("resize to ", l, func() { sem.Resize(l); m.size = l })
				}
			}
			return actions
		}, func() {
			m.settle()
			for _, r := range m.requests {
				modeltest.Agree(s, "held", modeltest.IsClosed(r.real.Ready()), r.held)
			}
			got, want := sem.Stats(), m.stats()
			modeltest.Agree(s, "Stats", gauges(sem), want)
			s.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, want.Waiting)
		})
	})
}
