package search

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/unicode/norm"
)

func folded1(text string) string {
	folded, _ := fold(text)
	return strings.TrimSuffix(folded, " ")
}

func TestWordsAreRunsOfLettersAndDigits(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "",
		" ...\t!":                "",
		"java.util.HashMap<K,V>": "java util hashmap k v",
		"pg_dump --help, v1.20":  "pg dump help v1 20",
		"don’t—stop":             "don t stop",
		"C++11, C#, F#, abc++":   "c++ 11 c# f# abc",
		"bad\xffbyte\x00nul":     "bad byte nul",
		"hy\u00adphen":           "hyphen",
		"हिन्दी भाषा":            "हिन्दी भाषा",
		"Go言語で":                  "go 言 語 て\u3099",
		"北京。都市 x 京":              "北 京 · 都 市 x 京",
		"ภาษา":                   "ภ า ษ า",
	} {
		assert.Equal(t, want, folded1(text), "%q", text)
	}
}

func TestCaseAccentsAndWidthDoNotMatter(t *testing.T) {
	for _, same := range [][]string{
		{"cafe", "CAFÉ", "cafe\u0301", "ｃａｆｅ"},
		{"strasse", "Straße", "STRAẞE"},
		{"istanbul", "İstanbul", "ıstanbul"},
		{"lodz", "Łódź"},
		{"smorrebrod", "Smørrebrød"},
		{"oeuvre", "Œuvre"},
		{"file", "ﬁle"},
		{"tieng viet", "Tiếng Việt"},
		{"οδοσ", "ΟΔΌΣ", "οδός"},
		{"елка", "Ёлка"},
		{"שלום", "שָׁלוֹם"},
		{"كتب", "كَتَبَ"},
		{"ガイド", "ｶﾞｲﾄﾞ", norm.NFD.String("ガイド")},
		{"한국어", norm.NFD.String("한국어")},
	} {
		for _, variant := range same[1:] {
			assert.Equal(t, folded1(same[0]), folded1(variant), "%q", variant)
		}
	}
}

func TestMarksThatTellWordsApartAreKept(t *testing.T) {
	assert.NotEqual(t, folded1("かき"), folded1("かぎ"))
	assert.NotEqual(t, folded1("कल"), folded1("काल"))
}

func TestLongWordsAreCutBetweenCharacters(t *testing.T) {
	assert.Len(t, folded1(strings.Repeat("a", 1000)), maxWordBytes)
	cut := folded1("a" + strings.Repeat("ж", 1000))
	assert.Len(t, cut, maxWordBytes-1)
	assert.True(t, utf8.ValidString(cut))
}

// Stores write folded words into their query languages without escaping them.
func TestNoCharacterFoldsToPunctuation(t *testing.T) {
	var text strings.Builder
	for r := range rune(0x20000) {
		text.WriteString(string(r) + " ")
	}
	assert.Equal(t, -1, strings.IndexFunc(folded1(text.String()), func(r rune) bool {
		if r < utf8.RuneSelf {
			return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789 ", r)
		}
		return unicode.IsSpace(r) || unicode.IsControl(r) || r == '§'
	}))
}

func TestAnalyzeCountsWords(t *testing.T) {
	assert.Equal(t, Document{
		Title:   "map entry java se 17 ",
		Body:    "a map entry ",
		Lengths: Lengths{Name: 2, Title: 5, Body: 3},
	}, Analyze("Map.Entry (Java SE 17)", "A map entry."))
}

func FuzzFoldAgreesWithTheScanner(f *testing.F) {
	f.Add("Plain, C++ c# a+b naïve 北 京 x " + strings.Repeat("y", maxWordBytes+1) + " " + strings.Repeat("z", maxWordBytes) + " end")
	f.Fuzz(func(t *testing.T, text string) {
		want, count := "", 0
		for s := (scanner{text: text}); s.next(); count++ {
			want += string(s.word) + " "
		}
		got, n := fold(text)
		assert.Equal(t, want, got)
		assert.Equal(t, count, n)
	})
}
