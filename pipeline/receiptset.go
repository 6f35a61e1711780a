package pipeline

import (
	"maps"
	"sync"
)

// receiptSets keeps the receipts of a loop flat. A batch in the body joins receipts
// that earlier batches have joined, so groups alone would nest one deeper on every
// round. Instead the loop merges what a batch has joined into one set, by
// union-find. The methods of nil receiptSets change nothing.
type receiptSets struct{ mu sync.Mutex }

// A receiptSet is a set of receipts, or else stands for the set that it was merged
// into, of which it then holds a receipt. Its fields need the mutex of its sets
// for as long as it has receipts itself.
type receiptSet struct {
	counter
	sets    *receiptSets
	members map[Receipt]struct{}
	merged  *receiptSet
	size    int // the sets that were merged into it, and itself
}

// flatten exchanges the receipt of a group for that of a set.
func (sets *receiptSets) flatten(r Receipt) Receipt {
	if sets == nil || r.isZero() {
		return r
	}
	if _, grouped := r.counter.owner.(*group); !grouped {
		return r
	}
	set := &receiptSet{sets: sets, members: map[Receipt]struct{}{}, size: 1}
	flat := set.issue(set)
	sets.mu.Lock()
	surplus := set.add(r, []Receipt{r})
	sets.mu.Unlock()
	releaseAll(surplus)
	return flat
}

// add puts in the set all that r stands for, without using up r. It appends to
// surplus the receipts that a merge has left the set with twice.
func (s *receiptSet) add(r Receipt, surplus []Receipt) []Receipt {
	if r.isZero() {
		return surplus
	}
	switch owner := r.counter.owner.(type) {
	case *group:
		if !owner.ordered {
			for _, member := range owner.members {
				surplus = s.add(member, surplus)
			}
			return surplus
		}
	case *receiptSet:
		if owner.sets == s.sets {
			return s.root().merge(owner.root(), surplus)
		}
	}
	if members := s.root().members; !has(members, r) {
		members[r.Clone()] = struct{}{}
	}
	return surplus
}

func (s *receiptSet) root() *receiptSet {
	for s.merged != nil {
		s = s.merged
	}
	return s
}

// merge joins two roots, and appends to surplus the receipts that both had.
func (s *receiptSet) merge(other *receiptSet, surplus []Receipt) []Receipt {
	if s == other {
		return surplus
	}
	if s.size < other.size {
		s, other = other, s
	}
	if len(s.members) < len(other.members) {
		s.members, other.members = other.members, s.members
	}
	for r := range other.members {
		if has(s.members, r) {
			surplus = append(surplus, r)
		}
	}
	maps.Copy(s.members, other.members)
	s.size += other.size
	s.extra.Add(1)
	other.members, other.merged = nil, s
	return surplus
}

func (s *receiptSet) finish() {
	if s.merged != nil {
		s.merged.release()
	}
	for r := range s.members {
		r.Release()
	}
}

func has(set map[Receipt]struct{}, r Receipt) bool {
	_, ok := set[r]
	return ok
}
