package crawler_test

import (
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func TestScopeWidensWithoutAskingTwice(t *testing.T) {
	t.Parallel()
	away := serve(t, routes{"/": links("deeper"), "*": leaf})
	s := serve(t, routes{"/docs/start": links("in", "/docs2/out", "/out", away.url), "*": leaf})
	seed := s.url + "/docs/start"

	d := crawl(t, crawler.Config{}, seed)
	assert.Equal(t, []string{"/docs/in", "/docs/start"}, s.asked())
	assert.Len(t, d.pages(s.url)["/docs/start"].Links, 4)

	d.crawl(crawler.Config{WholeSite: true}, seed)
	assert.Equal(t, []string{"/docs2/out", "/out"}, s.asked())
	assert.Empty(t, away.log())

	d.crawl(crawler.Config{AllowHosts: []string{strings.TrimPrefix(away.url, "http://")}}, seed)
	assert.Equal(t, []string{"/", "/deeper"}, away.asked())
	assert.Empty(t, s.log())
}

func TestAllowedHostsMatchByNamePortOrDomain(t *testing.T) {
	t.Parallel()
	w := web{}
	var origins []string
	for _, host := range []string{"a.test:81", "b.test:81", "b.test:82", "x.c.test", "xc.test", "c.test.evil.test"} {
		origins = append(origins, w.add("http://"+host, routes{"*": leaf}).url)
	}
	w.add("http://seed.test", routes{"/": links(origins...)})
	d := crawl(t, crawler.Config{Transport: w, AllowHosts: []string{"A.test", "http://b.test:81/", "*.c.test"}}, "http://seed.test")
	assert.Equal(t, []string{"a.test:81/", "b.test:81/", "seed.test/", "x.c.test/"}, d.with(store.OK, "http://"))
}

func TestIncludeAndExcludeChooseAmongLinksButNotSeeds(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("api/a", "api/old/b", "blog/c"), "*": leaf})
	crawl(t, crawler.Config{
		Include: []*regexp.Regexp{regexp.MustCompile(`/api/`)}, Exclude: []*regexp.Regexp{regexp.MustCompile(`/old/`)},
	}, s.url)
	assert.Equal(t, []string{"/", "/api/a"}, s.asked())
}

func TestExcludeAppliesToWhatWasAlreadyQueued(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("a", "b"), "*": leaf})
	d := crawl(t, crawler.Config{}, s.url)
	s.log()
	d.crawl(crawler.Config{Refresh: true, Exclude: []*regexp.Regexp{regexp.MustCompile(`/a$`)}})
	assert.Equal(t, []string{"/", "/b"}, s.asked())
	assert.Equal(t, outcomes{"/": store.OK, "/b": store.OK}, d.outcomes(s.url))
}

func TestCheckExternalRecordsStatusAndGoesNoFurther(t *testing.T) {
	t.Parallel()
	away := serve(t, routes{
		"/robots.txt": html("User-agent: *\nDisallow: /private\nSitemap: /sitemap.xml"),
		"/fine":       html("foreign" + anchors("beyond")), "/moved": redirect("/gone"),
	})
	s := serve(t, routes{"/": links(away.url+"/fine", away.url+"/moved", away.url+"/private", "a"), "/a": links("missing")})
	d := crawl(t, crawler.Config{CheckExternal: true}, s.url)
	assert.Equal(t, []string{"/fine", "/gone", "/moved"}, away.asked())
	assert.Empty(t, d.hits("foreign", ""))
	assert.ElementsMatch(t, []store.BrokenLink{
		{URL: s.url + "/missing", Status: 404, Error: "404 Not Found", Referrers: []string{s.url + "/a"}},
		{URL: away.url + "/gone", Status: 404, Error: "404 Not Found", Referrers: []string{s.url + "/"}},
	}, d.broken())

	d.crawl(crawler.Config{}, away.url+"/fine")
	assert.Equal(t, []string{"/fine"}, d.hits("foreign", away.url), "a page that was only checked is read once it is in scope")
}

func TestEveryHopIsCheckedAgainstScopeAndRobots(t *testing.T) {
	t.Parallel()
	away := serve(t, routes{})
	s := serve(t, routes{
		"/robots.txt": html("User-agent: *\nDisallow: /docs/secret"),
		"/docs/":      links("away", "up", "via", "old", "new"),
		"/docs/away":  redirect(away.url), "/docs/up": redirect("/up"),
		"/docs/via": redirect("secret"), "/docs/old": redirect("new"), "*": leaf,
	})
	d := crawl(t, crawler.Config{}, s.url+"/docs/")
	assert.Empty(t, away.log())
	assert.Equal(t, []string{"/docs/", "/docs/away", "/docs/new", "/docs/old", "/docs/up", "/docs/via"}, s.asked())
	assert.Equal(t, []string{"/docs/secret"}, d.with(store.Blocked, s.url))
	old := d.pages(s.url)["/docs/old"]
	assert.Equal(t, store.Redirect, old.Outcome)
	assert.Equal(t, []string{s.url + "/docs/new"}, old.Links)
}

