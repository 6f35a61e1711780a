package words

import (
	"cmp"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A class says what part a character plays in a word.
type class uint8

const (
	separator class = iota
	letter          // joins its neighbours
	glyph           // is a word by itself
	mark            // belongs to the character before it
)

// A character is what a rune means for words.
type character struct {
	class  class
	folded string // without case, accents and width
}

// characters remembers those of the Basic Multilingual Plane as they are met,
// since working one out takes several searches of Unicode's tables.
var characters [1 << 16]atomic.Pointer[character]

func characterOf(r rune) *character {
	if int(r) >= len(characters) {
		return &character{classOf(r), foldRune(r)}
	}
	c := characters[r].Load()
	if c == nil {
		c = &character{classOf(r), foldRune(r)}
		characters[r].Store(c)
	}
	return c
}

// firstCharacter returns the first character of text, and its size.
func firstCharacter(text string) (*character, int) {
	r, size := utf8.DecodeRuneInString(text)
	return characterOf(r), size
}

func classOf(r rune) class {
	switch {
	case unicode.Is(joiners, r):
		return mark
	case unicode.IsLetter(r) && unicode.In(r, unspaced...), r == '〇':
		return glyph
	case unicode.IsLetter(r), unicode.IsNumber(r):
		return letter
	case unicode.IsMark(r):
		return mark
	}
	return separator
}

// foldRune leaves its result decomposed, so that a kana with a voicing mark folds
// alike whether it was written as one rune or two.
func foldRune(r rune) string {
	var folded []byte
	for _, r := range norm.NFKD.String(string(r)) {
		if unicode.Is(accents, r) || classOf(r) == separator {
			continue
		}
		r = unicode.ToLower(unicode.ToUpper(r)) // by way of upper case, ς is σ and ı is i
		folded = append(folded, cmp.Or(plainLatin(r), plainArabic(r), string(r))...)
	}
	return string(folded)
}

// plainLatin spells the letters that Unicode does not decompose as people type
// them on an English keyboard. It returns "" for any other.
func plainLatin(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'þ':
		return "th"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	}
	return ""
}

// plainArabic picks one of the letters and digits that Arabic, Persian and Urdu
// keyboards type differently. It returns "" for any other.
func plainArabic(r rune) string {
	switch {
	case r == '\u06CC', r == '\u0649': // Farsi yeh, alef maksura
		return "\u064A" // yeh
	case r == '\u06A9': // keheh
		return "\u0643" // kaf
	case r == '\u0629', r == '\u06BE', r == '\u06C1', r == '\u06D5': // ta marbuta, heh doachashmee, heh goal, ae
		return "\u0647" // heh
	case r == '\u0671': // alef wasla
		return "\u0627" // alef
	case '\u0660' <= r && r <= '\u0669', '\u06F0' <= r && r <= '\u06F9':
		return string('0' + r%16)
	}
	return ""
}

var (
	// unspaced lists the scripts whose letters are glyphs. Korean has spaces,
	// but its particles attach to the word before them.
	unspaced = []*unicode.RangeTable{
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Bopomofo,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
		{R16: []unicode.Range16{{Lo: 'ー', Hi: 'ー', Stride: 1}, {Lo: 'ｰ', Hi: 'ｰ', Stride: 1}}},
	}

	// joiners act as marks, though Unicode files them elsewhere.
	joiners = &unicode.RangeTable{LatinOffset: 1, R16: []unicode.Range16{
		{Lo: 0x00AD, Hi: 0x00AD, Stride: 1}, // soft hyphen
		{Lo: 0x0640, Hi: 0x0640, Stride: 1}, // tatweel, which stretches an Arabic word
		{Lo: 0x1160, Hi: 0x11FF, Stride: 1}, // vowels and finals of decomposed Hangul
		{Lo: 0x200C, Hi: 0x200D, Stride: 1}, // zero-width non-joiner and joiner
		{Lo: 0x2060, Hi: 0x2060, Stride: 1}, // word joiner
		{Lo: 0xFF9E, Hi: 0xFF9F, Stride: 1}, // half-width voicing marks
	}}

	// accents are the marks that folding drops. Others, such as the vowels of
	// Devanagari, tell words apart.
	accents = &unicode.RangeTable{
		LatinOffset: 1,
		R16: []unicode.Range16{
			{Lo: 0x00AD, Hi: 0x00AD, Stride: 1},
			{Lo: 0x0300, Hi: 0x036F, Stride: 1}, // Latin, Greek and Cyrillic
			{Lo: 0x0591, Hi: 0x05C7, Stride: 1}, // Hebrew points
			{Lo: 0x0640, Hi: 0x0640, Stride: 1},
			{Lo: 0x064B, Hi: 0x065F, Stride: 1}, // Arabic vowels
			{Lo: 0x0670, Hi: 0x0670, Stride: 1},
			{Lo: 0x1AB0, Hi: 0x1AFF, Stride: 1},
			{Lo: 0x1DC0, Hi: 0x1DFF, Stride: 1},
			{Lo: 0x200C, Hi: 0x200D, Stride: 1},
			{Lo: 0x2060, Hi: 0x2060, Stride: 1},
			{Lo: 0xFE00, Hi: 0xFE0F, Stride: 1}, // variation selectors
		},
		R32: []unicode.Range32{{Lo: 0xE0100, Hi: 0xE01EF, Stride: 1}},
	}
)
