package account_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/internal/weburl"
)

func TestWhy(t *testing.T) {
	pages := site{
		"/robots.txt":    "User-agent: *\nDisallow: /docs/private",
		"/docs/a":        "<html><title>A</title>apple",
		"/docs/copy":     "<html><title>A</title>apple",
		"/docs/old":      "-> /docs/a",
		"/docs/hidden":   "<html><meta name=robots content='noindex, nofollow'>secret <a href=beyond></a>",
		"/docs/older":    "-> /docs/old",
		"/docs/lost":     "-> /docs/gone",
		"/docs/away":     "-> /shop",
		"/docs/stub":     "<html><meta http-equiv=refresh content='0;url=copy'><a href=sub/>Menu</a>",
		"/docs/timed":    "<html><meta name=robots content=noindex><meta http-equiv=refresh content='60;url=copy'>" + strings.Repeat("news ", 100),
		"/docs/list":     "<html>list",
		"/docs/logo":     "GIF89a",
		"/docs/sub/":     "<html>below",
		"/docs/was-here": "<html>once",
	}
	home := "<html>home"
	for _, href := range strings.Fields("a copy old older lost away stub timed list?a=1&b=1 list?a=2&b=1 hidden logo sub/ was-here private gone drafts/1 /shop") {
		home += "<a href=" + href + "></a>"
	}
	pages["/docs/"] = home
	origin, st := serve(t, pages), newStore(t)
	config := crawler.Config{Seeds: []string{origin + "/docs/"}, Exclude: []*regexp.Regexp{regexp.MustCompile("drafts")}}
	require.NoError(t, crawl(t, st, config))
	config.Exclude = append(config.Exclude, regexp.MustCompile("was-here"))
	require.NoError(t, crawl(t, st, config))
	why := func(typed string) account.Explanation {
		e, err := account.NewReader(st).Why(t.Context(), typed)
		require.NoError(t, err, typed)
		return e
	}

	for path, want := range map[string]string{
		"a":        "^ok: It is in the search",
		"copy":     "^ok: .*same title and text",
		"old":      "^redirect: It redirects to .*/a, which is in the search",
		"older":    "^redirect: Its redirects end at .*/a, which is in the search",
		"lost":     "^redirect: .*/gone, which is broken: 404",
		"away":     "^redirect: .*/shop, which the crawl leaves out",
		"stub":     "^ok: It only refreshes",
		"timed":    "^ok: It is marked noindex[^.]*header.$",
		"map.png":  "^unknown: .*--check",
		"hidden":   "^ok: It is marked noindex[^.]*header.$",
		"beyond":   "^unvisited: .*nofollow",
		"logo":     "^ok: .*image/gif",
		"private":  "^blocked: .*robots.txt",
		"gone":     "^broken: .*404",
		"drafts/1": "^excluded: .*--exclude.*drafts",
		"was-here": "^excluded: It was crawled once.*was-here",
		"/shop":    "^excluded: The crawl leaves it out",
		"nowhere":  "^unknown: No page",
	} {
		e := why(path)
		assert.Regexp(t, want, string(e.Outcome)+": "+e.Reason, path)
		assert.Equal(t, path == "a", e.Indexed, path)
	}
	a := origin + "/docs/a"
	assert.Equal(t, a, why("copy").IndexedAs)
	assert.Equal(t, a, why("old").Redirect)
	assert.Equal(t, origin+"/docs/copy", why("stub").Redirect)
	for typed, meant := range map[string]string{
		"sub": "sub/", "sub/index.html": "sub/", "A": "a", "a.html": "a", "a?utm_source=mail": "a", "sub/a": "a",
		"https" + a[4:]: "a", "list?b=1&a=2": "list?a=2&b=1",
	} {
		assert.Equal(t, origin+"/docs/"+meant, why(typed).Similar, typed)
	}
	for _, typed := range []string{"nowhere", "GONE", "https://example.org/docs/a"} {
		assert.Empty(t, why(typed).Similar, typed)
	}
	assert.Equal(t, []string{origin + "/docs/hidden"}, why("beyond").Referrers)
	assert.Equal(t, []string{origin + "/docs/"}, why("a").Referrers, "once, though it links directly and through a redirect")

	for _, typed := range []string{a, " " + a + "#top\n", "HTTP" + a[4:], strings.TrimPrefix(a, "http://"), "/docs/a", "./a", "<" + a + ">", `"a"`} {
		assert.Equal(t, a, why(typed).URL, typed)
	}
	assert.Equal(t, "https://example.org/x", why("example.org/x").URL)
	assert.Equal(t, "http://localhost:8080/x", why("localhost:8080/x").URL)
	assert.Equal(t, origin+"/docs/3.11/x", why("3.11/x").URL)
	for _, typed := range []string{"http://[", "ftp://example.org/", "mailto:ann@example.org"} {
		_, err := account.NewReader(st).Why(t.Context(), typed)
		assert.ErrorIs(t, err, account.ErrNotURL, typed)
	}
}

