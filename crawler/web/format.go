package web

import (
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/internal/weburl"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/human"
)

// formats are the functions of the templates. None returns HTML, so the
// templates escape all that they print.
var formats = template.FuncMap{
	"number":   human.Number,
	"count":    human.Count,
	"rate":     human.Rate,
	"duration": human.Duration,
	"rounded":  rounded,
	"percent":  percent,
	"moment":   moment,
	"sentence": human.Sentence,
	"isWeb":    isWeb,
	"hitLink":  hitLink,
	"listLink": listLink,
	"readable": readable,
	"brief":    brief,
	"pieces":   pieces,
	"flags":    flags,
	"title":    title,
	"amend":    amend,
}

// rounded writes a count in about three digits.
func rounded(n int) string {
	switch {
	case n >= 1e6:
		return human.Rate(float64(n)/1e6) + "M"
	case n >= 1e3:
		return human.Rate(float64(n)/1e3) + "k"
	}
	return human.Number(n)
}

func percent(share float64) int { return int(100*share + 0.5) }

func moment(t time.Time) string { return t.Format("2 Jan 2006 at 15:04 MST") }

// isWeb reports whether a crawled URL, or an href that may be malformed, can become a link.
func isWeb(address string) bool {
	resolved, ok := weburl.Resolve("file:///", address)
	return ok && !weburl.IsFile(resolved) && strings.HasPrefix(address, "http")
}

// hitLink returns the link to a hit's section. A browser will not follow one to a
// file, so that leads to its stored text.
func hitLink(hit search.Hit) string {
	if !isWeb(hit.URL) {
		hit.URL = "text?url=" + url.QueryEscape(hit.URL)
	}
	return hit.Link()
}

// listLink returns the link to the URLs of a group, or those of them with a cause.
func listLink(group account.Group, cause string) string {
	if group == account.Group(store.Broken) {
		return "broken"
	}
	return "urls" + amend(url.Values{}, "outcome", string(group), "cause", cause)
}

var escapedNonASCII = regexp.MustCompile(`(?i)(%[89a-f][0-9a-f])+`)

// readable decodes the letters outside ASCII in a URL. To decode others, such as
// %2F or %23, would show a different URL.
func readable(address string) string {
	return escapedNonASCII.ReplaceAllStringFunc(address, func(escaped string) string {
		decoded, err := url.PathUnescape(escaped)
		if err != nil || !utf8.ValidString(decoded) || strings.ContainsFunc(decoded, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return escaped
		}
		return decoded
	})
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

var flagName = regexp.MustCompile(`(?:^|[ (])(--[a-z]+(?:-[a-z]+)*)`)

// flags returns the pieces of a sentence, with the names of flags marked.
func flags(text string) []piece {
	var spans []search.Span
	for _, match := range flagName.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, search.Span{Start: match[2], End: match[3]})
	}
	return pieces(text, spans)
}

// title returns the pieces of a hit's title, which lose their marks if it is cut short.
func title(hit search.Hit) []piece {
	if short := brief(hit.Title); short != hit.Title {
		return []piece{{Text: short}}
	}
	return pieces(hit.Title, hit.TitleHighlights)
}
