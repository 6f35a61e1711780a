package index

import (
	"encoding/binary"
	"iter"
	"math"
	"sort"

	"github.com/braid/braid/crawler/internal/varint"
)

const (
	// maxCount is where a posting stops counting. BM25 has long been saturated by then.
	maxCount = math.MaxUint8
	// maxPosition is above any position, and leaves a 32-bit int room to add to one.
	maxPosition = 1 << 30
)

// A list is an encoded posting list of one segment.
type list struct {
	part *part
	data []byte
}

// postings is a list that is ready to be read, in any order. A damaged one may give
// wrong answers, but only with documents that its segment has.
type postings struct {
	length             int
	base, last         int // the view's number for the segment's first document, and the segment's for its last
	documents, ends    column
	counts, positioned []byte
}

func (l list) open() postings {
	in := varint.NewReader(l.data)
	p := postings{length: min(in.Int(), len(l.data)), base: l.part.base, last: l.part.documents() - 1}
	p.documents.wide, p.ends.wide = needsWide(p.last), needsWide(len(l.data))
	if p.documents.data = in.Next(p.length * p.documents.width()); in.More() {
		p.counts, p.ends.data = in.Next(p.length), in.Next(p.length*p.ends.width())
		p.positioned = l.data[in.Offset():]
	}
	if in.Damaged() {
		return postings{}
	}
	return p
}

// document returns the view's number for that of the i-th posting.
func (p *postings) document(i int) int { return p.base + int(min(p.documents.at(i), uint32(p.last))) }

// count returns how many positions the i-th posting has, up to maxCount.
func (p *postings) count(i int) int {
	if i >= len(p.counts) {
		return 0
	}
	return int(p.counts[i])
}

// positions returns those of the i-th posting, encoded.
func (p *postings) positions(i int) []byte {
	if i >= len(p.counts) {
		return nil
	}
	start, end := uint32(0), min(p.ends.at(i), uint32(len(p.positioned)))
	if i > 0 {
		start = min(p.ends.at(i-1), end)
	}
	return p.positioned[start:end]
}

// seek returns the first posting from the i-th on whose document is at least the given
// one, or else the length. It gallops, so a short way costs little and a long one not much more.
func (p *postings) seek(i, document int) int {
	end := i
	for step := 1; end < p.length && p.document(end) < document; step *= 2 {
		i, end = end+1, end+step
	}
	if end = min(end, p.length); i >= end {
		return end
	}
	return i + sort.Search(end-i, func(j int) bool { return p.document(i+j) >= document })
}

// addTo adds the documents of the list to a set of the view's.
func (l list) addTo(documents bitset) {
	p := l.open()
	for i := range p.length {
		documents.add(p.document(i))
	}
}

// A column is numbers of one size: 2 bytes or, if it is wide, 4.
type column struct {
	data []byte
	wide bool
}

func needsWide(largest int) bool { return largest > math.MaxUint16 }

func (c *column) width() int {
	if c.wide {
		return 4
	}
	return 2
}

func (c *column) at(i int) uint32 {
	if c.wide {
		return binary.LittleEndian.Uint32(c.data[4*i:])
	}
	return uint32(binary.LittleEndian.Uint16(c.data[2*i:]))
}

func appendColumn(dst []byte, numbers []uint32, wide bool) []byte {
	for _, n := range numbers {
		if wide {
			dst = binary.LittleEndian.AppendUint32(dst, n)
		} else {
			dst = binary.LittleEndian.AppendUint16(dst, uint16(n))
		}
	}
	return dst
}

// A listWriter collects postings. The zero value has none.
type listWriter struct {
	documents, ends   []uint32
	counts, positions []byte
}

// add appends a posting, by its document's number in the segment. That must be greater
// than the last.
func (w *listWriter) add(document, count int, positions []byte) {
	w.documents, w.counts = append(w.documents, uint32(document)), append(w.counts, byte(min(count, maxCount)))
	w.positions = append(w.positions, positions...)
	w.ends = append(w.ends, uint32(len(w.positions)))
}

// flush appends the list to dst, for a segment with so many documents, and starts
// another. A list without postings has no bytes.
func (w *listWriter) flush(dst []byte, documents int) []byte {
	if len(w.documents) == 0 {
		return dst
	}
	start := len(dst)
	dst = appendColumn(varint.AppendInt(dst, len(w.documents)), w.documents, needsWide(documents-1))
	if len(w.positions) > 0 {
		dst = append(dst, w.counts...)
		sizeIfNarrow := len(dst) - start + 2*len(w.ends) + len(w.positions)
		dst = append(appendColumn(dst, w.ends, needsWide(sizeIfNarrow)), w.positions...)
	}
	*w = listWriter{w.documents[:0], w.ends[:0], w.counts[:0], w.positions[:0]}
	return dst
}

// listFor flushes postings of a part into a list of its own.
func (w *listWriter) listFor(p *part) list { return list{p, w.flush(nil, p.documents())} }

// nextPosition decodes the position after one, or after 0 at the start of a posting.
func nextPosition(position int, positions []byte) (next int, rest []byte, ok bool) {
	step, size := firstStep(positions)
	return position + step, positions[size:], size > 0 && uint(step) < uint(maxPosition-position)
}

// positionsIn yields the positions of a posting.
func positionsIn(positions []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		position, rest, ok := nextPosition(0, positions)
		for ok && yield(position) {
			position, rest, ok = nextPosition(position, rest)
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
