package words

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDashesJoinWordsOrMarkThem(t *testing.T) {
	for text, want := range map[string]string{
		"E-Mail, don’t, l'été": "email dont lete",
		"out\u2011of-date":     "outof ofdate",
		"a-b utf-8 one- two—x": "",
		"-a [-b] (−1) 用-c":     "[a [b [1 [c",
		"ls -l . -a, -b: -c":   "-l -a [b [c",
		"--all - x 東-京":        "",
	} {
		var got []string
		for s := Scan(text); s.Next(); {
			if joined, end := s.AppendJoined(nil); end > 0 {
				got = append(got, string(joined))
			}
			if mark, ok := map[Dash]string{Typed: "-", Listed: "["}[s.Dash()]; ok {
				got = append(got, mark+string(s.Word))
			}
		}
		assert.Equal(t, want, strings.Join(got, " "), "%q", text)
	}
}
