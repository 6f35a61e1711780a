package crawler_test

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func TestACheckFailsOnlyIfItsBaseURLEvidentlyDoesNotFit(t *testing.T) {
	t.Parallel()
	const base = "https://example.org/site/"
	under := func(top string) string { return anchors(top, top+"a", top+"b/") }
	const own = "<a href=a.html></a><a href=b/></a><link rel=stylesheet href=site.css>"
	for name, c := range map[string]struct{ home, a, builtFor string }{
		"another path":                 {home: under("/project/"), builtFor: "https://example.org/project/"},
		"no path":                      {home: under("/"), builtFor: "https://example.org/"},
		"another host":                 {home: under("https://example.com/site/"), builtFor: "https://example.com/site/"},
		"another scheme":               {home: under("http://example.org/site/"), builtFor: "http://example.org/site/"},
		"another host, rooted styles":  {home: under("https://example.com/site/") + "<link rel=stylesheet href=/site/site.css>", builtFor: "https://example.com/site/"},
		"only scripts name their path": {home: anchors("a", "b/") + "<script src=/project/app.js?v=1></script><link rel=stylesheet href=/project/site.css>", builtFor: "https://example.org/project/"},

		"siblings with the same names": {home: own + under("/other/") + under("/") + "<script src=/other/app.js></script>"},
		"siblings alone":               {home: anchors("/other/", "/third/", "/other/x"), a: anchors("/other/")},
		"a translation of each page":   {home: anchors("/fr/"), a: anchors("/fr/a.html")},
		"one name among many":          {home: anchors("/other/a", "/other/x", "/other/y")},
		"a site that spells its base":  {home: anchors("/other/a") + "<script src=/site/app.js></script>"},
		"a CDN":                        {home: "<script src=https://cdn.test/app.js></script><link rel=stylesheet href=https://cdn.test/site.css>"},
		"the domain's style sheet":     {home: anchors("a", "b/") + "<link rel=stylesheet href=/site.css>"},
		"one name on the domain":       {home: anchors("/a.html"), a: anchors("/")},
		"one name on another domain":   {home: anchors("https://example.com/a")},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{
			"index.html": {Data: []byte(c.home)}, "a.html": {Data: []byte(c.a)}, "b/index.html": {}, "site.css": {}, "app.js": {},
		}))
		d := newMemoryDB(t)
		d.crawl(crawler.Config{Check: true, NoIndex: true, BaseURL: base}, dir)
		report, err := store.ReportLinks(t.Context(), d)
		require.NoError(t, err)
		assert.Empty(t, report.Broken, name)
		if gap := report.Unchecked[0]; assert.Equal(t, c.builtFor != "", gap.Failed, name) && gap.Failed {
			assert.Contains(t, gap.What, "under "+c.builtFor+",", name)
		}
	}
}

func TestAReportSuggestsTheBaseURLForWhichASiteSeemsBuilt(t *testing.T) {
	t.Parallel()
	check := func(base, home string) store.LinkReport {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{"index.html": {Data: []byte(home)}, "a.html": {}, "b.html": {}}))
		d := newMemoryDB(t)
		d.crawl(crawler.Config{Check: true, NoIndex: true, BaseURL: base}, dir)
		report, err := store.ReportLinks(t.Context(), d)
		require.NoError(t, err)
		return report
	}
	const site = "https://example.org/site/"
	assert.Equal(t, "/site/", check("https://example.org/", anchors(site+"a.html", site+"b.html")).MissingPrefix)
	assert.Equal(t, store.Unchecked{
		What: "1 URL seems to lead back into the folder, which --base-url " + site + " would check", URLs: []string{site + "a.html"},
	}, check("https://example.org/sight/", anchors(site+"a.html")).Unchecked[0])
}
