package index

import (
	"iter"
	"math/bits"
)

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
