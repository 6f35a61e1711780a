package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A word is a run of letters and digits, folded so that case, accents and
// width do not matter. In scripts that do not mark the ends of words, each
// character (a glyph) is a word, and a run of them is searched as a phrase.
//
// A folded word consists of a-z, 0-9, '+', '#' and non-ASCII characters.

const (
	// maxWordBytes is where a word is cut. Queries are cut alike, so a longer
	// word is still found.
	maxWordBytes = 128
	// gap is the word between two glyphs that do not touch. It keeps 京都 from
	// matching 北京。都市.
	gap = "·"
)

// A Document is a page as an index sees it: folded words, each followed by one
// space. They hold no quote, backslash or control character.
type Document struct {
	Title, Body string
	Lengths     Lengths
}

// Lengths counts the words of a page.
type Lengths struct {
	Name  int // the start of the title, up to a separator such as " | " or " ("
	Title int
	Body  int
}

// Analyze reduces a page to its words. It is the costly part of indexing that
// needs no index, so a crawl calls it from a parallel stage.
func Analyze(title, text string) Document {
	var d Document
	d.Title, d.Lengths.Title = fold(title)
	d.Body, d.Lengths.Body = fold(text)
	_, d.Lengths.Name = fold(pageName(title))
	return d
}

// pageName drops the site's name, or a subtitle, from the end of a title.
func pageName(title string) string {
	for _, separator := range []string{" | ", " - ", " – ", " — ", " · ", " :: ", " ("} {
		title, _, _ = strings.Cut(title, separator)
	}
	return title
}

// fold returns the words of text, each followed by a space, and their number.
func fold(text string) (words string, n int) {
	var out strings.Builder
	out.Grow(len(text) + 1)
	for s := (scanner{text: text}); s.next(); n++ {
		out.Write(s.word)
		out.WriteByte(' ')
	}
	return out.String(), n
}

// A scanner steps through the words of a text.
type scanner struct {
	text       string
	start, end int    // where the current word lies; scanning resumes at end
	word       []byte // the current word, folded; overwritten by next
	afterGlyph bool   // the current word is a glyph
}

// next moves to the next word, and reports whether there is one.
func (s *scanner) next() bool {
	text, i := s.text, s.end
	for i < len(text) {
		if c := text[i]; c < utf8.RuneSelf {
			if asciiFold[c] == 0 {
				i++
				continue
			}
			s.scanLetters(i)
			return true
		}
		class, size := classify(text[i:])
		switch {
		case class == glyph && s.afterGlyph && i > s.end:
			s.start, s.end, s.word, s.afterGlyph = s.end, i, append(s.word[:0], gap...), false
		case class == glyph:
			s.start, s.end, s.afterGlyph = i, extend(text, i+size, mark), true
			s.word = appendFolded(s.word[:0], text[i:s.end])
		case class == letter:
			s.scanLetters(i)
		default:
			i += size
			continue
		}
		if len(s.word) > 0 { // a few letters fold to nothing
			return true
		}
		i = s.end
	}
	s.end = i
	return false
}

// scanLetters reads the run of letters and digits that begins at start.
func (s *scanner) scanLetters(start int) {
	text, word, end := s.text, s.word[:0], start
	for ; end < len(text) && asciiFold[text[end]] != 0; end++ {
		word = append(word, asciiFold[text[end]])
	}
	if end < len(text) && text[end] >= utf8.RuneSelf {
		if longer := extend(text, end, letter); longer > end {
			end = longer
			word = appendFolded(word[:0], text[start:end])
		}
	}
	if len(word) == 1 {
		suffix := languageSuffix(word[0], text[end:])
		word, end = append(word, suffix...), end+len(suffix)
	}
	s.start, s.end, s.word, s.afterGlyph = start, end, clip(word), false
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

// clip cuts a word to maxWordBytes, between characters.
func clip(word []byte) []byte {
	if len(word) <= maxWordBytes {
		return word
	}
	n := maxWordBytes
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

// A class says what part a character plays in a word.
type class uint8

const (
	separator class = iota
	letter          // joins its neighbours
	glyph           // is a word by itself
	mark            // belongs to the character before it
)

// classify returns the class and size of the first character of text.
func classify(text string) (class, int) {
	r, size := utf8.DecodeRuneInString(text)
	return classOf(r), size
}

func classOf(r rune) class {
	switch {
	case 0x4E00 <= r && r <= 0x9FFF, 0xAC00 <= r && r <= 0xD7A3: // most Han, and Hangul syllables
		return glyph
	case unicode.Is(joiners, r):
		return mark
	case r >= 0x0E00 && unicode.IsLetter(r) && unicode.In(r, unspaced...), r == '〇':
		return glyph
	case unicode.IsLetter(r), unicode.IsNumber(r):
		return letter
	case unicode.IsMark(r):
		return mark
	}
	return separator
}

// extend returns the end of the run of marks and characters of class c at i.
func extend(text string, i int, c class) int {
	for i < len(text) {
		next, size := classify(text[i:])
		if next != c && next != mark {
			break
		}
		i += size
	}
	return i
}

// appendFolded appends a word without its case, accents and width. The result
// stays decomposed, so a kana keeps its voicing mark however it was written.
func appendFolded(dst []byte, word string) []byte {
	for _, r := range norm.NFKD.String(word) {
		if unicode.Is(accents, r) || classOf(r) == separator {
			continue
		}
		r = unicode.ToLower(unicode.ToUpper(r)) // by way of upper case, ς is σ and ı is i
		if plain := plainLatin(r); plain != "" {
			dst = append(dst, plain...)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return clip(dst)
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
			{Lo: 0x064B, Hi: 0x065F, Stride: 1}, // Arabic vowels
			{Lo: 0x1AB0, Hi: 0x1AFF, Stride: 1},
			{Lo: 0x1DC0, Hi: 0x1DFF, Stride: 1},
			{Lo: 0x200C, Hi: 0x200D, Stride: 1},
			{Lo: 0x2060, Hi: 0x2060, Stride: 1},
			{Lo: 0xFE00, Hi: 0xFE0F, Stride: 1}, // variation selectors
		},
		R32: []unicode.Range32{{Lo: 0xE0100, Hi: 0xE01EF, Stride: 1}},
	}
)
