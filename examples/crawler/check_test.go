package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

// files maps the paths in a folder to their content.
type files = map[string]string

func (sh shell) write(folder string, content files) {
	for name, text := range content {
		path := filepath.Join(sh.dir, folder, name)
		require.NoError(sh, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(sh, os.WriteFile(path, []byte(text), 0o600))
	}
}

var siteTop = regexp.MustCompile(`^file:///.*/public|^https?://127\.0\.0\.1:\d+`)

// expectBroken runs a command that must report just these links, given from the top of their site.
func (sh shell) expectBroken(want []string, args ...string) {
	sh.Helper()
	var got []string
	for url := range sh.objects(min(len(want), 1), append(args, "--json")...) {
		got = append(got, siteTop.ReplaceAllString(url, ""))
	}
	assert.ElementsMatch(sh, want, got, args)
}

func TestCheckFindsWhateverABrowserWouldFailToLoadOrFollow(t *testing.T) {
	sh := newShell(t)
	faults := map[string]string{
		"/a.html":            `<a href=a.html>a</a>`,
		"/b.png":             `<img src=b.png>`,
		"/c.png":             `<img src=fine.png srcset="fine.png 1x, c.png 2x">`,
		"/d.webp":            `<picture><source srcset=d.webp></picture>`,
		"/e.mp4":             `<video src=e.mp4#t=5></video>`,
		"/f.jpg":             `<video poster=f.jpg></video>`,
		"/g.pdf":             `<object data=g.pdf></object>`,
		"/h.js":              `<script src=h.js></script>`,
		"/i.css":             `<link rel=stylesheet href=i.css>`,
		"/j.ico":             `<link rel="shortcut icon" href=j.ico>`,
		"/k.png":             `<p style="background: url(k.png)">`,
		"/css/l.woff2":       `<link rel=stylesheet href=css/fonts.css?v=1>`,
		"/up.html":           `<a href=../../up.html></a>`,
		"/bare/":             `<a href=bare></a>`,
		"/index.html#self":   `<a href=#self></a>`,
		"/about.html#Second": `<a href=about.html#Second></a>`,
		"/about#none":        `<a href=/about#none></a>`,
		"/docs/#none":        `<a href=docs#none></a>`,
		"/about.html#field":  `<a href=about.html#field></a>`,
		"https://":           `<a href=https://></a>`,
	}
	sh.write("public", files{
		"index.html": strings.Join(slices.Collect(maps.Values(faults)), "\n"),
		"about.html": `<h2 id=second></h2><input name=field>`, "docs/index.html": "", "bare/notes.txt": "", "fine.png": "",
		"css/fonts.css": "@font-face { src: url(l.woff2) }", "old/index.html": `<meta http-equiv=refresh content="0; url=/new/">`,
		"orphan.html": `<meta name=robots content=nofollow><a href=unfollowed.html></a>`,
	})
	want := append(slices.Collect(maps.Keys(faults)), "/unfollowed.html", "/new/")
	sh.expectBroken(want, "check", "public")
	assert.NoFileExists(t, filepath.Join(sh.dir, defaultDatabase))

	sh.run(0, "crawl", "public", "--refresh", "--no-index", "--check-external")
	sh.expectBroken(want, "broken")
}

func TestCheckPassesWhatWorksInABrowser(t *testing.T) {
	sh := newShell(t)
	sh.write("public", files{
		"index.html": `<a href=/about></a><a href=about?x#second></a><a href=../about.html#caf%C3%A9></a><a href="about.html#café"></a>
			<a href=about.html#old></a><a href=#></a><a href=#Top></a><a href="about.html#second:~:text=x"></a><a href=#:~:text=x></a>
			<a href="about.html#a b"></a><a href=docs#intro></a><a href=docs/?q></a><a href=#/route></a><a href=manual.pdf#page=2></a>
			<a href=mailto:ann@example.org></a><a href=https://example.org/away></a><img src="data:,"><link rel=preconnect href=/nothing>
			<svg><use href=icons.svg#home /></svg><template><a href=unused></a></template><a href=moved.html#second></a>`,
		"about.html": `<h2 id=second></h2><p id=café><a name=old></a><p id="a%20b">`, "docs/index.html": "<p id=intro>",
		"moved.html": `<meta http-equiv=refresh content="0; url=about.html">`,
		"manual.pdf": "", "icons.svg": "", "unlinked/notes.txt": "",
	})
	summary := sh.run(0, "check", "public").stderr.String()
	for _, want := range []string{"No broken links", "Not checked", "1 URL is outside the crawl", "https://example.org/away", "manual.pdf#page=2", "#/route"} {
		assert.Contains(t, summary, want)
	}
	sh.expectBroken([]string{"/about", "/about?x"}, "check", "public", "--exact-files")
}

func TestAFolderIsCheckedUnderItsBaseURL(t *testing.T) {
	sh := newShell(t)
	const base = "https://example.org/v1/project/"
	sh.write("public", files{
		"index.html":       `<link rel=stylesheet href=/v1/project/site.css><a href=/v1/project/guide/></a><a href=/blog/></a>`,
		"guide/index.html": `<title>Guide</title><a href="https://example.org/v1/project"></a><a href=//example.org/v1/project/guide/#top></a>`,
		"site.css":         "",
	})
	assert.Contains(t, sh.run(1, "check", "public").stderr.String(), "--base-url https://HOST/v1/project/\n")
	assert.Contains(t, sh.run(0, "check", "public", "--base-url", strings.TrimSuffix(base, "/")).stderr.String(), "1 URL is on the same site")

	sh.write("public", files{"new.html": `<a href="` + base + `gone"></a>`})
	sh.run(0, "crawl", "public", "--base-url", base)
	assert.Contains(t, sh.objects(0, "search", "--json", "guide"), base+"guide/index.html")
	assert.Equal(t, []any{base + "new.html"}, sh.objects(1, "broken", "--json")[base+"gone"]["referrers"])

	sh.write("public", files{"gone.html": ""})
	sh.run(0, "crawl", "--refresh")
	sh.run(0, "broken")

	for _, args := range [][]string{{"public", "--base-url", "/project/"}, {"https://example.org/", "--base-url", base}, {"public", "public/guide", "--base-url", base}} {
		assert.Contains(t, sh.run(2, append([]string{"check"}, args...)...).stderr.String(), "base URL")
	}
}

func TestAKeptStoreFollowsItsFolder(t *testing.T) {
	sh := newShell(t)
	sh.write("first/public", files{"index.html": "<title>Home</title><a href=a.html></a>", "a.html": ""})
	in := func(workspace string) shell { return shell{t, filepath.Join(sh.dir, workspace)} }
	check := []string{"check", "public", "--db", "crawl.db"}
	in("first").run(0, "crawl", "public")
	in("first").expectBroken(nil, check...)
	assert.Len(t, in("first").objects(0, "search", "--json", "home"), 1, "a check leaves the index alone")

	page := filepath.Join(sh.dir, "first/public/index.html")
	before, err := os.Stat(page)
	require.NoError(t, err)
	sh.write("first/public", files{"index.html": "<title>Home</title><a href=b.html></a>"})
	require.NoError(t, os.Chtimes(page, before.ModTime(), before.ModTime()))
	in("first").expectBroken([]string{"/b.html"}, check...)

	require.NoError(t, os.CopyFS(filepath.Join(sh.dir, "copied"), os.DirFS(filepath.Join(sh.dir, "first"))))
	require.NoError(t, os.Rename(filepath.Join(sh.dir, "first"), filepath.Join(sh.dir, "moved")))
	sh.write("moved/public", files{"b.html": ""})
	in("moved").expectBroken(nil, check...)

	sh.write("first/public", files{"index.html": "<a href=elsewhere.html></a>"})
	sh.write("copied/public", files{"b.html": ""})
	in("copied").run(0, "crawl", "--refresh")
	in("copied").expectBroken(nil, "broken")

	require.NoError(t, os.Rename(filepath.Join(sh.dir, "moved"), filepath.Join(sh.dir, "back")))
	in("back").expectBroken(nil, "check", "public", "--db", "crawl.db", "--base-url", "https://example.org/")
	for url := range in("back").objects(0, "export") {
		assert.True(t, strings.HasPrefix(url, "https://example.org/"), url)
	}
}

func TestALinkThatHasDiedIsBrokenOnAKeptStoreToo(t *testing.T) {
	sh := newShell(t)
	var dead atomic.Bool
	mortal := func(w http.ResponseWriter, r *http.Request) {
		if dead.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			pages(files{"/down": "", "/gone": "", "/own": "own words"})(w, r)
		}
	}
	down, gone := sh.serve(mortal), httptest.NewServer(http.HandlerFunc(mortal))
	defer gone.Close()
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/own" {
			mortal(w, r)
		} else {
			pages(files{"/": fmt.Sprintf("<a href=%s/down></a><a href=%s/gone></a><a href=own></a>", down, gone.URL)})(w, r)
		}
	})
	sh.run(0, "crawl", origin, "--check-external")
	sh.run(0, "broken")

	dead.Store(true)
	gone.Close()
	sh.run(0, "crawl", origin, "--check-external", "--refresh")
	sh.expectBroken([]string{"/down", "/gone", "/own"}, "broken")
	assert.Len(t, sh.objects(0, "search", "--json", "own"), 1, "a passing failure keeps the old copy")

	dead.Store(false)
	sh.expectBroken(nil, "check", origin, "--db", defaultDatabase, "--exclude", "/gone$")
}

