package robots

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRulesFollowRFC9309(t *testing.T) {
	const all = "User-agent: *\n"
	for name, c := range map[string]struct{ file, allowed, refused string }{
		"prefix":              {all + "Disallow: /a", "/ /b/a /A", "/a /ab /a/b?c"},
		"empty rule":          {all + "Disallow:", "/ /a", ""},
		"wildcard":            {all + "Disallow: /*/out/", "/out/ /a/out", "/a/out/ /a/b/out/c"},
		"end anchor":          {all + "Disallow: /*.pdf$\nDisallow: /x$", "/a.pdf?x /a.pdfs /xy", "/a.pdf /a.pdf.pdf /x"},
		"longest wins":        {all + "Allow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a /a/b/c", "/a/b"},
		"allow wins a tie":    {all + "Disallow: /a\nAllow: /a", "/a", ""},
		"query":               {all + "Disallow: /*?sort=", "/a?x", "/a?sort=1"},
		"own file":            {all + "Disallow: /", "/robots.txt", "/ /robots.txt2"},
		"escapes":             {all + "Disallow: /é\nDisallow: /%62az\nDisallow: /a%2fb", "/a/b", "/%C3%A9 /%c3%a9 /baz /b%61z /a%2Fb"},
		"literal specials":    {all + "Disallow: /a%2A\nDisallow: /b%24\nDisallow: /c$d", "/ab /b /c", "/a* /b$ /c$d"},
		"named group only":    {all + "Disallow: /a\n\nUser-agent: BRAID/2\nDisallow: /b", "/a", "/b"},
		"named empty group":   {all + "Disallow: /\nUser-agent: braid", "/a", ""},
		"groups merge":        {"User-agent: braid\nDisallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: braid\nDisallow: /c", "/b", "/a /c"},
		"shared group":        {"User-agent: braid\n\nSitemap: /s\nCrawl-delay: 1\nUser-agent: x\nDisallow: /a", "/b", "/a"},
		"whole token":         {"User-agent: bra\nUser-agent: braided\nDisallow: /", "/a", ""},
		"rule before a group": {"Disallow: /a\n" + all + "Disallow: /b", "/a", "/b"},
		"as saved":            {"\ufeffUSER-AGENT : * # us\r  disallow:/a # no\r\nnonsense\nDisallow:\t/b ", "/c", "/a /b"},
	} {
		rules := Parse([]byte(c.file), "braid")
		for _, target := range strings.Fields(c.allowed) {
			assert.True(t, rules.Allows(target), "%s: %s", name, target)
		}
		for _, target := range strings.Fields(c.refused) {
			assert.False(t, rules.Allows(target), "%s: %s", name, target)
		}
	}
	assert.True(t, (*Rules)(nil).Allows("/a"))
}

func TestDelayBelongsToItsGroupAndSitemapsToAll(t *testing.T) {
	const file = `Sitemap: https://h.test/a.xml
User-agent: slow
Crawl-delay: 1e99

User-agent: *
Crawl-delay: 0.5

User-agent: other
Crawl-delay: 30
Disallow: /x
sitemap: /b.xml`
	rules := Parse([]byte(file), "braid")
	assert.Equal(t, 500*time.Millisecond, rules.Delay)
	assert.Equal(t, []string{"https://h.test/a.xml", "/b.xml"}, rules.Sitemaps)
	assert.Equal(t, maxDelay, Parse([]byte(file), "slow").Delay)
	assert.Zero(t, Parse([]byte("User-agent: *\nCrawl-delay: NaN\nCrawl-delay: -1"), "braid").Delay)
}

func TestARuleCutByTheSizeLimitIsDropped(t *testing.T) {
	const head, cut = "User-agent: *\nDisallow: /a\n#", "\nDisallow: /"
	rules := Parse([]byte(head+strings.Repeat("x", MaxSize-len(head)-len(cut))+cut+"private\n"), "braid")
	assert.False(t, rules.Allows("/a"))
	assert.True(t, rules.Allows("/public"))
}

func TestTokenIsTheProductName(t *testing.T) {
	assert.Equal(t, "braid", Token("Braid/1.0 (+https://h.test)"))
	assert.Equal(t, "my-bot", Token("Mozilla/5.0 (compatible; My-Bot/2.1)"))
}

func TestDirectivesApplyOnlyToWhomTheyName(t *testing.T) {
	for value, want := range map[string]Directives{
		"index, follow":                       {},
		"NOINDEX":                             {NoIndex: true},
		"noindex nofollow":                    {NoIndex: true, NoFollow: true},
		"none":                                {NoIndex: true, NoFollow: true},
		"max-image-preview: none, nofollow":   {NoFollow: true},
		"otherbot: noindex, nofollow":         {},
		"otherbot: nofollow, Braid: noindex":  {NoIndex: true},
		"unavailable_after: 1 May 15:00,none": {NoIndex: true, NoFollow: true},
	} {
		var got Directives
		got.Add(value, "braid")
		assert.Equal(t, want, got, value)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /*a%2f$\nAllow: /b\nCrawl-delay: 2\nSitemap: x", "/ba%2F")
	f.Fuzz(func(t *testing.T, file, target string) {
		rules := Parse([]byte(file), "braid")
		assert.True(t, 0 <= rules.Delay && rules.Delay <= maxDelay)
		assert.Equal(t, normalize(target), normalize(normalize(target)))

		// The obvious twin: a regular expression for each rule, tried in any order.
		best := rule{allow: true}
		for _, r := range rules.rules {
			var parts []string
			for _, literal := range r.literals {
				parts = append(parts, regexp.QuoteMeta(literal))
			}
			pattern := "^" + strings.Join(parts, ".*")
			if r.anchored {
				pattern += "$"
			}
			if regexp.MustCompile(pattern).MatchString(normalize(target)) && r.precedence > best.precedence {
				best = r
			}
		}
		assert.Equal(t, best.allow || target == "/robots.txt", rules.Allows(target))
	})
}
