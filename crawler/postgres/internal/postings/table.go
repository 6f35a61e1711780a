package postings

import (
	"iter"
	"maps"
	"slices"
)

// runBits sets how many consecutive documents share one entry of a Table's map.
const runBits = 5

// A Table holds a value for each of some documents. The zero value is empty.
//
// Lists ascend and documents are numbered densely, so neighbours are kept
// together and most lookups skip the map, which took most of a search's time.
type Table[V any] struct {
	runs map[int64]*run[V]
	last *run[V] // the latest that was looked up
	size int
}

type run[V any] struct {
	key    int64
	has    [1 << runBits]bool
	values [1 << runBits]V
}

// Len returns the number of documents.
func (t *Table[V]) Len() int { return t.size }

// Get returns the value for a document, or nil.
func (t *Table[V]) Get(document int64) *V {
	if r, i := t.locate(document); r != nil && r.has[i] {
		return &r.values[i]
	}
	return nil
}

// Delete removes a document, if it is there.
func (t *Table[V]) Delete(document int64) {
	if r, i := t.locate(document); r != nil && r.has[i] {
		r.has[i], r.values[i] = false, *new(V)
		t.size--
	}
}

// All yields the documents in ascending order, with their values.
func (t *Table[V]) All() iter.Seq2[int64, *V] {
	return func(yield func(int64, *V) bool) {
		for _, key := range slices.Sorted(maps.Keys(t.runs)) {
			r := t.runs[key]
			for i := range r.has {
				if r.has[i] && !yield(key<<runBits|int64(i), &r.values[i]) {
					return
				}
			}
		}
	}
}

// add returns the value for a document, which is zero unless it was known.
func (t *Table[V]) add(document int64) (value *V, known bool) {
	r, i := t.locate(document)
	if r == nil {
		if t.runs == nil {
			t.runs = make(map[int64]*run[V])
		}
		r = &run[V]{key: document >> runBits}
		t.runs[r.key] = r
	}
	if known = r.has[i]; !known {
		r.has[i] = true
		t.size++
	}
	return &r.values[i], known
}

func (t *Table[V]) locate(document int64) (*run[V], int64) {
	if key := document >> runBits; t.last == nil || t.last.key != key {
		t.last = t.runs[key]
	}
	return t.last, document & (1<<runBits - 1)
}
