// Package human writes counts, times and sentences for people to read.
package human

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Number writes n with commas, as in "12,345".
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes n of a noun whose plural ends in "s", as in "1,200 pages".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Duration writes d as exactly as a person cares to know it, as in "40ms", "2.5s"
// or "3m20s". A negative one is zero.
func Duration(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Rate writes an amount per second, with a decimal if it is small.
func Rate(perSecond float64) string {
	if perSecond > 0 && perSecond < 10 {
		return strconv.FormatFloat(perSecond, 'f', 1, 64)
	}
	return Number(int(perSecond + 0.5))
}

// Sentence gives a phrase its capital and full stop.
func Sentence(phrase string) string {
	first, size := utf8.DecodeRuneInString(phrase)
	if word, _, _ := strings.Cut(phrase, " "); strings.ContainsAny(word, "./") { // a name, such as robots.txt
		return phrase
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(phrase[size:], ".") + "."
}