func TestSeedsOwnRedirectMovesItsScope(t *testing.T) {
	t.Parallel()
	w := web{}
	w.add("http://site.test", routes{"/docs": redirect("https://site.test/docs")})
	w.add("https://site.test", routes{"/docs": redirect("https://www.site.test/docs")})
	www := w.add("https://www.site.test", routes{
		"/docs": redirect("/docs/"), "/docs/": redirect("en/"), "/docs/en/": links("../fr/", "/blog/"), "*": leaf,
	})
	d := crawl(t, crawler.Config{Transport: w, MaxPages: 5}, "http://site.test/docs")
	d.crawl(crawler.Config{Transport: w, MaxPages: 99})
	assert.Equal(t, []string{"/docs", "/docs/", "/docs/en/", "/docs/fr/"}, www.asked())
}

func TestSeedThatLinksBelowItselfIsADirectory(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		s := serve(t, routes{
			"/robots.txt": html("Sitemap: /map.xml"), "/map.xml": listing("url", "/blog", "/v1.2/orphan"),
			"/v1.2": links("/v1.2/intro", "/shop/"), "/v1.2/intro": links("/about", "more"), "*": leaf,
		})
		d.crawl(crawler.Config{MaxPages: 1}, s.url+"/v1.2")
		for _, config := range []crawler.Config{{MaxPages: 99}, {Refresh: true}} {
			d.crawl(config)
			assert.Equal(t, []string{"/v1.2", "/v1.2/intro", "/v1.2/more", "/v1.2/orphan"}, slices.Sorted(maps.Keys(d.pages(s.url))))
		}
		s.set("/v1.2", reply(404, ""))
		for _, config := range []crawler.Config{{Refresh: true}, {}, {Refresh: true}} {
			_, _ = d.try(config) // a run that asks only for the seed fails
			assert.Equal(t, []string{"/v1.2/intro", "/v1.2/more", "/v1.2/orphan"}, d.with(store.OK, s.url), "even once it is gone")
		}
		rule, err := crawler.WhyExcluded(t.Context(), d, s.url+"/shop/")
		require.NoError(t, err)
		assert.Contains(t, rule, "--whole-site")
	})
}

func TestSeedThatIsSlowToProveADirectoryLeavesNothingOutsideIt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/blog/": links("/shop/"), "*": leaf, "/docs": func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Second)
			links("/docs/intro")(w, r)
		}})
		d := newMemoryDB(t)
		status := d.crawl(crawler.Config{Transport: w}, s.url+"/docs", s.url+"/blog/")
		assert.Equal(t, []string{"/blog/", "/docs", "/docs/intro"}, d.with(store.OK, s.url))
		assert.Equal(t, 3, status.Outcomes[store.OK])
	})
}

func TestSeedThatRedirectsBelowItselfIsADirectory(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/docs": redirect("/docs/en/intro"), "/docs/en/intro": links("/docs/fr/", "/shop/"), "*": leaf})
	d := crawl(t, crawler.Config{}, s.url+"/docs")
	d.crawl(crawler.Config{Refresh: true})
	assert.Equal(t, []string{"/docs/en/intro", "/docs/fr/"}, d.with(store.OK, s.url))
}

func TestSeedThatIsAPageKeepsItsParentDirectory(t *testing.T) {
	t.Parallel()
	article := serve(t, routes{"/intro": links("/intro/figure.png", "/setup"), "*": leaf})
	assert.Contains(t, crawl(t, crawler.Config{}, article.url+"/intro").with(store.OK, article.url), "/setup")

	s := serve(t, routes{"/index.php": links("/index.php/Help", "/about"), "*": leaf})
	assert.Equal(t, []string{"/about", "/index.php", "/index.php/Help"}, crawl(t, crawler.Config{}, s.url+"/index.php").with(store.OK, s.url))
}

func TestLinksTurnedAwayBeforeASeedMovedAreTakenUp(t *testing.T) {
	t.Parallel()
	w := web{}
	w.add("http://a.test", routes{"/": links("https://b.test/early")})
	w.add("http://b.test", routes{"/": inTurn(reply(http.StatusBadGateway, ""), redirect("https://b.test/"))})
	moved := w.add("https://b.test", routes{"*": leaf})
	crawl(t, crawler.Config{Transport: w}, "http://a.test", "http://b.test")
	assert.Equal(t, []string{"/", "/early"}, moved.asked())
}

