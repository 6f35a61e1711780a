package segments

import "math/bits"

// A decoder reads a record. Once a read has failed, all return zero.
type decoder struct {
	data   []byte
	read   int
	failed bool
}

func (d *decoder) left() int64 { return int64(len(d.data) - d.read) }

func (d *decoder) fail() { d.read, d.failed = len(d.data), true }

// varint reads one of SQLite's integers, which unlike those of encoding/binary
// have their high bits first. It fails for one of over 56 bits.
func (d *decoder) varint() (n int64) {
	for d.read < len(d.data) && n < 1<<49 {
		b := d.data[d.read]
		d.read++
		if n = n<<7 | int64(b&0x7f); b < 0x80 {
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

func (d *decoder) bytes(n int64) []byte {
	if n < 0 || n > d.left() {
		d.fail()
		return nil
	}
	d.read += int(n)
	return d.data[d.read-int(n) : d.read]
}

func appendVarint(dst []byte, n int64) []byte {
	for shift := (bits.Len64(uint64(n)) - 1) / 7 * 7; shift > 0; shift -= 7 {
		dst = append(dst, byte(n>>shift)|0x80)
	}
	return append(dst, byte(n)&0x7f)
}
