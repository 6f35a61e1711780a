package printable_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/printable"
)

func TestLineBlanksWhatCouldCommandATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"café 東京 ~":                    "café 東京 ~",
		"é\x1b[2J\n\x7f\u009b":         "é [2J   ",
		"a\u202eb\u2067c\u2028d\u200f": "a b c d\u200f",
		"a\x9bb":                       "a\ufffdb",
	} {
		assert.Equal(t, want, printable.Line(text))
	}
}

func TestEveryByteIsJudgedAtEveryPlace(t *testing.T) {
	for b := range 256 {
		want := string(rune(b))
		if b >= utf8.RuneSelf {
			want = "\ufffd"
		} else if b < ' ' || b > '~' {
			want = " "
		}
		for at := range 17 {
			before, after := strings.Repeat("~", at), strings.Repeat(" ", 16-at)
			assert.Equal(t, before+want+after, printable.Line(before+string([]byte{byte(b)})+after))
		}
	}
}
