package correlate

import "hash/maphash"

// evictions remembers what recently evicted keys were waiting for.
//
// The partner of an evicted event can no longer match. If it evicted a key in its
// turn, then so would that key's partner, and one overflow would never end. So a
// key that comes back with such an event is the first to be evicted again.
//
// Keys are known by a 64-bit hash. The two maps are generations: when the newer
// is full, the older is forgotten. The zero value is empty.
type evictions[K comparable] struct{ newer, older map[uint64]slotSet }

// A slotSet has a bit for each slot. In a large filter, slots share bits.
type slotSet uint64

func slotBit(slot int) slotSet { return 1 << (slot % 64) }

// minGeneration lets a small table survive an overflow of many times its size.
const minGeneration = 1 << 15

// missingSlots returns the empty slots of the branches that hold an event.
func missingSlots(m *Machine[any]) (missing slotSet) {
	for _, root := range m.filter.roots {
		if !m.holds(root) {
			continue
		}
		for i := m.nodes[root].slot; i < m.nodes[root].endSlot; i++ {
			if m.slots[i].serial == 0 {
				missing |= slotBit(i)
			}
		}
	}
	return missing
}

// remember notes an eviction. A key that is known already came back as a partner,
// and what it lacks has come and gone, so its entry stays as it is.
func (e *evictions[K]) remember(key K, missing slotSet, maxKeys int) {
	hash := maphash.Comparable(seed, key)
	if _, generation := e.find(hash); generation != nil || missing == 0 {
		return
	}
	if e.newer == nil || len(e.newer) >= max(maxKeys, minGeneration) {
		e.newer, e.older = map[uint64]slotSet{}, e.newer
	}
	e.newer[hash] = missing
}

// takeAwaited reports whether the key was evicted while it waited for an event of
// this input, and counts that event as come. Any other begins the key afresh.
func (e *evictions[K]) takeAwaited(key K, in *input) bool {
	if e.newer == nil {
		return false
	}
	hash := maphash.Comparable(seed, key)
	missing, generation := e.find(hash)
	for i := range in.mentions {
		if bit := slotBit(in.mentions[i].slot); missing&bit != 0 {
			generation[hash] = missing &^ bit
			return true
		}
	}
	delete(generation, hash)
	return false
}

// find returns a nil generation for an unknown key.
func (e *evictions[K]) find(hash uint64) (missing slotSet, generation map[uint64]slotSet) {
	if missing, ok := e.newer[hash]; ok {
		return missing, e.newer
	}
	if missing, ok := e.older[hash]; ok {
		return missing, e.older
	}
	return 0, nil
}
