package index

import (
	"iter"

	"github.com/braid/braid/crawler/internal/varint"
)

// maxPosition is above any position, and leaves a 32-bit int room to add to one.
const maxPosition = 1 << 30

// A cursor steps through a posting list. A damaged list ends where the damage is.
type cursor struct {
	document  int    // its number in the segment
	count     int    // of positions
	positions []byte // encoded

	list      []byte
	at        int
	documents int // in the segment
}

// next moves to the next posting, and reports whether there is one.
func (c *cursor) next() bool {
	rest := c.list[c.at:]
	var step, size, header int
	switch {
	case len(rest) > 2 && rest[0]|rest[1]|rest[2] < 0x80 && rest[1] > 0: // most postings
		step, c.count, size, header = int(rest[0]), int(rest[1]), int(rest[2]), 3
	case len(rest) == 0:
		return false
	default:
		in := varint.NewReader(rest)
		if step, c.count = in.Int(), in.Int(); c.count > 0 {
			size = in.Int()
		}
		if header = in.Offset(); in.Damaged() {
			return false
		}
	}
	if step >= c.documents-c.document || size > len(rest)-header {
		return false
	}
	c.document, c.positions, c.at = c.document+step, rest[header:header+size], c.at+header+size
	return true
}

// A listWriter encodes a posting list. The zero value has an empty one.
type listWriter struct {
	list     []byte
	previous int
}

// add appends a posting, which must be of a later document than the last.
func (w *listWriter) add(document, count int, positions []byte) {
	w.list = varint.AppendInt(varint.AppendInt(w.list, document-w.previous), count)
	if w.previous = document; count > 0 {
		w.list = varint.AppendString(w.list, positions)
	}
}

// nextPosition decodes the position after one, or after 0 at the start of a posting.
func nextPosition(position int, positions []byte) (next int, rest []byte, ok bool) {
	step, size := firstStep(positions)
	return position + step, positions[size:], size > 0 && uint(step) < uint(maxPosition-position)
}

// positionsIn yields the positions of a posting.
func positionsIn(positions []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for position, ok := 0, true; ; {
			if position, positions, ok = nextPosition(position, positions); !ok || !yield(position) {
				return
			}
		}
	}
}

// positionAt returns the i-th position of a posting, or its last if it has fewer, or else 0.
func positionAt(positions []byte, i int) (position int) {
	for position = range positionsIn(positions) {
		if i--; i < 0 {
			break
		}
	}
	return position
}

// appendFollowed appends those of starts that have one of positions at a distance
// after them, and counts them. All three are encoded.
func appendFollowed(dst, starts, positions []byte, distance int) (followed []byte, count int) {
	start, position, kept := 0, 0, 0
	for len(starts) > 0 {
		step, size := firstStep(starts)
		start, starts = start+step, starts[size:]
		for position < start+distance {
			if len(positions) == 0 {
				return dst, count
			}
			step, size = firstStep(positions)
			position, positions = position+step, positions[size:]
		}
		if position == start+distance {
			dst, kept, count = varint.AppendInt(dst, start-kept), start, count+1
		}
	}
	return dst, count
}

// firstStep decodes the number that positions starts with. Unlike a varint.Reader it
// looks for no damage, and so is inlined in the loops that searches spend their time in.
func firstStep(positions []byte) (step, size int) {
	for i, b := range positions {
		if step |= int(b&0x7F) << (7 * i & 31); b < 0x80 {
			return step, i + 1
		}
	}
	return step, len(positions)
}
