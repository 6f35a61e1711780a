// Package robots reads what a site tells crawlers: robots.txt as in RFC 9309,
// with Crawl-delay and Sitemap, and the directives of meta robots and
// X-Robots-Tag.
package robots

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxSize is how much of a robots.txt is read: the 500 KiB that RFC 9309 requires.
const MaxSize = 500 << 10

// maxDelay keeps an absurd Crawl-delay from overflowing a Duration.
const maxDelay = 24 * time.Hour

// Rules is the part of a robots.txt that applies to one crawler.
// Nil or zero Rules allow everything.
type Rules struct {
	Delay    time.Duration // Crawl-delay
	Sitemaps []string      // as written, so possibly relative

	rules []rule // in order of precedence
}

// Token returns the product token of a User-Agent value, by which robots.txt
// addresses a crawler: "braid" for "Braid/1.0 (+https://example.org)", and
// "examplebot" for "Mozilla/5.0 (compatible; ExampleBot/2.1)".
func Token(userAgent string) string {
	if _, after, ok := strings.Cut(userAgent, "compatible;"); ok {
		userAgent = after
	}
	userAgent = strings.ToLower(strings.TrimSpace(userAgent))
	// RFC 9309 has no digits in tokens, but real crawlers' names do.
	rest := strings.TrimLeft(userAgent, "abcdefghijklmnopqrstuvwxyz0123456789-_")
	return userAgent[:len(userAgent)-len(rest)]
}

// Parse returns the rules that body sets for the crawler with the given product
// token: those of all groups that name it or, if there is none, of all groups
// for "*". Lines that make no sense are ignored.
func Parse(body []byte, token string) *Rules {
	if len(body) >= MaxSize {
		// A rule that is cut short would match more than its author meant.
		body = body[:bytes.LastIndexAny(body[:MaxSize], "\r\n")+1]
	}
	var (
		named, anyone       Rules
		sitemaps            []string
		isNamed             bool // some group names the token
		forNamed, forAnyone bool // whom the current group addresses
		sawRule             bool // so the next User-agent starts a new group
	)
	text := strings.TrimPrefix(string(body), "\ufeff")
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, ok := strings.Cut(line, ":")
		if !ok {
			continue
		}
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch key {
		case "user-agent":
			if sawRule {
				forNamed, forAnyone, sawRule = false, false, false
			}
			if value == "*" || strings.HasPrefix(value, "* ") {
				forAnyone = true
			} else if token != "" && strings.EqualFold(Token(value), token) {
				forNamed, isNamed = true, true
			}
		case "allow", "disallow", "crawl-delay":
			// RFC 9309 forbids other records to end a group's list of agents.
			sawRule = sawRule || key != "crawl-delay"
			if forNamed {
				named.add(key, value)
			} else if forAnyone {
				anyone.add(key, value)
			}
		case "sitemap":
			if value != "" {
				sitemaps = append(sitemaps, strings.Clone(value))
			}
		}
	}
	r := anyone
	if isNamed {
		r = named
	}
	r.Sitemaps = sitemaps
	slices.SortFunc(r.rules, func(a, b rule) int { return cmp.Compare(b.precedence, a.precedence) })
	return &r
}

func (r *Rules) add(key, value string) {
	if key == "crawl-delay" {
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
			r.Delay = time.Duration(min(seconds, maxDelay.Seconds()) * float64(time.Second))
		}
	} else if value != "" {
		r.rules = append(r.rules, newRule(value, key == "allow"))
	}
}

// Allows reports whether target, the path and query of a URL, may be fetched.
// The longest matching rule decides, and Allow wins a tie.
func (r *Rules) Allows(target string) bool {
	if r == nil || len(r.rules) == 0 || target == "/robots.txt" {
		return true
	}
	target = normalize(target)
	for _, rule := range r.rules {
		if rule.matches(target) {
			return rule.allow
		}
	}
	return true
}
