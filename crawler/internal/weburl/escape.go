package weburl

import (
	"net/url"
	"strings"
	"unicode/utf8"
)

// EscapeStrayPercents rewrites each "%" that starts no escape as "%25".
func EscapeStrayPercents(s string) string {
	return escape(s, func(i int) bool {
		return s[i] == '%' && (i+2 >= len(s) || !isHex(s[i+1]) || !isHex(s[i+2]))
	})
}

// EscapeNonASCII percent-encodes the bytes of s above 127, so that they survive
// resolution even if they are not UTF-8.
func EscapeNonASCII(s string) string {
	return escape(s, func(i int) bool { return s[i] >= utf8.RuneSelf })
}

// EscapePath turns a slash-separated file path into a URL path. It escapes no
// more than it must, so that the result equals the links that people write.
func EscapePath(path string) string {
	return escape(path, func(i int) bool {
		c := path[i]
		return c <= ' ' || c >= utf8.RuneSelf || strings.IndexByte(`%#?\`, c) >= 0
	})
}

// escape percent-encodes the bytes of s at the positions that chosen picks.
func escape(s string, chosen func(i int) bool) string {
	const hex = "0123456789ABCDEF"
	var out []byte
	copied := 0
	for i := range len(s) {
		if chosen(i) {
			out = append(out, s[copied:i]...)
			out = append(out, '%', hex[s[i]>>4], hex[s[i]&15])
			copied = i + 1
		}
	}
	if out == nil {
		return s
	}
	return string(out) + s[copied:]
}

// Unescape decodes percent escapes and leaves a stray "%" as it is.
func Unescape(s string) string {
	s, _ = url.PathUnescape(EscapeStrayPercents(s)) // stray percents are its only error
	return s
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }

// Fragment returns the fragment of the link href, without its "#", as the URL
// standard writes it.
func Fragment(href string) string {
	_, fragment, _ := strings.Cut(href, "#")
	if !strings.ContainsFunc(fragment, isEscapedInFragment) {
		return fragment
	}
	fragment = tabsAndNewlines.Replace(strings.TrimRightFunc(fragment, isPadding))
	return escape(fragment, func(i int) bool { return isEscapedInFragment(rune(fragment[i])) })
}

var tabsAndNewlines = strings.NewReplacer("\t", "", "\n", "", "\r", "")

func isEscapedInFragment(r rune) bool {
	return r <= ' ' || r > '~' || r == '"' || r == '<' || r == '>' || r == '`'
}
