package index

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
)

// withSections returns a page with an introduction, and then a section for each pair of
// a heading and a text. The heading is also the anchor.
func withSections(introduction string, pairs ...string) Page {
	page := Page{Text: introduction}
	var outline search.Outline
	for ; len(pairs) > 0; pairs = pairs[2:] {
		start := len(page.Text)
		page.Text += pairs[0] + pairs[1]
		outline.Sections = append(outline.Sections, search.Section{Anchor: pairs[0], Heading: pairs[0], Start: start, End: len(page.Text)})
	}
	page.Outline = outline.Pack()
	return page
}

func firstHit(t *testing.T, query string, page Page) search.Hit {
	t.Helper()
	hits := newStore(t, page).search(search.Request{Query: query}).Hits
	require.Len(t, hits, 1, query)
	return hits[0]
}

func bracket(text string, highlights []search.Span) (out string) {
	for piece, highlighted := range search.Pieces(text, highlights) {
		if highlighted {
			piece = "[" + piece + "]"
		}
		out += piece
	}
	return out
}

// marked returns the snippet of text with its highlights in brackets.
func marked(t *testing.T, query, text string) string {
	t.Helper()
	hit := firstHit(t, query, Page{Title: "Title", Text: text})
	return bracket(hit.Snippet, hit.Highlights)
}

func TestHighlightsCoverTheTextAsWritten(t *testing.T) {
	for _, c := range []struct{ query, text, want string }{
		{"map", "A Map, a bitmap, maps.", "A [Map], a bitmap, [maps]."},
		{`"map"`, "A Map, a bitmap, maps.", "A [Map], a bitmap, maps."},
		{"ma*", "A Map, a bitmap, maps.", "A [Map], a bitmap, [maps]."},
		{"what is a map", "What is a map?", "What is a [map]?"},
		{"cafe eclair", "Un CAFÉ, un éclair", "Un [CAFÉ], un [éclair]"},
		{`"hash map"`, "hash, a hash-map, map", "hash, a [hash-map], map"},
		{`"a b" "b c"`, "a b c", "[a b c]"},
		{"京都", "北京。都市と京都へ", "北京。都市と[京都]へ"},
		{"한국", "나는 한국어를", "나는 [한국]어를"},
		{"c++", "C, C++ and C#", "C, [C++] and C#"},
		{"x", "one\n\ttwo\x1b[0m x", "one two [0m [x]"},
		{"title", "Only the body.", "Only the body."},
		{"title", "", ""},
	} {
		assert.Equal(t, c.want, marked(t, c.query, c.text), "%s in %q", c.query, c.text)
	}
	hit := firstHit(t, "queue", Page{Title: "On Queues"})
	assert.Equal(t, "On [Queues]", bracket(hit.Title, hit.TitleHighlights))
}

func TestSnippetShowsTermsTogether(t *testing.T) {
	got := marked(t, "red fox", "red"+filler(200)+"fox"+filler(200)+"a fox so red"+filler(200))
	assert.Regexp(t, `^…lorem .* a \[fox\] so \[red\] .* lorem…$`, got)
}

func TestSnippetFindsTheEndOfALongPage(t *testing.T) {
	assert.Regexp(t, `^….*\[lorem\] \[needle\]$`, marked(t, "lorem needle", filler(50_000)+"needle"))
}

func TestSnippetOfUnspacedTextIsShort(t *testing.T) {
	around := strings.Repeat("山川", 500)
	assert.Regexp(t, `^…[山川]{10,40}\[東京\][山川]{10,80}…$`, marked(t, "東京", around+"東京"+around))
}

func TestAHitNamesItsSection(t *testing.T) {
	page := withSections("Welcome to baking"+filler(100), "Dough", filler(100)+"yeast and ovens ", "Ovens", filler(100)+"steam ")
	page.Title = "Baking | Site"
	for query, want := range map[string]string{
		"yeast": "Dough", "steam": "Ovens", "ovens": "Ovens", "yeast oven": "Dough", "welcome": "", "baking": "", "site": "",
	} {
		hit := firstHit(t, query, page)
		assert.Equal(t, want, hit.Heading, query)
		assert.Equal(t, want, hit.Anchor, query)
	}
	assert.Regexp(t, "^Ovens lorem .*…$", firstHit(t, "oven", page).Snippet)
}

func TestTheInnermostSectionWithAnAnchorIsNamed(t *testing.T) {
	page := Page{Text: "aa bb cc dd ee", Outline: search.Outline{Sections: []search.Section{
		{Anchor: "outer", Heading: "aa", Start: 0, End: 12},
		{Anchor: "inner", Heading: "bb", Start: 3, End: 9},
		{Heading: "cc", Start: 6, End: 9},
		{Heading: "ee", Start: 12, End: 14},
	}}.Pack()}
	for query, want := range map[string]string{"aa": "aa#outer", "bb": "bb#inner", "cc": "bb#inner", "dd": "aa#outer", "ee": "ee#"} {
		hit := firstHit(t, query, page)
		assert.Equal(t, want, hit.Heading+"#"+hit.Anchor, query)
	}
}

func FuzzAnyPageGivesAPrintableHit(f *testing.F) {
	f.Add("a é* 京", "1. T | x", "A ea Éa a\u0301 xa 北京。京a", []byte{})
	f.Add(`c++ 11 "x y"`, "", "C++11 c+ x\u00ad y"+strings.Repeat("ж ", 200), withSections("", "c++", "x").Outline)
	f.Add("ss fi", "ﬁ", "ß ﬁ \xff\x80ss", withSections(filler(99), "fi ss", "").Outline)
	f.Fuzz(func(t *testing.T, query, title, text string, outline []byte) {
		s := newStore(t, Page{Title: title, Text: text, Outline: outline})
		for _, query := range []string{query, text} {
			for _, hit := range s.search(search.Request{Query: query[:min(len(query), 200)]}).Hits {
				require.True(t, utf8.ValidString(hit.Snippet))
				require.False(t, strings.ContainsFunc(hit.Snippet, unicode.IsControl))
				require.Positive(t, hit.Score)
				var whole string
				for piece := range search.Pieces(hit.Snippet, hit.Highlights) {
					require.True(t, piece != "" && utf8.ValidString(piece))
					whole += piece
				}
				require.Equal(t, hit.Snippet, whole)
			}
		}
	})
}
