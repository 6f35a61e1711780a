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
		named, anyone Rules
		isNamed       bool // some group names the token
		sitemaps      []string
		// RFC 9309 lets only a rule end a group's list of agents, but sites write
		// Crawl-delay as if it did too. So each has its own audience.
		ruleFor, delayFor audience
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
			ruleFor.open()
			delayFor.open()
			if value == "*" || strings.HasPrefix(value, "* ") {
				ruleFor.anyone, delayFor.anyone = true, true
			} else if token != "" && strings.EqualFold(Token(value), token) {
				ruleFor.named, delayFor.named, isNamed = true, true, true
			}
		case "allow", "disallow":
			ruleFor.complete, delayFor.complete = true, true
			if r := ruleFor.pick(&named, &anyone); r != nil && value != "" {
				r.rules = append(r.rules, newRule(value, key == "allow"))
			}
		case "crawl-delay":
			delayFor.complete = true
			seconds, _ := strconv.ParseFloat(value, 64) // 0 if it is no number
			if r := delayFor.pick(&named, &anyone); r != nil && seconds > 0 {
				r.Delay = time.Duration(min(seconds, maxDelay.Seconds()) * float64(time.Second))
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

// An audience is whom a run of User-agent lines addresses.
type audience struct {
	named, anyone bool
	complete      bool // the next User-agent line starts a new run
}

func (a *audience) open() {
	if a.complete {
		*a = audience{}
	}
}

func (a *audience) pick(named, anyone *Rules) *Rules {
	switch {
	case a.named:
		return named
	case a.anyone:
		return anyone
	}
	return nil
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
