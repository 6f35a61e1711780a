package index

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

// Sizes of a snippet, in bytes.
const (
	snippetBytes = 240 // its usual length
	leadBytes    = 60  // context before the first highlight
	windowBytes  = 170 // terms this close are shown together
)

// A highlighter finds the terms of a query in text.
type highlighter struct {
	terms          []*term // without stop words
	scanner, ahead words.Scanner
	joined         []byte
}

func newHighlighter(terms []*term) *highlighter {
	return &highlighter{terms: withoutStopWords(terms)}
}

// matches yields each place in text[start:] that has a term, with that term's index, in order
// of where they start.
func (h *highlighter) matches(text string, start int) iter.Seq2[int, search.Span] {
	return func(yield func(int, search.Span) bool) {
		s, ahead := &h.scanner, &h.ahead
		s.Reset(text)
		for s.End = start; s.Next(); {
			var joinedEnd int
			if !s.Plain() {
				h.joined, joinedEnd = s.AppendJoined(h.joined[:0])
			}
			for i, t := range h.terms {
				if joinedEnd > 0 && t.isLooseWord() && t.hasWord(0, h.joined) && !yield(i, search.Span{Start: s.Start, End: joinedEnd}) {
					return
				}
				if !t.hasWord(0, s.Word) {
					continue
				}
				buffer := ahead.Word
				*ahead = *s
				ahead.Word = buffer
				n := 1
				for n < len(t.Words) && ahead.Next() && t.hasWord(n, ahead.Word) {
					n++
				}
				if n == len(t.Words) && !yield(i, search.Span{Start: s.Start, End: ahead.End}) {
					return
				}
			}
		}
	}
}

// hasWord reports whether word can be the term's i-th.
func (t *term) hasWord(i int, word []byte) bool {
	want := t.Words[i]
	if t.Prefix && i == len(t.Words)-1 && len(word) > len(want) {
		word = word[:len(want)]
	}
	for _, v := range t.variants {
		if string(word) == v.word {
			return true
		}
	}
	return string(word) == want
}

// highlights returns where text has the terms. The spans ascend, and those that
// overlap or touch are joined.
func (h *highlighter) highlights(text string) []search.Span {
	spans := []search.Span{}
	for _, span := range h.matches(text, 0) {
		if last := len(spans) - 1; last >= 0 && span.Start <= spans[last].End {
			spans[last].End = max(spans[last].End, span.End)
		} else {
			spans = append(spans, span)
		}
	}
	return spans
}

// bestSpan returns the first short stretch of text[start:end] that has the most of the
// query. It is empty, and at start, if there is none.
func (h *highlighter) bestSpan(text string, start, end int) search.Span {
	var (
		best       = search.Span{Start: start, End: start}
		bestWeight float64
		latest     = make([]search.Span, len(h.terms)) // each term's last match
	)
	for i, match := range h.matches(text[:end], start) {
		latest[i] = match
		span, weight := match, 0.0
		for j, near := range latest {
			if near.End > 0 && match.Start-near.Start <= windowBytes {
				span = search.Span{Start: min(span.Start, near.Start), End: max(span.End, near.End)}
				weight += float64(h.terms[j].weight)
			}
		}
		if weight > bestWeight {
			best, bestWeight = span, weight
		}
	}
	return best
}

// snippet returns a span of text and what follows as one line, with an ellipsis where
// it was cut. With lead, it begins a few words before the span.
func snippet(text string, span search.Span, lead bool) string {
	start := span.Start
	if lead {
		if start = max(0, span.Start-leadBytes); start > 0 {
			if i := strings.IndexFunc(text[start:span.Start], unicode.IsSpace); i >= 0 {
				start += i
			}
			for start < span.Start && !utf8.RuneStart(text[start]) {
				start++
			}
		}
	}
	keep := min(span.End, start+search.MaxQueryBytes)
	end := min(len(text), max(keep, start+snippetBytes))
	if end < len(text) {
		if i := strings.LastIndexFunc(text[keep:end], unicode.IsSpace); i >= 0 && end-(keep+i) < leadBytes {
			end = keep + i
		}
		for end > start && !utf8.RuneStart(text[end]) {
			end--
		}
	}

	line := make([]byte, 0, end-start+2*len("…"))
	if lead && start > 0 {
		line = append(line, "…"...)
	}
	line = appendLine(line, text[start:end])
	if end < len(text) {
		line = append(line, "…"...)
	}
	return string(line)
}

// appendLine appends text as valid UTF-8, with single spaces for its white space and
// control characters, and none at its ends.
func appendLine(dst []byte, text string) []byte {
	start, blank := len(dst), false
	for _, r := range text {
		if (r <= ' ' || r > '~') && (unicode.IsSpace(r) || unicode.IsControl(r)) {
			blank = len(dst) > start
			continue
		}
		if blank {
			dst, blank = append(dst, ' '), false
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