func TestAReportShowsTheLinkAsItWasWritten(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		if to, ok := (files{"/old": "/older", "/older": "/gone"})[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			pages(files{"/": "<a href='./x/../old'>The <b>old</b>\x1b page</a>"})(w, r)
		}
	})
	assert.Equal(t, []any{object{
		"page": origin + "/", "href": "./x/../old", "text": "The old page", "element": "a", "redirects": []any{origin + "/old", origin + "/older"},
	}}, sh.objects(1, "check", origin, "--json")[origin+"/gone"]["mentions"])

	sh.run(0, "crawl", origin)
	assert.Equal(t, strings.ReplaceAll("@/gone  404 Not Found\n    linked from @/  <a> ./x/../old  \"The old page\"  redirected by @/old -> @/older\n", "@", origin),
		sh.run(1, "broken").stdout.String())
	sh.expectBroken([]string{"/gone"}, "check", origin, "--db", defaultDatabase)
}

func TestCheckOfASiteReadsOnlyItsPagesAndHonoursAccept(t *testing.T) {
	sh := newShell(t)
	refusing := httptest.NewUnstartedServer(nil)
	refusing.Config.ErrorLog = log.New(io.Discard, "", 0)
	refusing.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return nil, io.EOF }}
	refusing.StartTLS()
	defer refusing.Close()
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/endless.mp4", "/shop/":
			w.Header().Set("Content-Type", files{"/endless.mp4": "video/mp4", "/shop/": "text/html"}[r.URL.Path])
			fmt.Fprint(w, "<a href=/beyond></a>")
			assert.NoError(t, http.NewResponseController(w).Flush())
			<-r.Context().Done()
		case "/docs/members":
			w.WriteHeader(http.StatusForbidden)
		case "/docs/busy":
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			pages(files{"/docs/": `<video src=/endless.mp4></video><img src=/static/gone.png><a href=/shop/></a>
				<a href=members></a><a href=busy></a><a href=` + refusing.URL + `/tls></a>`})(w, r)
		}
	})
	sh.expectBroken([]string{"/static/gone.png", "/docs/members"}, "check", origin+"/docs/", "--accept", "429")
	sh.expectBroken([]string{"/static/gone.png", "/tls"}, "check", origin+"/docs/", "--accept", "401-403,429", "--check-external")
	for _, bad := range []string{"x", "40", "404-400", ""} {
		sh.run(2, "check", origin, "--accept", bad)
	}
}

