package index

import (
	"encoding/binary"
	"sort"

	"github.com/braid/braid/crawler/internal/varint"
)

// blockBytes is the most that a block of several keys holds. Two fit a page of a database.
const blockBytes = 4000

// A block is some consecutive keys of a segment, with their values. A damaged one may
// give wrong answers, but only with its own bytes.
type block struct{ offsets, entries []byte }

func openBlock(data []byte) block {
	in := varint.NewReader(data)
	offsets := in.String()
	return block{offsets, data[in.Offset():]}
}

func (b block) len() int { return len(b.offsets) / 2 }

func (b block) entry(i int) (key, value []byte) {
	in := b.at(i)
	return in.String(), in.String()
}

func (b block) at(i int) varint.Reader[[]byte] {
	offset := int(binary.LittleEndian.Uint16(b.offsets[2*i:]))
	return varint.NewReader(b.entries[min(offset, len(b.entries)):])
}

// search returns the index of the first key that is not less than key.
func (b block) search(key string) int {
	return sort.Search(b.len(), func(i int) bool {
		in := b.at(i)
		return string(in.String()) >= key
	})
}

// fits reports whether the block has room for an entry. An empty one always has.
func (b block) fits(key, value []byte) bool {
	const overhead = 8 // lengths and an offset
	return b.len() == 0 || len(b.offsets)+len(b.entries)+len(key)+len(value)+overhead <= blockBytes
}

func (b *block) add(key, value []byte) {
	b.offsets = binary.LittleEndian.AppendUint16(b.offsets, uint16(len(b.entries)))
	b.entries = varint.AppendString(varint.AppendString(b.entries, key), value)
}

// flush returns the encoded block, and empties it.
func (b *block) flush() []byte {
	data := make([]byte, 0, varintBytes(len(b.offsets))+len(b.offsets)+len(b.entries))
	data = append(varint.AppendString(data, b.offsets), b.entries...)
	b.offsets, b.entries = b.offsets[:0], b.entries[:0]
	return data
}
