package correlate_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline/correlate"
)

var badFilters = map[string]string{
	"":             `column 1: expected an input or "(", found the end of the filter`,
	"a +":          `column 4: expected an input or "(", found the end of the filter`,
	"a ||| b":      `column 5: expected an input or "(", found "|"`,
	"()":           `column 2: expected an input or "(", found ")"`,
	"1a":           `column 1: expected an input or "(", found "1"`,
	"a + \xff":     `column 5: expected an input or "(", found "\xff"`,
	"a b":          `column 3: expected an operator, found "b"`,
	"a && b":       `column 3: expected an operator, found "&"`,
	"a)":           `column 2: expected an operator, found ")"`,
	"x:y:a":        `column 4: expected an operator, found ":"`,
	"(a + b":       `column 7: expected an operator or ")", found the end of the filter`,
	"a + b | c":    `column 7: mixing "+" and "|" needs parentheses`,
	"größe ; b +c": `column 11: mixing ";" and "+" needs parentheses`,
	"a ; (b || c)": `column 8: "||" cannot stand inside parentheses`,
	"l:a + l:b":    `column 7: duplicate label "l"`,
	"a:b + a":      `column 7: "a" is both a label and an input`,
	"a + a:b":      `column 5: "a" is both a label and an input`,
	"a ||\r\n b c": `line 2, column 4: expected an operator, found "c"`,
}

func TestErrorsPointAtTheColumn(t *testing.T) {
	for text, want := range badFilters {
		_, err := correlate.Parse(text)
		assert.EqualError(t, err, "correlate: "+want, text)
		assert.PanicsWithError(t, "correlate: "+want, func() { correlate.MustParse(text) })
	}
}

func TestStringIsCanonical(t *testing.T) {
	for text, want := range map[string]string{
		" ((a))\t":                  "a",
		"x : ( y:a )":               "x:(y:a)",
		"(a+b)||l:(a;(b|c))":        "a + b || l:(a ; (b | c))",
		"order.created;log-in_2;注文": "order.created ; log-in_2 ; 注文",
	} {
		assert.Equal(t, want, correlate.MustParse(text).String())
	}
}

func TestLimitsAreExact(t *testing.T) {
	labelled := func(n int) string {
		var b strings.Builder
		for i := range n / 2 {
			fmt.Fprintf(&b, "x%d:(y%[1]d:a) + ", i)
		}
		return b.String() + strings.Repeat("z:", n%2) + "a"
	}
	for _, limit := range []struct {
		size    int
		text    func(n int) string
		problem string
	}{
		{64, func(n int) string { return strings.Repeat("a;(", n) + "a;a" + strings.Repeat(")", n) }, "column 195: nested more than 64 deep"},
		{4096, func(n int) string { return strings.Repeat("a+", n-1) + "a" }, "column 8193: more than 4096 mentions of inputs"},
		{4096, labelled, "more than 4096 labels"},
		{256 << 10, func(n int) string { return strings.Repeat("a", n) }, "longer than 262144 bytes"},
	} {
		f, err := correlate.Parse(limit.text(limit.size))
		require.NoError(t, err)
		matches := 0
		m := correlate.NewMachine(f, func(*correlate.Trigger[int]) { matches++ })
		for i := range 66 {
			m.Offer(f.Inputs()[0], i)
		}
		assert.Positive(t, matches)
		_, err = correlate.Parse(limit.text(limit.size + 1))
		assert.ErrorContains(t, err, limit.problem)
	}
}

func TestCompileRefusesBadPatterns(t *testing.T) {
	a := correlate.On("a")
	deep, wide := a, a
	for range 66 {
		deep = correlate.Seq(a, deep)
	}
	for range 60 {
		wide = correlate.All(wide, wide)
	}
	for want, branches := range map[string][]correlate.Pattern{
		"a filter needs a branch":           nil,
		`"" is not a name`:                  {{}},
		`"two words" is not a name`:         {a.As("two words")},
		`";" has no operands`:               {correlate.Seq()},
		`duplicate label "l"`:               {a.As("l"), a.As("l")},
		"nested more than 64 deep":          {deep},
		"more than 4096 mentions of inputs": {wide},
	} {
		_, err := correlate.Compile(branches...)
		assert.EqualError(t, err, "correlate: "+want)
	}
}

func FuzzParse(f *testing.F) {
	for text := range badFilters {
		f.Add(text)
	}
	f.Add("open:t || w:(l1:(a + b + c) | l2:t) || x:(y:(a ; a))")
	f.Fuzz(func(t *testing.T, text string) {
		filter, err := correlate.Parse(text)
		if err != nil {
			var bad *correlate.SyntaxError
			require.ErrorAs(t, err, &bad)
			require.Positive(t, bad.Column)
			require.LessOrEqual(t, bad.Column, 1+utf8.RuneCountInString(strings.Split(text, "\n")[bad.Line-1]))
			return
		}
		again, err := correlate.Parse(filter.String())
		require.NoError(t, err)
		require.Equal(t, filter.String(), again.String())

		// Each pass fills a leaf, and a filter has no more leaves than its text has bytes.
		matched, inputs := false, filter.Inputs()
		m := correlate.NewMachine(filter, func(*correlate.Trigger[int]) { matched = true })
		for pass := 0; pass < len(text) && !matched; pass++ {
			for _, input := range inputs {
				m.Offer(input, pass)
			}
		}
		require.True(t, matched)
	})
}
