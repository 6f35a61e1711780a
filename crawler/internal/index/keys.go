package index

import (
	"encoding/binary"
	"unsafe"
)

// A keySet numbers keys from 0, so that what belongs to them can be kept in slices.
// Reset it before use.
type keySet struct {
	numbers map[string]int32
	room    int      // the most that numbers has held, or was made for
	keys    []string // by number
	bytes   []byte   // of the latest keys; the strings point into it, which spares each an allocation
}

// reset empties the set, and spoils the keys that it has given out. It keeps the map
// unless that is far too large for about n keys, and so slow to clear.
func (s *keySet) reset(n int) {
	if s.room = max(s.room, len(s.numbers)); s.numbers == nil || s.room > 4*n {
		s.numbers, s.room = make(map[string]int32, n), n
	}
	clear(s.numbers)
	s.keys, s.bytes = s.keys[:0], s.bytes[:0]
}

// add returns the number of key, and whether it is new.
func (s *keySet) add(key []byte) (number int, added bool) {
	if number, ok := s.numbers[string(key)]; ok {
		return int(number), false
	}
	s.bytes = append(s.bytes, key...)
	kept := unsafe.String(unsafe.SliceData(s.bytes[len(s.bytes)-len(key):]), len(key))
	s.numbers[kept], s.keys = int32(len(s.keys)), append(s.keys, kept)
	return len(s.keys) - 1, true
}

// startOf returns the first eight bytes of a key as a number. Keys that differ in it are in its order.
func startOf(key []byte) uint64 {
	var start [8]byte
	copy(start[:], key)
	return binary.BigEndian.Uint64(start[:])
}

// readOnlyBytes spares a function that only reads the copy of its input.
func readOnlyBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
