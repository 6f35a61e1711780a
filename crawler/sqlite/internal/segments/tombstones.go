package segments

import (
	"bytes"
	"encoding/binary"
)

// tombstones are the pages of a hash table of a segment's deleted rows, with
// linear probing. A page has a header, whose first byte is the width of a slot.
type tombstones [][]byte

const tombstoneHeader = 8

// add keeps a copy of the next page, and reports whether it is sound.
func (t *tombstones) add(page []byte) bool {
	if len(page) < tombstoneHeader+8 || page[0] != 4 && page[0] != 8 {
		return false
	}
	*t = append(*t, bytes.Clone(page))
	return true
}

// has reports whether row, which must not be 0, is deleted. t must have a page.
func (t tombstones) has(row int64) bool {
	key, pages := uint64(row), uint64(len(t))
	page := t[key%pages]
	width := uint64(page[0])
	slots := uint64(len(page)-tombstoneHeader) / width
	for probe := range slots {
		slot := page[tombstoneHeader+(key/pages+probe)%slots*width:]
		found := uint64(binary.BigEndian.Uint32(slot))
		if width == 8 {
			found = binary.BigEndian.Uint64(slot)
		}
		if found == key || found == 0 {
			return found == key
		}
	}
	return false
}
