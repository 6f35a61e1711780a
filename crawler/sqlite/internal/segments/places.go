package segments

// Places lists where a word is in a row, in ascending order. Each varint is the
// distance from the last place in the column plus placeBias, or else it is
// newColumn and the next is that column's number. The list begins in column 0.
type Places []byte

const (
	newColumn = 1
	placeBias = 2
)

// Tally is for a word that is in at most two columns. It returns the word's
// first offset in column 0, or -1, and how often it is in the other.
func (p Places) Tally() (first, others int) {
	d := decoder{data: p}
	for first = -1; d.left() > 0; {
		n := d.varint()
		if n == newColumn {
			d.skip(1)
			break
		}
		if first < 0 {
			first = int(n - placeBias)
		}
	}
	for _, b := range d.bytes(d.left()) {
		others += int(^b >> 7) // a varint's last byte
	}
	return first, others
}

// AppendAfter appends to dst a list of those places of p that come right after
// one of before.
func (p Places) AppendAfter(dst, before Places) Places {
	left, right := cursor{decoder: decoder{data: before}}, cursor{decoder: decoder{data: p}}
	var last int64
	for more := left.next() && right.next(); more; {
		switch {
		case left.at+1 < right.at:
			more = left.next()
		case left.at+1 > right.at:
			more = right.next()
		default:
			if column := right.at >> offsetBits; column != last>>offsetBits {
				dst, last = appendVarint(append(dst, newColumn), column), column<<offsetBits
			}
			dst, last = appendVarint(dst, right.at-last+placeBias), right.at
			more = left.next() && right.next()
		}
	}
	return dst
}

const offsetBits = 32

// A cursor steps through places.
type cursor struct {
	decoder
	at int64 // the column, and then offsetBits of offset
}

func (c *cursor) next() bool {
	n := c.varint()
	if n == newColumn {
		c.at = c.varint() << offsetBits
		n = c.varint()
	}
	c.at += n - placeBias
	return !c.failed
}
