package keyed_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/keyed"
)

// colliding are different keys with the same hash.
var colliding = [...]any{[0]int{}, [0]bool{}, [0]string{}}

func TestLockAgreesWithAFairLockForEachKey(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		var l keyed.Lock[any]
		models, selecting := []*modeltest.RWLock{{Policy: "Fair"}, {Policy: "Fair"}}, s.Forms()
		ask := func(key any, write bool) *modeltest.RWRequest {
			acquire, release, request := l.RLock, l.RUnlock, l.RequestRLock
			if write {
				acquire, release, request = l.Lock, l.Unlock, l.RequestLock
			}
			if selecting() {
				return &modeltest.RWRequest{Write: write, Real: request(key)}
			}
			call := s.Blocking(func(ctx context.Context) error { return acquire(ctx, key) }, func() { release(key) })
			return &modeltest.RWRequest{Write: write, Real: call}
		}
		try := func(what string, key any, take func(any) bool, release func(any), want bool) {
			got := take(key)
			if modeltest.Agree(s, what, got, want); got {
				release(key)
			}
		}
		s.Play(func() (actions []modeltest.Action) {
			for k, m := range models {
				for _, write := range []bool{false, true} {
					actions = append(actions, modeltest.Action{Name: fmt.Sprint("key ", k, ": ask, write=", write), Do: func() {
						m.Requests = append(m.Requests, ask(colliding[k], write))
					}})
				}
				for i, r := range m.Requests {
					actions = append(actions, modeltest.Action{Name: fmt.Sprint("key ", k, ": release or cancel #", i), Do: func() {
						r.Real.Release()
						m.Drop(r)
					}})
				}
			}
			return actions
		}, func() {
			keys, waiting := 0, 0
			for k, m := range models {
				m.Settle()
				for _, r := range m.Requests {
					modeltest.Agree(s, "held", modeltest.IsClosed(r.Real.Ready()), r.Held)
				}
				try("TryRLock", colliding[k], l.TryRLock, l.RUnlock, m.MayRead())
				try("TryLock", colliding[k], l.TryLock, l.Unlock, m.MayWrite())
				keys, waiting = keys+min(len(m.Requests), 1), waiting+m.Waiting()
			}
			got := l.Stats()
			modeltest.Agree(s, "Keys", got.Keys, keys)
			s.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, waiting)
		})
	})
}

// The order in which LockAll takes its keys is its own, so this model has only what
// every order gives: holders share no key, somebody holds, and a request waits only
// while another wants one of its keys.
func TestLockAllAgreesWithModel(t *testing.T) {
	type request struct {
		keys []any
		real modeltest.Ticket
	}
	a, b, c := colliding[0], colliding[1], colliding[2]
	held := func(r *request) bool { return modeltest.IsClosed(r.real.Ready()) }
	modeltest.Check(t, func(s *modeltest.Script) {
		var l keyed.Lock[any]
		var requests []*request
		sets, selecting := [][]any{{a, b}, {b, c, b}, {c, a}}, s.Forms()
		if s.Long() {
			sets = append(sets, nil, []any{a}, []any{b, a}, []any{c, b, a})
		}
		s.Play(func() (actions []modeltest.Action) {
			for i, keys := range sets {
				actions = append(actions, modeltest.Action{Name: fmt.Sprint("ask for set ", i), Do: func() {
					r := &request{keys: keys}
					if requests = append(requests, r); selecting() {
						r.real = l.RequestLockAll(keys...)
					} else {
						r.real = s.Blocking(func(ctx context.Context) error { return l.LockAll(ctx, keys...) }, func() { l.UnlockAll(keys...) })
					}
				}})
			}
			for i, r := range requests {
				actions = append(actions, modeltest.Action{Name: fmt.Sprint("release or cancel #", i), Do: func() {
					r.real.Release()
					requests = slices.Delete(requests, i, i+1)
				}})
			}
			return actions
		}, func() {
			wanted := map[any]bool{}
			for _, r := range requests {
				rivals := slices.DeleteFunc(slices.Clone(requests), func(other *request) bool {
					return other == r || !slices.ContainsFunc(r.keys, func(key any) bool { return slices.Contains(other.keys, key) })
				})
				modeltest.Agree(s, "shares a key", held(r) && slices.ContainsFunc(rivals, held), false)
				modeltest.Agree(s, "waits for nobody", !held(r) && len(rivals) == 0, false)
				for _, key := range r.keys {
					wanted[key] = true
				}
			}
			holders := modeltest.Count(requests, func(r *request) bool { return held(r) && len(r.keys) > 0 })
			modeltest.Agree(s, "somebody holds", holders > 0, len(wanted) > 0)
			modeltest.Agree(s, "Keys", l.Stats().Keys, len(wanted))
			modeltest.Agree(s, "Waiting", l.Stats().Waiting, len(requests)-modeltest.Count(requests, held))
		})
	})
}

