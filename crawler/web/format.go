package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/internal/human"
)

// formats are the functions of the templates. None returns HTML, so the
// templates escape all that they print.
var formats = template.FuncMap{
	"number":   human.Number,
	"rounded":  rounded,
	"count":    human.Count,
	"rate":     rate,
	"percent":  percent,
	"duration": duration,
	"isWeb":    isWeb,
	"readable": readable,
	"brief":    brief,
	"pieces":   pieces,
}

// rounded writes a count in about three digits.
func rounded(n int) string {
	switch {
	case n >= 1e6:
		return rate(float64(n)/1e6) + "M"
	case n >= 1e3:
		return rate(float64(n)/1e3) + "k"
	}
	return human.Number(n)
}

func rate(perSecond float64) string {
	if perSecond > 0 && perSecond < 10 {
		return strconv.FormatFloat(perSecond, 'f', 1, 64)
	}
	return human.Number(int(perSecond + 0.5))
}

func percent(share float64) int { return int(100*share + 0.5) }

func duration(d time.Duration) string {
	if d < 10*time.Second {
		return max(d, 0).Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// isWeb reports whether a crawled URL may become a link.
func isWeb(url string) bool {
	return strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
}

// readable decodes the escapes in a URL, unless that would hide something.
func readable(address string) string {
	decoded, err := url.PathUnescape(address)
	if err != nil || !utf8.ValidString(decoded) || strings.ContainsFunc(decoded, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return address
	}
	return decoded
}

// brief cuts short a title that would fill the page.
func brief(title string) string {
	if short := fmt.Sprintf("%.200s", title); len(short) < len(title) {
		return short + "…"
	}
	return title
}

type piece struct {
	Text   string
	Marked bool
}

func pieces(text string, spans []search.Span) (all []piece) {
	for text, marked := range search.Pieces(text, spans) {
		all = append(all, piece{text, marked})
	}
	return all
}