// movedSite sends every request on to https://www.example.org, which answers from a site.
type movedSite struct{ site }

func (m movedSite) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if r.URL.Scheme == "https" && r.URL.Host == "www.example.org" {
		m.ServeHTTP(w, r)
	} else {
		http.Redirect(w, r, "https://www.example.org"+r.URL.Path, http.StatusMovedPermanently)
	}
	return w.Result(), nil
}

func TestAPathIsRelativeToWhereItsSeedLed(t *testing.T) {
	st, moved := newStore(t), movedSite{site{"/docs/": "<html><a href=a></a>", "/docs/a": "<html>apple"}}
	require.NoError(t, crawl(t, st, crawler.Config{Seeds: []string{"http://example.org/docs/"}, Transport: moved}))
	for typed, path := range map[string]string{"a": "/docs/a", "/docs/a": "/docs/a", "/docs/new": "/docs/new"} {
		e, err := account.NewReader(st).Why(t.Context(), typed)
		require.NoError(t, err)
		assert.Equal(t, "https://www.example.org"+path, e.URL)
	}
}

func TestWhyInAFolder(t *testing.T) {
	project := t.TempDir()
	dir := filepath.Join(project, "public")
	require.NoError(t, os.CopyFS(project, fstest.MapFS{
		"public/index.html": {Data: []byte("<a href=about></a><a href=notes/></a>")},
		"public/about.html": {Data: []byte("us")}, "public/a #1.html": {Data: []byte("odd")},
		"public/guide/index.html": {Data: []byte("how")}, "public/notes/a.txt": {}, "public/.hidden.html": {}, "draft.html": {},
	}))
	for _, baseURL := range []string{"", "https://example.org/project/"} {
		st, top := newStore(t), baseURL
		if top == "" {
			top = weburl.DirURL(dir)
		}
		require.NoError(t, crawl(t, st, crawler.Config{Seeds: []string{dir}, BaseURL: baseURL}))
		r, about := account.NewReader(st), filepath.Join(dir, "about.html")
		for _, c := range []struct{ workDir, typed, url, answer string }{
			{"", "about", top + "about", "^ok .*another name.* " + regexp.QuoteMeta(top) + "about.html$"},
			{"", "notes/", top + "notes/", "^broken .*no index file"},
			{"", about, top + "about.html", "It is in the search"},
			{"", weburl.DirURL(dir) + "about.html", top + "about.html", "It is in the search"},
			{project, "public/about.html", top + "about.html", "It is in the search"},
			{project, "about.html", top + "about.html", "It is in the search"},
			{project, "./public/a #1.html", top + "a%20%231.html", "It is in the search"},
			{project, "public", top, "another name"},
			{project, "public/guide", top + "guide/", "another name"},
			{filepath.Join(dir, "guide"), "index.html", top + "guide/index.html", "It is in the search"},
			{project, "public/deleted.html", top + "deleted.html", "^unknown .*no such file"},
			{project, "public/.hidden.html", top + ".hidden.html", "^unknown .*hidden"},
			{project, "public/notes/a.txt", top + "notes/a.txt", "^unknown .*only the HTML"},
			{project, "draft.html", weburl.DirURL(project) + "draft.html", "^excluded .*outside the seeds' folders"},
		} {
			e, err := r.WhyIn(t.Context(), c.workDir, c.typed)
			require.NoError(t, err, c.typed)
			assert.Equal(t, c.url, e.URL, c.typed)
			assert.Regexp(t, c.answer, string(e.Outcome)+" "+e.Reason+" "+e.IndexedAs, c.typed)
		}

		present, err := r.Why(t.Context(), filepath.Join(project, "draft.html"))
		require.NoError(t, err)
		absent, err := r.Why(t.Context(), filepath.Join(project, "absent.html"))
		require.NoError(t, err)
		assert.Equal(t, absent.Reason, present.Reason, "a visitor cannot learn which files exist")
	}
}
