// Package varint reads and writes records that consist of unsigned varints, and of
// strings that follow their length.
package varint

import (
	"encoding/binary"
	"math"
)

// Data is what a record is kept in.
type Data interface{ ~string | ~[]byte }

// AppendInt appends n, which must not be negative.
func AppendInt(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// AppendString appends s after its length.
func AppendString[D Data](dst []byte, s D) []byte { return append(AppendInt(dst, len(s)), s...) }

// A Reader takes a record apart without copying it. From the first damage on, it
// returns zero values and has nothing more.
type Reader[D Data] struct {
	data    D
	at      int
	damaged bool
}

// NewReader returns a Reader at the start of data.
func NewReader[D Data](data D) Reader[D] { return Reader[D]{data: data} }

// More reports whether anything is left to read.
func (r *Reader[D]) More() bool { return r.at < len(r.data) }

// Damaged reports whether a read has failed.
func (r *Reader[D]) Damaged() bool { return r.damaged }

// Int reads a number. One above math.MaxInt32 counts as damage.
func (r *Reader[D]) Int() int {
	var n uint64
	for i, shift := r.at, 0; i < len(r.data) && shift < 35; i, shift = i+1, shift+7 {
		b := r.data[i]
		if n |= uint64(b&0x7F) << shift; b < 0x80 && n <= math.MaxInt32 {
			r.at = i + 1
			return int(n)
		}
	}
	r.at, r.damaged = len(r.data), true
	return 0
}

// String reads a string.
func (r *Reader[D]) String() D { return r.Next(r.Int()) }

// Next reads n bytes.
func (r *Reader[D]) Next(n int) D {
	if n > len(r.data)-r.at {
		r.at, r.damaged, n = len(r.data), true, 0
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

// Offset returns how many bytes have been read.
func (r *Reader[D]) Offset() int { return r.at }
