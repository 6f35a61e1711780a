package words

import (
	"bytes"
	"unicode/utf8"
)

// The lengths of a natural word, in characters.
const (
	minNatural = 3
	maxNatural = 30
)

// NaturalLength returns the number of characters in a folded word that may belong to
// a natural language, and so may have other forms and be misspelled. It returns 0 for
// a word that is very short or very long, is a glyph or has a digit.
func NaturalLength(word []byte) int {
	n := 0
	for _, b := range word {
		if b < 'a' {
			return 0
		}
		if utf8.RuneStart(b) {
			n++
		}
	}
	if n < minNatural || n > maxNatural {
		return 0
	}
	if first, _ := utf8.DecodeRune(word); first >= utf8.RuneSelf && characterOf(first).class == glyph {
		return 0
	}
	return n
}

// OneEditApart reports whether adding, dropping or replacing one character, or
// swapping two neighbours, turns a into b.
func OneEditApart(a, b []byte) bool {
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	for same > 0 && same < len(a) && !utf8.RuneStart(a[same]) {
		same--
	}
	a, b = a[same:], b[same:]
	x, afterX := cutRune(a)
	y, afterY := cutRune(b)
	if x == y { // both have ended
		return false
	}
	if bytes.Equal(afterX, b) || bytes.Equal(a, afterY) || bytes.Equal(afterX, afterY) {
		return true
	}
	nextX, restOfA := cutRune(afterX)
	nextY, restOfB := cutRune(afterY)
	return nextX == y && nextY == x && bytes.Equal(restOfA, restOfB)
}

func cutRune(s []byte) (first rune, rest []byte) {
	first, size := utf8.DecodeRune(s)
	return first, s[size:]
}
