package search

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// marked returns the snippet of text with its highlights in brackets.
func marked(query, text string) string {
	hit := Parse(query).Hit("", "", text, 0)
	var out strings.Builder
	for piece, highlighted := range Pieces(hit.Snippet, hit.Highlights) {
		if highlighted {
			piece = "[" + piece + "]"
		}
		out.WriteString(piece)
	}
	return out.String()
}

func TestHighlightsCoverTheTextAsWritten(t *testing.T) {
	for _, c := range []struct{ query, text, want string }{
		{"map", "A Map, a bitmap, maps.", "A [Map], a bitmap, maps."},
		{"map*", "A Map, a bitmap, maps.", "A [Map], a bitmap, [maps]."},
		{"cafe eclair", "Un CAFÉ, un éclair", "Un [CAFÉ], un [éclair]"},
		{`"hash map"`, "hash, a hash-map, map", "hash, a [hash-map], map"},
		{`"a b" "b c"`, "a b c", "[a b c]"},
		{"京都", "北京。都市と京都へ", "北京。都市と[京都]へ"},
		{"한국", "나는 한국어를", "나는 [한국]어를"},
		{"c++", "C, C++ and C#", "C, [C++] and C#"},
		{"a -b", "a b", "[a] b"},
		{"x", "one\n\ttwo\x1b[0m x", "one two [0m [x]"},
		{"title", "Only the body.", "Only the body."},
		{"x", "", ""},
	} {
		assert.Equal(t, c.want, marked(c.query, c.text), "%s in %q", c.query, c.text)
	}
}

func TestSnippetShowsTermsTogether(t *testing.T) {
	filler := strings.Repeat("lorem ipsum ", 100)
	got := marked("red fox", "red "+filler+"fox "+filler+"a fox so red "+filler)
	assert.Regexp(t, `^…(lorem|ipsum) .* a \[fox\] so \[red\] .* (lorem|ipsum)…$`, got)
}

func TestSnippetPrefersASentenceToAMenu(t *testing.T) {
	menu := strings.Repeat("Home | Map | Help ", 30)
	assert.Contains(t, marked("map", menu+"A map holds one value for each of its keys."), "A [map] holds")
	assert.Regexp(t, `^Home \| \[Map\]`, marked("map", menu))
}

func TestSnippetFindsTheEndOfALongPage(t *testing.T) {
	text := strings.Repeat("the lorem ipsum ", 20_000) + "needle"
	assert.Contains(t, marked("the needle", text), "[the] lorem ipsum [needle]")
}

func TestSnippetOfUnspacedTextIsShort(t *testing.T) {
	filler := strings.Repeat("山川", 500)
	assert.Regexp(t, `^…[山川]{10,40}\[東京\][山川]{10,80}…$`, marked("東京", filler+"東京"+filler))
}

// naiveMatches compares every term at every word.
func naiveMatches(q Query, text string) (found []Span) {
	var words [][]byte
	var spans []Span
	for s := (scanner{text: text}); s.next(); {
		words, spans = append(words, slices.Clone(s.word)), append(spans, Span{s.start, s.end})
	}
	for at := range words {
		for _, term := range q.Include {
			n := 0
			for n < len(term.Words) && at+n < len(words) && term.hasWord(n, words[at+n]) {
				n++
			}
			if n == len(term.Words) {
				found = append(found, Span{spans[at].Start, spans[at+n-1].End})
			}
		}
	}
	return found
}

func FuzzSnippet(f *testing.F) {
	f.Add("a é* 京", "A ea Éa a\u0301 xa 北京。京a")
	f.Add(`c++ 11 "x y"`, "C++11 c+ x\u00ad y"+strings.Repeat("ж ", 200))
	f.Add("京 a ж* b", "京\u0301a \u0301a x\u0301a 。京 еж ж \u037ab")
	f.Add("ss fi", "ß ﬁ \xff\x80ss")
	f.Fuzz(func(t *testing.T, query, text string) {
		q := Parse(query)
		var found []Span
		for _, span := range q.matches(text) {
			found = append(found, span)
		}
		require.Equal(t, naiveMatches(q, text), found)

		hit := q.Hit("", "", text, 0)
		require.True(t, utf8.ValidString(hit.Snippet))
		require.False(t, strings.ContainsFunc(hit.Snippet, unicode.IsControl))
		var whole strings.Builder
		for piece := range Pieces(hit.Snippet, hit.Highlights) {
			require.True(t, piece != "" && utf8.ValidString(piece))
			whole.WriteString(piece)
		}
		require.Equal(t, hit.Snippet, whole.String())
	})
}
