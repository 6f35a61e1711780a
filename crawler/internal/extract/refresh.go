package extract

import (
	"regexp"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/weburl"
)

// MaxStubText is the most that a page says if it is only there to send readers on.
const MaxStubText = 400

// A refresh is a Refresh header, or the <meta> that stands for one.
type refresh struct {
	target         string // as written, or "" if there is none
	atOnce         bool
	withoutScripts bool // it is in a <noscript>
}

var refreshDelay = regexp.MustCompile(`^(?i)\s*([\d.]+)(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?`)

// parseRefresh reads a value such as "5; url='next.html'".
func parseRefresh(content string) refresh {
	match := refreshDelay.FindStringSubmatch(content)
	if match == nil || len(match[0]) == len(content) {
		return refresh{}
	}
	target := content[len(match[0]):]
	if quote := target[:1]; quote == `"` || quote == `'` {
		target, _, _ = strings.Cut(target[1:], quote)
	}
	seconds, _, _ := strings.Cut(match[1], ".") // browsers ignore the fraction
	return refresh{target: target, atOnce: strings.Trim(seconds, "0") == ""}
}

// RefreshLink returns where a Refresh header on the response for url leads.
func RefreshLink(url, header string) (link string, ok bool) {
	r := parseRefresh(header)
	if r.target == "" {
		return "", false
	}
	return weburl.Resolve(url, r.target)
}

// isStub reports whether a page that refreshes at once, and that s has read, does
// nothing else. One that does so only without scripts may be turning such readers
// away from real content, unless it also links there.
func (s *scanner) isStub() bool {
	text, l := s.reader.text.trimmed(), &s.links
	if len(text) > MaxStubText || !s.refresh.withoutScripts || len(text) == 0 {
		return len(text) <= MaxStubText
	}
	return slices.ContainsFunc(l.references, func(r reference) bool {
		return r.element == "a" && string(l.hrefs[r.href.start:r.href.end]) == s.refresh.target
	})
}
