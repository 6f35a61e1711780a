package search

import (
	"iter"
	"unicode"
	"unicode/utf8"
)

// matches yields each place in text that has an included term, with that term's
// index, in order of where they start.
func (q Query) matches(text string) iter.Seq2[int, Span] {
	return func(yield func(int, Span) bool) {
		sieve := newSieve(q.Include)
		s, ahead := scanner{text: text}, scanner{text: text}
		for {
			if s.end = sieve.skip(text, s.end); !s.next() {
				return
			}
			for i, term := range q.Include {
				if !term.hasWord(0, s.word) {
					continue
				}
				ahead.end, ahead.afterGlyph = s.end, s.afterGlyph
				n := 1
				for n < len(term.Words) && ahead.next() && term.hasWord(n, ahead.word) {
					n++
				}
				if n == len(term.Words) && !yield(i, Span{s.start, ahead.end}) {
					return
				}
			}
		}
	}
}

// hasWord reports whether word can be the term's i-th.
func (t Term) hasWord(i int, word []byte) bool {
	want := t.Words[i]
	if t.Prefix && i == len(t.Words)-1 && len(word) > len(want) {
		word = word[:len(want)]
	}
	return string(word) == want
}

// A sieve passes over text that cannot begin a term, without folding it. A term
// may begin at bytes a, b only if first[a] and second[b] share a bit. Terms take
// turns at the eight bits. A non-ASCII byte has them all, and gets a closer look.
type sieve struct {
	first, second [256]uint8
	terms         []Term
}

func newSieve(terms []Term) *sieve {
	v := sieve{terms: terms}
	for c := utf8.RuneSelf; c < len(v.first); c++ {
		v.first[c], v.second[c] = 0xFF, 0xFF
	}
	for i, term := range terms {
		bit, word := uint8(1)<<(i%8), term.Words[0]
		allow := func(table *[256]uint8, c byte) {
			table[c] |= bit
			table[byte(unicode.ToUpper(rune(c)))] |= bit
		}
		if word[0] >= utf8.RuneSelf {
			continue
		}
		allow(&v.first, word[0])
		if len(word) > 1 {
			allow(&v.second, word[1])
			continue
		}
		for c := range byte(utf8.RuneSelf) {
			allow(&v.second, c)
		}
	}
	return &v
}

// skip returns a position from which scanning misses no term that starts at or
// after from. Like from, that position is not inside a word.
func (v *sieve) skip(text string, from int) int {
	for i := from; i < len(text); {
		i = v.nextPair(text, i)
		c, size := firstCharacter(text[i:])
		if v.mayBegin(c) && (c.class == glyph || startsLetters(text[from:i])) {
			return i
		}
		i += size
	}
	return len(text)
}

// nextPair returns the next position whose two bytes pass, or else the last.
func (v *sieve) nextPair(text string, i int) int {
	rest := text[i+1:]
	first := v.first[text[i]]
	for n := range len(rest) {
		if first&v.second[rest[n]] != 0 {
			return i + n
		}
		first = v.first[rest[n]]
	}
	return len(text) - 1
}

// mayBegin reports whether some term may begin with c.
func (v *sieve) mayBegin(c *character) bool {
	if c.class != letter && c.class != glyph {
		return false
	}
	for _, term := range v.terms {
		word := term.Words[0]
		if n := min(len(word), len(c.folded)); word[:n] == c.folded[:n] {
			return true
		}
	}
	return false
}

// startsLetters reports whether a letter that comes after before starts a word.
func startsLetters(before string) bool {
	for before != "" {
		r, size := utf8.DecodeLastRuneInString(before)
		if class := characterOf(r).class; class != mark {
			return class != letter
		}
		before = before[:len(before)-size]
	}
	return true
}

// Highlight returns where text has the query's included terms. The spans
// ascend, and those that overlap or touch are joined.
func (q Query) Highlight(text string) []Span {
	spans := []Span{}
	for _, span := range q.matches(text) {
		if last := len(spans) - 1; last >= 0 && span.Start <= spans[last].End {
			spans[last].End = max(spans[last].End, span.End)
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}

// Pieces cuts text at the edges of spans, which must ascend, and yields each
// piece with whether it is highlighted. Together the pieces are text.
func Pieces(text string, spans []Span) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		done := 0
		for _, span := range spans {
			if span.Start > done && !yield(text[done:span.Start], false) {
				return
			}
			if !yield(text[span.Start:span.End], true) {
				return
			}
			done = span.End
		}
		if done < len(text) {
			yield(text[done:], false)
		}
	}
}
