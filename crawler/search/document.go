package search

import (
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"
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
	number := sectionNumber(title)
	name, n := fold(pageName(title[len(number):]))
	d.Lengths.Name = n
	if number != "" { // ranking looks for the name at the start
		d.Title = name + gap + " " + d.Title
		d.Lengths.Title += n + 1
	}
	return d
}

// sectionNumber returns the "11.2. " or "F.3 " that title starts with, if any.
func sectionNumber(title string) string {
	first, _, found := strings.Cut(title, " ")
	if !found || !strings.Contains(first, ".") || strings.Trim(first[1:], "0123456789.") != "" {
		return ""
	}
	return title[:len(first)+1]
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
	var out []byte
	for s := (scanner{text: text}); ; n++ {
		if !s.afterGlyph {
			var read, found int
			out, read, found = appendPlain(out, text[s.end:])
			s.end, n = s.end+read, n+found
		}
		if !s.next() {
			return unsafe.String(unsafe.SliceData(out), len(out)), n // out is not used again
		}
		out = append(append(out, s.word...), ' ')
	}
}

// appendPlain does fold's work on the start of text, for as long as a word is
// just a short run of ASCII letters and digits. It stops before a word, and
// returns how many bytes and words it has read. With no branch at the edges of
// words, it is several times as fast as a scanner.
func appendPlain(dst []byte, text string) (out []byte, read, words int) {
	end := len(dst)
	out = slices.Grow(dst, len(text)+1)[:end+len(text)]
	var run, inWord int // the letters of the current word so far, and 1 if there are any
	for ; read < len(text) && run <= maxWordBytes; read++ {
		c := plainFold[text[read]]
		if c == 0 {
			break
		}
		isLetter := int(c+0x80-'0') >> 7 // 0 for a space, which sorts before '0'
		out[end] = c
		end += isLetter | inWord
		words += inWord &^ isLetter
		run, inWord = (run+1)&-isLetter, isLetter
	}
	return out[:end-run], read - run, words
}

// plainFold is asciiFold with a space for each byte that always separates words.
var plainFold = func() [256]byte {
	table := asciiFold
	for c := range utf8.RuneSelf {
		if table[c] == 0 && c != '+' && c != '#' {
			table[c] = ' '
		}
	}
	return table
}()