func TestSeedThatRedirectsToAnotherSiteIsExplained(t *testing.T) {
	t.Parallel()
	away := serve(t, routes{})
	s := serve(t, routes{"/": redirect(away.url)})
	_, err := newDB(t).try(crawler.Config{}, s.url)
	require.ErrorIs(t, err, crawler.ErrUnreachable)
	assert.ErrorContains(t, err, "redirects to "+away.url)
	assert.Empty(t, away.log())
}

func TestRedirectsThatNeverEndAreReported(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/": links("self", "a", "c", "d", "far"), "/self": redirect("self"),
		"/a": redirect("b"), "/b": redirect("a"), "/c": redirect("d"), "/d": redirect("c"),
		"*": func(w http.ResponseWriter, r *http.Request) { redirect(r.URL.Path+"x")(w, r) },
	})
	causes := map[string]string{}
	for _, link := range crawl(t, crawler.Config{}, s.url).broken() {
		assert.Equal(t, []string{s.url + "/"}, link.Referrers, link.URL)
		causes[strings.Replace(strings.TrimPrefix(link.URL, s.url), "/d", "/c", 1)] = link.Error
	}
	assert.Equal(t, map[string]string{
		"/self": "redirect loop", "/a": "redirect loop", "/c": "redirect loop",
		"/far" + strings.Repeat("x", 20): "too many redirects: more than 20 in a row",
	}, causes)
}

func TestRedirectThatSetsACookieIsNoLoop(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/consent": redirect("/", "Set-Cookie", "agreed=yes"),
		"/": func(w http.ResponseWriter, r *http.Request) {
			if _, err := r.Cookie("agreed"); err != nil {
				redirect("/consent")(w, r)
			} else {
				html("welcome")(w, r)
			}
		},
	})
	d := crawl(t, crawler.Config{}, s.url)
	for range 3 {
		assert.Equal(t, outcomes{"/": store.OK, "/consent": store.Redirect}, d.outcomes(s.url))
		assert.Equal(t, []string{"/"}, d.hits("welcome", s.url))
		d.crawl(crawler.Config{Refresh: true})
	}
}

func TestSecretsReachOnlyTheSeedsOrigin(t *testing.T) {
	t.Parallel()
	earlier, away := serve(t, routes{"*": leaf}), serve(t, routes{"*": leaf})
	s := serve(t, routes{"/": links("out", "missing"), "/out": redirect(away.url)})
	d := crawl(t, crawler.Config{}, earlier.url)
	d.crawl(crawler.Config{Header: http.Header{"X-Token": {"hunter2"}}, CheckExternal: true, Refresh: true},
		strings.Replace(s.url, "//", "//me:hunter2@", 1))

	for _, r := range s.log() {
		assert.Equal(t, "hunter2", r.header.Get("X-Token"), r.target)
		assert.NotEmpty(t, r.header.Get("Authorization"), r.target)
	}
	elsewhere := append(away.log(), earlier.log()...)
	assert.Len(t, elsewhere, 6)
	for _, r := range elsewhere {
		assert.Empty(t, r.header.Get("X-Token")+r.header.Get("Authorization"), r.target)
	}
	require.NoError(t, d.Close())
	file, err := os.ReadFile(d.path)
	require.NoError(t, err)
	assert.Contains(t, string(file), s.url+"/missing")
	assert.NotContains(t, string(file), "hunter2")
}

func TestPublicCrawlStaysOutOfPrivateNetworks(t *testing.T) {
	t.Parallel()
	w := web{}
	private := []string{"http://10.0.0.1/", "http://127.0.0.1:8080/", "http://[fe80::1]/", "http://localhost/"}
	for _, url := range private {
		w.add(strings.TrimSuffix(url, "/"), routes{"*": leaf})
	}
	public := w.add("http://public.test", routes{"/": links("hop", private[1], private[2], private[3]), "/hop": redirect(private[0])})
	d := crawl(t, crawler.Config{Transport: w, CheckExternal: true}, public.url)
	assert.Equal(t, private, d.with(store.Skipped, ""))
	for _, s := range w {
		assert.Equal(t, s == public, len(s.log()) > 0, s.url)
	}
}

func TestProxyIsTakenFromTheEnvironment(t *testing.T) {
	proxy := serve(t, routes{"/": links("a", "http://10.0.0.1/"), "*": leaf})
	for name, value := range map[string]string{"HTTP_PROXY": proxy.url, "NO_PROXY": ""} {
		t.Setenv(name, value)
		t.Setenv(strings.ToLower(name), value)
	}
	const origin = "http://203.0.113.7" // reserved for documentation
	d := crawl(t, crawler.Config{CheckExternal: true}, origin)
	assert.Equal(t, outcomes{"/": store.OK, "/a": store.OK, "http://10.0.0.1/": store.Skipped}, d.outcomes(origin))
	assert.Len(t, proxy.log(), 3)
}