// semaphoreModel is the semaphore as two lists that are scanned for every question.
type semaphoreModel struct {
	total, perKey int64
	requests      []*unitRequest // held or waiting, oldest first
	turns         []int          // keys, in the order of their turns
}

type unitRequest struct {
	key   int
	units int64
	held  bool
	real  modeltest.Ticket
}

const anyKey = -1

func (m *semaphoreModel) inUse(key int) (units int64) {
	for _, r := range m.requests {
		if r.held && (key == anyKey || r.key == key) {
			units += r.units
		}
	}
	return units
}

// next returns the first waiting request of a key, or nil.
func (m *semaphoreModel) next(key int) *unitRequest {
	if i := slices.IndexFunc(m.requests, func(r *unitRequest) bool { return r.key == key && !r.held }); i >= 0 {
		return m.requests[i]
	}
	return nil
}

func (m *semaphoreModel) wantsTurn(key int) bool {
	r := m.next(key)
	return r != nil && m.inUse(key)+r.units <= m.perKey
}

func (m *semaphoreModel) drop(r *unitRequest) {
	if len(m.turns) > 0 && m.next(m.turns[0]) == r {
		m.turns = m.turns[1:]
	}
	m.requests = slices.DeleteFunc(m.requests, func(other *unitRequest) bool { return other == r })
}

func (m *semaphoreModel) settle() {
	m.turns = slices.DeleteFunc(m.turns, func(key int) bool { return !m.wantsTurn(key) })
	for _, r := range m.requests {
		if m.wantsTurn(r.key) && !slices.Contains(m.turns, r.key) {
			m.turns = append(m.turns, r.key)
		}
	}
	if len(m.turns) > 0 {
		if r := m.next(m.turns[0]); m.inUse(anyKey)+r.units <= m.total {
			r.held, m.turns = true, m.turns[1:]
			m.settle()
		}
	}
}

func TestSemaphoreAgreesWithModel(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		m, keys := &semaphoreModel{total: 3, perKey: 2}, 2
		if s.Long() {
			m, keys = &semaphoreModel{total: 4, perKey: int64(1 + s.Choose("perKey - 1", 4))}, 4
		}
		sem, selecting := keyed.NewSemaphore[int](m.total, m.perKey), s.Forms()
		ask := func(key int, n int64) {
			r := &unitRequest{key: key, units: n}
			if m.requests = append(m.requests, r); selecting() {
				ticket, err := sem.Request(key, n)
				modeltest.Agree(s, "Request", err, nil)
				r.real = ticket
			} else {
				r.real = s.Blocking(func(ctx context.Context) error { return sem.Acquire(ctx, key, n) }, func() { sem.Release(key, n) })
			}
		}
		s.Play(func() (actions []modeltest.Action) {
			for i, r := range m.requests {
				actions = append(actions, modeltest.Action{Name: fmt.Sprint("release or cancel #", i), Do: func() {
					r.real.Release()
					m.drop(r)
				}})
			}
			for key := range keys {
				for n := range m.perKey {
					actions = append(actions, modeltest.Action{Name: fmt.Sprint("key ", key, ": ask for ", n+1), Do: func() { ask(key, n+1) }})
				}
			}
			return actions
		}, func() {
			m.settle()
			present := map[int]bool{}
			for _, r := range m.requests {
				modeltest.Agree(s, "held", modeltest.IsClosed(r.real.Ready()), r.held)
				present[r.key] = true
			}
			for key := range keys {
				got := sem.TryAcquire(key, 1)
				want := m.next(key) == nil && len(m.turns) == 0 && m.inUse(key) < m.perKey && m.inUse(anyKey) < m.total
				if modeltest.Agree(s, "TryAcquire", got, want); got {
					sem.Release(key, 1)
				}
			}
			got := sem.Stats()
			modeltest.Agree(s, "InUse", got.InUse, m.inUse(anyKey))
			modeltest.Agree(s, "Keys", got.Keys, len(present))
			s.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, modeltest.Count(m.requests, func(r *unitRequest) bool { return !r.held }))
		})
	})
}