func TestACheckOfNothingFails(t *testing.T) {
	sh := newShell(t)
	sh.write("public", files{"notes.txt": ""})
	sh.run(1, "check", "public")
	sh.run(2, "check")
	forbidden := sh.serve(pages(files{"/robots.txt": "User-agent: *\nDisallow: /", "/": ""}))
	assert.Contains(t, sh.run(1, "check", forbidden).stderr.String(), "disallowed by robots.txt")
	assert.Contains(t, sh.run(1, "check", sh.serve(http.NotFound), "--accept", "404").stderr.String(), "nothing was checked")
}

func TestASeedThatGaveNoPageIsNeverPassedInSilence(t *testing.T) {
	sh := newShell(t)
	fine := sh.serve(pages(files{"/": ""}))
	away := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "https://elsewhere.invalid/", http.StatusFound)
		}
	})
	assert.Contains(t, sh.run(0, "check", fine, away).stderr.String(), "The seed "+away+"/ led to no page")

	sh.run(0, "crawl", fine)
	sh.run(1, "crawl", away)
	assert.Contains(t, sh.run(1, "broken").stderr.String(), "The latest run failed")
}

func TestASitemapGivenAsTheSeedHasItsLinksChecked(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/sitemap.xml" {
			w.Header().Set("Content-Type", "application/xml")
			fmt.Fprintf(w, "<urlset><url><loc>http://%s/a</loc></url><url><loc>http://%[1]s/gone</loc></url></urlset>", r.Host)
		} else {
			pages(files{"/a": "<nav><a href=#none>Menu</a></nav>"})(w, r)
		}
	})
	p := sh.run(1, "check", origin+"/sitemap.xml")
	assert.Contains(t, p.stdout.String(), "/gone  404 Not Found\n    linked from "+origin+"/sitemap.xml\n")
	assert.NotContains(t, p.stderr.String(), "without --check")

	sh.run(0, "crawl", origin+"/sitemap.xml", "--check")
	assert.Contains(t, sh.run(1, "broken").stdout.String(), `<a> #none  "Menu"`)
}

