package pipeline

import (
	"maps"
	"sync"
)

// ties keeps the receipts of a loop flat. A batch in the body joins receipts that
// earlier batches have joined, so groups alone would nest one deeper on every
// round. Instead the loop merges what a batch has joined into one set, by
// union-find. The methods of nil ties change nothing.
type ties struct{ mu sync.Mutex }

// A tie is a set of receipts, or else stands for the set that it was merged
// into, of which it then holds a receipt. Its fields need the mutex of its ties
// for as long as it has receipts itself.
type tie struct {
	counter
	ties    *ties
	members map[Receipt]struct{}
	merged  *tie
	size    int // the ties that stand for it, and itself
}

// flatten exchanges the receipt of a group for that of a tie.
func (ts *ties) flatten(r Receipt) Receipt {
	if ts == nil || r.isZero() {
		return r
	}
	if _, grouped := r.counter.owner.(*group); !grouped {
		return r
	}
	set := &tie{ties: ts, members: map[Receipt]struct{}{}, size: 1}
	flat := set.issue(set)
	ts.mu.Lock()
	surplus := set.add(r, []Receipt{r})
	ts.mu.Unlock()
	releaseAll(surplus)
	return flat
}

// add puts in t's set all that r stands for, without using up r. It appends to
// surplus the receipts that a merge has left the set with twice.
func (t *tie) add(r Receipt, surplus []Receipt) []Receipt {
	if r.isZero() {
		return surplus
	}
	switch owner := r.counter.owner.(type) {
	case *group:
		if !owner.ordered {
			for _, member := range owner.members {
				surplus = t.add(member, surplus)
			}
			return surplus
		}
	case *tie:
		if owner.ties == t.ties {
			return t.root().merge(owner.root(), surplus)
		}
	}
	if members := t.root().members; !has(members, r) {
		members[r.Clone()] = struct{}{}
	}
	return surplus
}

func (t *tie) root() *tie {
	for t.merged != nil {
		t = t.merged
	}
	return t
}

func (t *tie) merge(other *tie, surplus []Receipt) []Receipt {
	if t == other {
		return surplus
	}
	if t.size < other.size {
		t, other = other, t
	}
	if len(t.members) < len(other.members) {
		t.members, other.members = other.members, t.members
	}
	for r := range other.members {
		if has(t.members, r) {
			surplus = append(surplus, r)
		}
	}
	maps.Copy(t.members, other.members)
	t.size += other.size
	t.extra.Add(1)
	other.members, other.merged = nil, t
	return surplus
}

func (t *tie) finish() {
	if t.merged != nil {
		t.merged.release()
	}
	for r := range t.members {
		r.Release()
	}
}

func has(set map[Receipt]struct{}, r Receipt) bool {
	_, ok := set[r]
	return ok
}
