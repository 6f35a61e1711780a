package main

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFlagsAreRememberedReplacedAndCleared(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(pages(map[string]string{
		"/docs/": "<a href=a></a><a href=draft></a><a href=/blog></a>", "/docs/a": "a", "/docs/draft": "draft", "/blog": "blog",
	}))
	crawl := func(want string, args ...string) (summary string) {
		t.Helper()
		summary = sh.run(0, append([]string{"crawl"}, args...)...).stderr.String()
		urls := slices.Sorted(maps.Keys(sh.objects(0, "export")))
		assert.Equal(t, want, strings.ReplaceAll(strings.Join(urls, " "), origin, ""), args)
		return summary
	}
	crawl("/blog /docs/ /docs/a", origin+"/docs/", "--whole-site", "--exclude", "draft")
	assert.Contains(t, crawl("/blog /docs/ /docs/a", "--refresh"), "--exclude 'draft'")
	crawl("/blog /docs/ /docs/draft", "--exclude", "/a$")
	crawl("/docs/ /docs/draft", "--whole-site=false")
	crawl("/docs/ /docs/a /docs/draft", "--exclude", "")
	crawl("/docs/ /docs/a", "--include", "/a$")
	crawl("/docs/ /docs/a /docs/draft", "--forget", "all")
	assert.Contains(t, sh.run(exitUsage, "crawl", "--forget", "delay").stderr.String(), `cannot forget "delay"`)
}

func TestCrawlThatSkippedPagesSaysThatItIsIncomplete(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(pages(map[string]string{"/": "<a href=a></a>", "/a": "a"}))
	assert.Contains(t, sh.run(0, "crawl", origin, "--max-pages", "1").stderr.String(), "incomplete")
	assert.Contains(t, sh.run(0, "crawl").stderr.String(), "incomplete")
	assert.Contains(t, sh.run(0, "crawl", origin, "--refresh").stderr.String(), "incomplete")
	assert.NotContains(t, sh.run(0, "crawl", origin).stderr.String(), "incomplete")
}

func TestRefreshWithoutCredentialsFailsAndKeepsThePages(t *testing.T) {
	sh := newShell(t)
	site := pages(map[string]string{"/": "<a href=a></a>", "/a": "apple"})
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		if _, _, ok := r.BasicAuth(); ok {
			site(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	sh.run(0, "crawl", strings.Replace(origin, "//", "//me:hunter2@", 1))
	assert.Contains(t, sh.run(1, "crawl", "--refresh").stderr.String(), "401 Unauthorized; its pages were kept")
	assert.Len(t, sh.objects(0, "search", "apple", "--json"), 1)
}
