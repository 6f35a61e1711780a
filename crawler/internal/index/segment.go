package index

import (
	"bytes"
	"cmp"
	"sort"

	"github.com/braid/braid/crawler/internal/varint"
)

// A segment is what stays in memory of a [Segment]: its summary and block 0.
type segment struct {
	summary
	id         int64
	firstBlock []byte
	records    []byte   // a part of it
	blocks     []uint32 // blocks[i] is where firstBlock has the keys of block i+1
	lastKeys   []uint64 // how the last of those starts, which settles most comparisons
}

func (s *segment) decodeFirstBlock(data []byte) (ok bool) {
	s.firstBlock = bytes.Clone(data)
	in := varint.NewReader(s.firstBlock)
	for s.records = in.String(); in.More(); {
		s.blocks = append(s.blocks, uint32(in.Offset()))
		_, last := in.String(), in.String()
		s.lastKeys = append(s.lastKeys, startOf(last))
	}
	return !in.Damaged() && len(s.records) > 0 && len(s.records)%recordBytes == 0
}

// blocksFor returns the numbers of the blocks that may have keys: from start up to end.
func (s *segment) blocksFor(keys keyRange) (start, end int) {
	bounds := func(i int) (first, last []byte) {
		in := varint.NewReader(s.firstBlock[s.blocks[i]:])
		return in.String(), in.String()
	}
	low := startOf(readOnlyBytes(keys.low))
	start = sort.Search(len(s.blocks), func(i int) bool {
		if s.lastKeys[i] != low {
			return s.lastKeys[i] > low
		}
		_, last := bounds(i)
		return string(last) >= keys.low
	})
	for end = start; end < len(s.blocks); end++ {
		if first, _ := bounds(end); string(first) >= keys.high {
			break
		}
	}
	return start + 1, end + 1
}

func (s *segment) documents() int { return len(s.records) / recordBytes }

func (s *segment) record(document int) *record { return (*record)(s.records[document*recordBytes:]) }

func (s *segment) generation(document int) int64 {
	return cmp.Or(s.record(document).generation(), s.id)
}
