package segments

import (
	"bytes"
	"encoding/binary"
)

// leafHeader is the size of a leaf's header, whose second half says where its
// footer begins. The footer lists where each word begins. A word's rows follow
// it up to the next word, which may be several leaves on.
const leafHeader = 4

// A leafScan reads the rows of the wanted words from a run of leaves.
type leafScan struct {
	key     []byte
	prefix  bool
	deleted tombstones
	visit   func(row int64, places Places)

	word   []byte // the last one read
	wanted bool   // it matches key
	failed bool

	// A row whose places go on in the next leaf.
	row     int64
	places  Places
	missing int64 // bytes
}

// read takes the next leaf, and reports whether the one after it is needed.
func (s *leafScan) read(leaf []byte) bool {
	whole := decoder{data: leaf}
	var size int64
	if header := whole.bytes(leafHeader); header != nil {
		size = int64(binary.BigEndian.Uint16(header[2:]))
	}
	body := decoder{data: whole.bytes(size - leafHeader)}
	footer := decoder{data: whole.bytes(whole.left())}

	// Each turn takes the bytes up to the next word. Those of the first turn
	// belong to a word of an earlier leaf.
	for turn, at := 0, int64(0); ; turn++ {
		next, last := size, footer.left() == 0
		if !last {
			next = at + footer.varint()
		}
		entry := decoder{data: body.bytes(next - max(at, leafHeader))}
		if turn > 0 {
			s.readWord(&entry, turn == 1)
		}
		if s.wanted {
			s.readRows(&entry)
		}
		s.failed = whole.failed || footer.failed || body.failed || entry.failed
		switch {
		case s.failed, !s.wanted && bytes.Compare(s.word, s.key) > 0:
			return false
		case last:
			return s.wanted || s.prefix // a whole word begins on the first leaf, or nowhere
		}
		at = next
	}
}

// readWord reads a word. All but a leaf's first share a start with the one before.
func (s *leafScan) readWord(d *decoder, first bool) {
	var shared int64
	if !first {
		shared = d.varint()
	}
	if shared > int64(len(s.word)) || s.missing > 0 {
		d.fail()
		return
	}
	s.word = append(s.word[:shared], d.bytes(d.varint())...)
	s.wanted = bytes.HasPrefix(s.word, s.key) && (s.prefix || len(s.word) == len(s.key))
}

// readRows reads those of a word's rows that are on one leaf. Each has its ID as
// a difference from the last on the leaf, twice the size of its places, and those.
func (s *leafScan) readRows(d *decoder) {
	if s.missing > 0 {
		s.gather(d)
	}
	for row := int64(0); d.left() > 0; {
		row += d.varint()
		if size := d.varint() >> 1; size <= d.left() {
			s.report(row, d.bytes(size))
		} else {
			s.row, s.places, s.missing = row, s.places[:0], size
			s.gather(d)
		}
	}
}

func (s *leafScan) gather(d *decoder) {
	part := d.bytes(min(s.missing, d.left()))
	s.places = append(s.places, part...)
	if s.missing -= int64(len(part)); s.missing == 0 {
		s.report(s.row, s.places)
	}
}

func (s *leafScan) report(row int64, places Places) {
	if len(s.deleted) == 0 || !s.deleted.has(row) {
		s.visit(row, places)
	}
}
