package index

import (
	"bytes"
	"hash/maphash"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
)

// The two hash tables here number their keys from 0, so that values can be kept in
// slices. Unlike a map they hold no pointers for the collector to follow, and are
// emptied in a time that depends on what they last held, not on the most that they ever did.

var (
	keySeed    = maphash.MakeSeed()
	numberSeed = rand.Uint64() | 1
)

// A keyTable numbers strings of bytes. Reset it before use.
type keyTable struct {
	slots []keySlot // a power of two, at most half full
	keys  []byte    // one after another
	ends  []int     // ends[i+1] is where key i ends
}

type keySlot struct {
	hash uint32
	id   int32 // plus one; 0 if the slot is free
}

// reset empties the table, and makes room for about n keys.
func (t *keyTable) reset(n int) {
	t.slots, t.keys, t.ends = zeroed(t.slots, slotsFor(n)), t.keys[:0], append(t.ends[:0], 0)
}

func (t *keyTable) len() int          { return len(t.ends) - 1 }
func (t *keyTable) key(id int) []byte { return t.keys[t.ends[id]:t.ends[id+1]] }

// add returns the number of key, and whether it is new.
func (t *keyTable) add(key []byte) (id int, added bool) {
	hash := uint32(maphash.Bytes(keySeed, key))
	mask := uint32(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i].id != 0; i = (i + 1) & mask {
		if id := int(t.slots[i].id - 1); t.slots[i].hash == hash && bytes.Equal(t.key(id), key) {
			return id, false
		}
	}
	t.keys = append(t.keys, key...)
	t.ends = append(t.ends, len(t.keys))
	if t.slots[i] = (keySlot{hash, int32(t.len())}); 2*t.len() > len(t.slots) {
		t.grow()
	}
	return t.len() - 1, true
}

func (t *keyTable) grow() {
	old := t.slots
	t.slots = make([]keySlot, 2*len(old))
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot.id == 0 {
			continue
		}
		i := slot.hash & mask
		for t.slots[i].id != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}

// A numberTable numbers integers. Reset it before use.
type numberTable struct {
	slots []int32 // an ID plus one, or 0; a power of two, at most half full
	keys  []uint64
}

var numberTables = sync.Pool{New: func() any { return new(numberTable) }}

// reset empties the table, and makes room for n keys.
func (t *numberTable) reset(n int) { t.slots, t.keys = zeroed(t.slots, slotsFor(n)), t.keys[:0] }

// slot returns the slot that has key, or that would.
func (t *numberTable) slot(key uint64) *int32 {
	high, low := bits.Mul64(key, numberSeed)
	mask := uint64(len(t.slots) - 1)
	for i := high ^ low>>32; ; i++ {
		if slot := &t.slots[i&mask]; *slot == 0 || t.keys[*slot-1] == key {
			return slot
		}
	}
}

// find returns the number of key, or -1.
func (t *numberTable) find(key uint64) int { return int(*t.slot(key)) - 1 }

// add returns the number of key, and whether it is new.
func (t *numberTable) add(key uint64) (id int, added bool) {
	slot := t.slot(key)
	if *slot != 0 {
		return int(*slot) - 1, false
	}
	t.keys = append(t.keys, key)
	if *slot = int32(len(t.keys)); 2*len(t.keys) > len(t.slots) {
		t.slots = zeroed(t.slots, 4*len(t.slots))
		for id, key := range t.keys {
			*t.slot(key) = int32(id + 1)
		}
	}
	return len(t.keys) - 1, true
}

func slotsFor(keys int) int { return 2 << bits.Len(uint(keys)) }

// zeroed returns n zero values, in the memory of s if that is enough.
func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// A bitset is a set of documents. Those that are combined have the same size.
type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

func (s bitset) add(i int)      { s[uint(i)/64] |= 1 << (uint(i) % 64) }
func (s bitset) remove(i int)   { s[uint(i)/64] &^= 1 << (uint(i) % 64) }
func (s bitset) has(i int) bool { return s[uint(i)/64]&(1<<(uint(i)%64)) != 0 }

func (s bitset) union(t bitset) {
	for i := range s {
		s[i] |= t[i]
	}
}

func (s bitset) intersect(t bitset) {
	for i := range s {
		s[i] &= t[i]
	}
}

func (s bitset) subtract(t bitset) {
	for i := range s {
		s[i] &^= t[i]
	}
}

func (s bitset) len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// all yields the members in ascending order.
func (s bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
