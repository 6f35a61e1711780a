// Package printable makes text from outside safe to show.
package printable

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s with a space for each control character, so that it is one line
// and can neither command a terminal nor reverse the text that follows it. A byte
// that is not UTF-8 becomes U+FFFD.
func Line(s string) string {
	for i := 0; i < len(s); {
		if i+8 <= len(s) && isPlainASCII(binary.LittleEndian.Uint64([]byte(s[i:i+8]))) {
			i += 8
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError || blank(r) != r {
			return s[:i] + strings.Map(blank, s[i:])
		}
		i += size
	}
	return s
}

// isPlainASCII reports whether each of eight bytes lies between ' ' and '~'. Any
// other has its high bit set after adding 1 to it or taking ' ' from it.
func isPlainASCII(bytes uint64) bool {
	const ones = 0x0101010101010101
	return ((bytes+ones)|(bytes-ones*' '))&(ones*0x80) == 0
}

func blank(r rune) rune {
	if unicode.IsControl(r) || '\u2028' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069' {
		return ' '
	}
	return r
}
