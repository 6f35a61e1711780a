// Package words says what a word is, and which words are alike.
//
// A word is a run of letters and digits, folded so that case, accents and width do
// not matter. In scripts that do not mark the ends of words, each character (a
// glyph) is a word, and a run of them is searched as a phrase.
//
// A folded word consists of a-z, 0-9, '+', '#' and non-ASCII characters.
package words

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxBytes is where a word is cut. Queries are cut alike, so a longer word is
	// still found.
	maxBytes = 128
	// gap is the word between two glyphs that do not touch. It keeps 京都 from
	// matching 北京。都市.
	gap = "·"
)

// Split returns the folded words of text.
func Split(text string) []string {
	var words []string
	for s := Scan(text); s.Next(); {
		words = append(words, string(s.Word))
	}
	return words
}

// A Scanner steps through the words of a text.
type Scanner struct {
	Word       []byte // the current word, folded; overwritten by Next
	Start, End int    // where it lies in the text

	text       string
	afterGlyph bool // the current word is a glyph
}

// Scan returns a Scanner that is before the first word of text.
func Scan(text string) Scanner { return Scanner{text: text} }

// Reset moves the scanner to before the first word of text, and keeps its buffer.
func (s *Scanner) Reset(text string) { *s = Scanner{text: text, Word: s.Word} }

// Spelling returns the current word as the text has it.
func (s *Scanner) Spelling() string { return s.text[s.Start:s.End] }

// Next moves to the next word, and reports whether there is one.
func (s *Scanner) Next() bool {
	text, i := s.text, s.End
	for i < len(text) {
		if c := text[i]; c < utf8.RuneSelf {
			if asciiFold[c] == 0 {
				i++
				continue
			}
			s.scanLetters(i)
			return true
		}
		c, size := firstCharacter(text[i:])
		switch {
		case c.class == glyph && s.afterGlyph && i > s.End:
			s.Start, s.End, s.Word, s.afterGlyph = s.End, i, append(s.Word[:0], gap...), false
		case c.class == glyph:
			word, end := appendRun(append(s.Word[:0], c.folded...), text, i+size, mark)
			s.Start, s.End, s.Word, s.afterGlyph = i, end, clip(word), true
		case c.class == letter:
			s.scanLetters(i)
		default:
			i += size
			continue
		}
		if len(s.Word) > 0 { // a few letters fold to nothing
			return true
		}
		i = s.End
	}
	s.End = i
	return false
}

// scanLetters reads the run of letters and digits that begins at start.
func (s *Scanner) scanLetters(start int) {
	text, word, end := s.text, s.Word[:0], start
	for ; end < len(text) && asciiFold[text[end]] != 0; end++ {
		word = append(word, asciiFold[text[end]])
	}
	if end < len(text) && text[end] >= utf8.RuneSelf {
		word, end = appendRun(word, text, end, letter)
	}
	if len(word) == 1 {
		suffix := languageSuffix(word[0], text[end:])
		word, end = append(word, suffix...), end+len(suffix)
	}
	s.Start, s.End, s.Word, s.afterGlyph = start, end, clip(word), false
}

// appendRun folds the marks and characters of one class that begin at text[i],
// and returns where they end.
func appendRun(word []byte, text string, i int, of class) ([]byte, int) {
	for i < len(text) {
		c, size := firstCharacter(text[i:])
		if c.class != of && c.class != mark {
			break
		}
		word, i = append(word, c.folded...), i+size
	}
	return word, i
}

// languageSuffix returns the punctuation that makes C++, C# and F# words of
// their own, if rest begins with it.
func languageSuffix(initial byte, rest string) string {
	switch {
	case initial == 'c' && strings.HasPrefix(rest, "++"):
		return "++"
	case (initial == 'c' || initial == 'f') && strings.HasPrefix(rest, "#"):
		return "#"
	}
	return ""
}

// clip cuts a word to maxBytes, between characters.
func clip(word []byte) []byte {
	if len(word) <= maxBytes {
		return word
	}
	n := maxBytes
	for !utf8.RuneStart(word[n]) {
		n--
	}
	return word[:n]
}

// asciiFold maps ASCII letters and digits to lower case, and other bytes to 0.
var asciiFold = func() (table [256]byte) {
	for c := range rune(utf8.RuneSelf) {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			table[c] = byte(unicode.ToLower(c))
		}
	}
	return table
}()
