package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhyExplainsAURLOrAFile(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(pages(map[string]string{"/": "<a href=a>An \x1b[2Japple</a><a href=drafts/b></a>", "/a": "<title>A</title>apple"}))
	require.NoError(t, os.Mkdir(filepath.Join(sh.dir, "public"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(sh.dir, "public", "a b.html"), []byte("pear"), 0o600))
	sh.run(0, "crawl", origin, "./public", "--exclude", "drafts")

	assert.Subset(t, sh.objects(0, "why", origin+"/a#top", "--json")[origin+"/a"],
		object{"outcome": "ok", "indexed": true, "status": 200.0, "referrers": []any{origin + "/"}})
	assert.Contains(t, sh.objects(0, "why", origin+"/drafts/b", "--json")[origin+"/drafts/b"]["rule"], "drafts")
	for _, typed := range []string{"/a", filepath.Join("public", "a b.html"), "/a b.html"} {
		printed := sh.run(0, "why", typed).stdout.String()
		assert.Contains(t, printed, "It is in the search.", typed)
		assert.NotContains(t, printed, "\x1b")
	}
	assert.NotContains(t, sh.run(2, "why", "ftp://ann:secret@example.org/").stderr.String(), "secret")
	sh.run(2, "why")
}

func TestWhyFindsAFileAtItsBaseURL(t *testing.T) {
	sh := newShell(t)
	require.NoError(t, os.CopyFS(sh.dir, fstest.MapFS{"public/index.html": {}, "public/docs/a.html": {Data: []byte("pear")}}))
	sh.run(0, "crawl", "public", "--base-url", "https://example.org/project/")
	assert.Subset(t, sh.objects(0, "why", filepath.Join("public", "docs", "a.html"), "--json")["https://example.org/project/docs/a.html"], object{"indexed": true})
}

func TestACrawlThatSkippedPagesSaysSoOnEveryRun(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(pages(map[string]string{"/": "<a href=a></a><a href=b></a>"}))
	for range 2 {
		assert.Regexp(t, `incomplete:\n  2 URLs were skipped because the limit of 1 page was reached. Example: .*/a\n.*higher --max-pages`, sh.run(0, "crawl", origin, "--max-pages", "1").stderr.String())
	}
}
