package pipeline

import "context"

// MapByKey is [Map] for work that must be serial within a key, such as an
// account, and may be parallel across keys. Calls of f for one key are made one
// at a time, in order, and their results keep that order even with [Unordered].
// A slow key holds up others only once its backlog fills the stage's [Capacity],
// or because the results are ordered.
func MapByKey[A any, K comparable, B any](s Stream[A], key func(A) K, f func(context.Context, A) (B, error), opts ...Option) Stream[B] {
	insist(key != nil, "MapByKey", "nil function")
	n := calling(declare("MapByKey", s.node), f)
	cfg := configure(n, opts)
	if cfg.workers == 0 {
		return newStream(n, Map(s, f).run)
	}
	withKeys := newStream(s.node, func(st *stage, emit func(keyed[K, A]) error) {
		s.run(st, func(a A) error {
			if err := st.ctx.Err(); err != nil {
				return err
			}
			k := key(a)
			// Comparing panics here, outside the pool's lock, if k cannot be hashed.
			insist(k == k, "MapByKey", "a key is not equal to itself") //nolint:staticcheck // false for NaN
			return emit(keyed[K, A]{k, a})
		})
	})
	do := func(ctx context.Context, in keyed[K, A], _ func(B) error) (B, bool, error) {
		b, err := f(ctx, in.item)
		return b, true, err
	}
	return pouring(n, func(st *stage, to inlet[B]) {
		newPool(st, cfg, do, &keyTurns[K, A]{backlogs: map[K]*deque[job[keyed[K, A]]]{}}).run(withKeys, to)
	})
}

// turns keeps a pool from running two jobs of one key at once.
type turns[A any] interface {
	// begin reports whether j may run now. If not, a later end returns it.
	begin(j job[A]) bool
	// end returns the job that has been waiting for j, if any.
	end(j job[A]) (next job[A], ok bool)
}

type keyed[K comparable, A any] struct {
	key  K
	item A
}

type keyTurns[K comparable, A any] struct {
	backlogs map[K]*deque[job[keyed[K, A]]] // has the keys with a job ready or running
	spare    []*deque[job[keyed[K, A]]]
}

func (t *keyTurns[K, A]) begin(j job[keyed[K, A]]) bool {
	backlog, busy := t.backlogs[j.item.key]
	if !busy {
		t.backlogs[j.item.key] = nil
		return true
	}
	if backlog == nil {
		if last := len(t.spare) - 1; last >= 0 {
			backlog, t.spare = t.spare[last], t.spare[:last]
		} else {
			backlog = new(deque[job[keyed[K, A]]])
		}
		t.backlogs[j.item.key] = backlog
	}
	*backlog.extend() = j
	return false
}

func (t *keyTurns[K, A]) end(j job[keyed[K, A]]) (next job[keyed[K, A]], ok bool) {
	if backlog := t.backlogs[j.item.key]; backlog != nil {
		if backlog.len > 0 {
			return backlog.pop(), true
		}
		t.spare = append(t.spare, backlog)
	}
	delete(t.backlogs, j.item.key)
	return next, false
}
