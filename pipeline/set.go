package pipeline

import (
	"hash/maphash"
	"slices"
)

// A set only grows, and holds up to 2³¹ keys. A large walk spends most of its
// time waiting for the memory of its set. Unlike a map, this one can wait for
// many keys at once.
type set[K comparable] struct {
	seed    maphash.Seed
	keys    []K
	slots   []uint64 // 32 bits of hash, then 1 + the index in keys; 0 is free. At most half full.
	shift   int      // a slot's home is its top bits; collisions go to the next free place
	touched uint64   // keeps the compiler from dropping the loads in keepNew
}

func newSet[K comparable]() *set[K] {
	return &set[K]{seed: maphash.MakeSeed(), slots: make([]uint64, 16), shift: 60}
}

// add reports whether key is new.
func (s *set[K]) add(key K) bool { return s.insert(key, s.hash(key)) }

// keepNew adds the keys, and returns those that were new in the same array.
func (s *set[K]) keepNew(keys []K) []K {
	var hashes [32]uint64
	fresh := keys[:0]
	for group := range slices.Chunk(keys, len(hashes)) {
		for i, key := range group {
			hashes[i] = s.hash(key)
		}
		// No load here depends on another, so their cache misses overlap.
		for _, hash := range hashes[:len(group)] {
			s.touched += s.slots[hash>>s.shift]
		}
		for i, key := range group {
			if s.insert(key, hashes[i]) {
				fresh = append(fresh, key)
			}
		}
	}
	return fresh
}

func (s *set[K]) hash(key K) uint64 { return maphash.Comparable(s.seed, key) >> 32 << 32 }

func (s *set[K]) insert(key K, hash uint64) bool {
	i := int(hash >> s.shift)
	for ; s.slots[i] != 0; i = (i + 1) & (len(s.slots) - 1) {
		if slot := s.slots[i]; slot>>32<<32 == hash && s.keys[uint32(slot)-1] == key {
			return false
		}
	}
	s.keys = append(s.keys, key)
	s.slots[i] = hash | uint64(len(s.keys))
	if len(s.keys) > len(s.slots)/2 {
		s.grow()
	}
	return true
}

func (s *set[K]) grow() {
	check(s.shift > 32, "Walk or Distinct", "more than 2³¹ different items")
	old := s.slots
	s.slots = make([]uint64, 2*len(old))
	s.shift--
	for _, slot := range old {
		if slot != 0 {
			i := int(slot >> s.shift)
			for s.slots[i] != 0 {
				i = (i + 1) & (len(s.slots) - 1)
			}
			s.slots[i] = slot
		}
	}
}
