package words

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/unicode/norm"
)

func words(text string) string { return strings.Join(Split(text), " ") }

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
		assert.Equal(t, want, words(text), "%q", text)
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
		{"كتاب", "كـــتـاب", "کتاب"},
		{"علي 14", "علی ۱۴", "على ١٤"},
		{"ガイド", "ｶﾞｲﾄﾞ", norm.NFD.String("ガイド")},
		{"한국어", norm.NFD.String("한국어")},
	} {
		for _, variant := range same[1:] {
			assert.Equal(t, words(same[0]), words(variant), "%q", variant)
		}
	}
}

func TestMarksThatTellWordsApartAreKept(t *testing.T) {
	assert.NotEqual(t, words("かき"), words("かぎ"))
	assert.NotEqual(t, words("कल"), words("काल"))
}

func TestLongWordsAreCutBetweenCharacters(t *testing.T) {
	assert.Len(t, words(strings.Repeat("a", 1000)), maxBytes)
	cut := words("a" + strings.Repeat("ж", 1000))
	assert.Len(t, cut, maxBytes-1)
	assert.True(t, utf8.ValidString(cut))
}

// The index ends a word with a zero byte in its keys.
func TestNoCharacterFoldsToPunctuation(t *testing.T) {
	var text strings.Builder
	for r := range rune(0x20000) {
		text.WriteString(string(r) + " ")
	}
	assert.Equal(t, -1, strings.IndexFunc(words(text.String()), func(r rune) bool {
		if r < utf8.RuneSelf {
			return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789 ", r)
		}
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}))
}
