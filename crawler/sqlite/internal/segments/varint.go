package segments

import "math/bits"

// A decoder reads a record. Once a read has failed, all return zero.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

// varint reads one of SQLite's integers, which unlike those of encoding/binary
// have their high bits first. It fails for one of over 56 bits.
func (d *decoder) varint() int64 {
	var n int64
	for i, b := range d.rest {
		if n = n<<7 | int64(b&0x7f); b < 0x80 && i < 8 {
			d.rest = d.rest[i+1:]
			return n
		}
	}
	d.fail()
	return 0
}

func (d *decoder) skip(varints int) {
	for range varints {
		d.varint()
	}
}

func (d *decoder) bytes(n int64) (b []byte) {
	if n < 0 || n > int64(len(d.rest)) {
		d.fail()
		return nil
	}
	b, d.rest = d.rest[:n], d.rest[n:]
	return b
}

func appendVarint(dst []byte, n int64) []byte {
	for shift := (bits.Len64(uint64(n)) - 1) / 7 * 7; shift > 0; shift -= 7 {
		dst = append(dst, byte(n>>shift)|0x80)
	}
	return append(dst, byte(n)&0x7f)
}
