package search

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var parsed = map[string]string{
	``:                     ``,
	`Hash  MAP`:            `hash map`,
	`"hash map" tree`:      `"hash map" tree`,
	`“hash map”`:           `"hash map"`,
	`a"b c"d`:              `a "b c" d`,
	`"never closed`:        `"never closed"`,
	`"`:                    ``,
	`'`:                    ``,
	`* - -- "" -"" (`:      ``,
	`hash*`:                `hash*`,
	`"linked hash"* x`:     `"linked hash"* x`,
	`"linked hash*"`:       `"linked hash"*`,
	`map -tree -"a b" -c*`: `map -tree -"a b" -c*`,
	`a - b`:                `a b`,
	`read-only --verbose`:  `read.only verbose`,
	`foo.bar()`:            `foo.bar`,
	`c++`:                  `c++`,
	`a OR NOT b`:           `a or not b`,
	`title:x NEAR(a, b)`:   `title.x near.a b`,
	`go Go GO go* "go"`:    `go go* "go"`,
	"東京\u3000大学":           `東.京 大.学`,
	"\ufeffcafé\r\n":       `cafe`,
}

func TestParse(t *testing.T) {
	for text, want := range parsed {
		assert.Equal(t, want, Parse(text).String(), "%q", text)
	}
}

func FuzzParse(f *testing.F) {
	for text := range parsed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q := Parse(text)
		for _, term := range append(q.Include, q.Exclude...) {
			require.NotEmpty(t, term.Words)
			require.Equal(t, term.Words, Words(text[term.Source.Start:term.Source.End]))
			for _, word := range term.Words {
				require.NotEmpty(t, word)
				require.False(t, strings.ContainsAny(word, "\"'\\* \x00"), word)
			}
		}
	})
}

func TestRequestPastALimitIsRefused(t *testing.T) {
	for _, req := range []Request{{Query: strings.Repeat("a", MaxQueryBytes+1)}, {Limit: -1}, {Offset: -1}} {
		_, err := req.Parse()
		assert.ErrorIs(t, err, ErrBadRequest)
	}
	req := Request{Query: strings.Repeat("a", MaxQueryBytes)}
	_, err := req.Parse()
	require.NoError(t, err)
	assert.Equal(t, DefaultLimit, req.Limit)
}