func TestABaseURLIsSuggestedOnlyIfMostLinksLackIt(t *testing.T) {
	sh := newShell(t)
	for i, links := range []string{
		"<a href=/old/a></a>", "<a href=old/a></a><a href=old/b></a>", "<a href=/docs/a></a><a href=/docs/b></a>",
		"<a href=/old/a></a><a href=/old/b></a><a href=/></a><a href=/docs/></a>",
	} {
		folder := fmt.Sprint("site", i)
		sh.write(folder, files{"index.html": links, "docs/index.html": ""})
		assert.NotContains(t, sh.run(1, "check", folder).stderr.String(), "--base-url", links)
	}
}

func TestTheRealHostOfABaseURLDoesNotHoldUpTheFolder(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/robots.txt", r.URL.Path)
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	site := files{"index.html": "<a href=/blog/></a>"}
	for i := range 20 {
		site[strings.Repeat("d/", i)+"page.html"] = "<img src=/project/gone.png>"
	}
	sh.write("public", site)
	broken := sh.objects(1, "check", "public", "--base-url", origin+"/project/", "--check-external", "--json")
	require.Len(t, broken, 1)
	assert.Len(t, broken[origin+"/project/gone.png"]["referrers"], 20)
}

func TestAFragmentFollowsRedirectsUnlessOneHasItsOwn(t *testing.T) {
	sh := newShell(t)
	origin := sh.serve(func(w http.ResponseWriter, r *http.Request) {
		if to, ok := (files{"/moved": "/new", "/merged": "/new#part", "/wrong": "/new#lost"})[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		pages(files{
			"/":    "<a href=moved#part></a><a href=moved#none></a><a href=merged#old></a><a href=stub#old></a><a href=wrong></a>",
			"/new": "<p id=part>", "/stub": `<meta http-equiv=refresh content="0; url=new#part">`,
		})(w, r)
	})
	sh.expectBroken([]string{"/new#none", "/new#lost"}, "check", origin)
}

func TestAProxyThatCannotBeUsedFailsTheCheckButBreaksNoLink(t *testing.T) {
	sh := newShell(t)
	sh.write("public", files{"index.html": `<a href=http://site.test/a></a><a href=https://other.test/b></a>`})
	answering := func(status int) string {
		return sh.serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	}
	behind := func(proxy string, status int, args ...string) string {
		p := sh.command(args...)
		p.Env = append(p.Env, "HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy, "NO_PROXY=", "no_proxy=")
		require.NoError(t, p.Start())
		return sh.expect(status, p).stderr.String()
	}
	down := httptest.NewServer(nil)
	down.Close()
	for _, proxy := range []string{down.URL, answering(http.StatusProxyAuthRequired)} {
		report := behind(proxy, 1, "check", "public", "--check-external")
		assert.Contains(t, report, "the check is incomplete: 2 URLs were skipped because the proxy cannot be used")
		assert.NotContains(t, report, "broken link")
	}
	behind(down.URL, 1, "check", "public", "--check-external", "--db", "kept.db")
	behind(down.URL, 0, "check", "public", "--forget", "check-external", "--db", "kept.db")
	assert.Contains(t, behind(answering(http.StatusProxyAuthRequired), 1, "crawl", "http://site.test/"), "407 Proxy Authentication Required")
	assert.Contains(t, behind(answering(http.StatusNotFound), 1, "check", "public", "--check-external"), "2 broken links")
}

func TestAKeptStoreReportsWhatANewOneWould(t *testing.T) {
	for name, db := range map[string]func(*testing.T) string{
		"sqlite":   func(*testing.T) string { return "kept.db" },
		"postgres": func(t *testing.T) string { return pgtest.URL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			sh, db := newShell(t), db(t)
			origin := sh.serve(http.FileServer(http.Dir(filepath.Join(sh.dir, "public"))).ServeHTTP)
			sh.write("public", files{
				"a.html": "<a href=b.html#x>b</a><a href=a.html></a>", "b.html": "<a href=a.html></a><a href=http://></a><img src=b.png>",
				"old.css": "a { background: url(old.png) }",
			})
			for i, step := range []struct {
				home   string
				broken []string
			}{
				{"<a href=a.html></a><link rel=stylesheet href=old.css>", []string{"/b.html#x", "http://", "/b.png", "/old.png"}},
				{"<a href=b.html#y></a>", []string{"/b.html#x", "/b.html#y", "http://", "/b.png"}},
				{"<p>No links", nil},
				{"<link rel=stylesheet href=old.css>", []string{"/old.png"}},
			} {
				sh.write("public", files{"index.html": step.home})
				edited := time.Now().Add(time.Duration(i) * time.Minute) // Last-Modified has only seconds
				require.NoError(t, os.Chtimes(filepath.Join(sh.dir, "public/index.html"), edited, edited))
				sh.expectBroken(step.broken, "check", origin)
				sh.expectBroken(step.broken, "check", origin, "--db", db)
			}
			assert.Contains(t, sh.run(1, "broken", "--db", db).stderr.String(), "2 pages are left from earlier runs")
		})
	}
}

func TestAMistypedBaseURLIsMendedOrPointedOut(t *testing.T) {
	sh := newShell(t)
	sh.write("public", files{"index.html": "<a href=/project/a.html></a><a href=/project/gone.html></a>", "a.html": "<a href=/project/b.html></a>", "b.html": ""})
	for _, base := range []string{"https://example.org/project//", "example.org/project/index.html"} {
		sh.expectBroken([]string{"https://example.org/project/gone.html"}, "check", "public", "--base-url", base)
	}
	const advice = "--base-url https://HOST/project/\n"
	assert.Contains(t, sh.run(1, "check", "public", "--base-url", "https://example.org/").stderr.String(), advice)
	mistyped := []string{"check", "public", "--base-url", "https://example.org/projet/"}
	assert.Contains(t, sh.run(1, mistyped...).stderr.String(), "does not fit the folder, whose pages link to its files under https://example.org/project/,")
	sh.run(0, append(mistyped, "--exclude", "/project/")...)

	sh.write("public", files{"index.html": "<a href=https://example.org/a.html></a>", "a.html": "<a href=https://example.org/b.html></a>"})
	assert.Contains(t, sh.run(0, "check", "public").stderr.String(), "which --base-url https://example.org/ would check")
	assert.NotContains(t, sh.run(1, "check", "public", "--base-url", "https://example.org/project/").stderr.String(), "HOST")
}

func TestALinkToItsAuthorsDiskIsBroken(t *testing.T) {
	sh := newShell(t)
	sh.write("public", files{"index.html": `<img src="C:\Users\a.png"><img src=d:%5Cb.png><a href=file:///home/c.pdf></a><a href=x:y></a>`})
	sh.expectBroken([]string{`C:\Users\a.png`, "d:%5Cb.png"}, "check", "public")
	sh.expectBroken([]string{`C:\Users\a.png`, "d:%5Cb.png", "file:///home/c.pdf"}, "check", "public", "--base-url", "https://example.org/")
}

func TestAMissingFileNamesItsNamesake(t *testing.T) {
	sh := newShell(t)
	sh.write("public", files{
		"index.html":   "<img src=img/logo.png><a href=caf\u00e9.html></a><img src=Img/other.png><a href=index.html/></a>",
		"Img/Logo.PNG": "", "cafe\u0301.html": "",
	})
	causes := map[string]any{}
	for url, link := range sh.objects(1, "check", "public", "--json") {
		causes[siteTop.ReplaceAllString(url, "")] = link["error"]
	}
	assert.Equal(t, map[string]any{
		"/img/logo.png":   "404 Not Found; the folder has Img/Logo.PNG, in another case",
		"/caf%C3%A9.html": "404 Not Found; the folder has cafe\u0301.html, with its accents in another Unicode form",
		"/Img/other.png":  "404 Not Found",
		"/index.html/":    "404 Not Found",
	}, causes)
}

func TestAnHrefThatIsNoURLCanBeExcluded(t *testing.T) {
	sh := newShell(t)
	const share, sample = "file://server/share", "http://<host>/"
	origin := sh.serve(pages(files{"/": `<a href="` + share + `"></a><a href="` + sample + `"></a><a href=gone></a>`}))
	check := []string{"check", origin, "--db", defaultDatabase}
	sh.expectBroken([]string{share, sample, "/gone"}, check...)
	sh.expectBroken([]string{sample, "/gone"}, append(check, "--exclude", "^file:")...)
	sh.expectBroken([]string{share, "/gone"}, append(check, "--exclude", "<host>")...)
}
