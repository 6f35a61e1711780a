package crawler_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// conditional answers a request that names its ETag, or its time, with 304.
func conditional(body, etag string, modified time.Time) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if etag != "" {
			w.Header().Set("ETag", etag)
		}
		http.ServeContent(w, r, "page.html", modified, strings.NewReader(body))
	}
}

func TestRefreshFollowsTheSite(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{
			"/":        links("tagged", "dated", "plain", "changed", "gone", "moved", "failing", "mended"),
			"/tagged":  conditional("word tagged", `"1"`, time.Time{}),
			"/dated":   conditional("word dated", "", time.Unix(1e9, 0)),
			"/changed": conditional("word old", `"1"`, time.Time{}),
			"/plain":   html("word plain"), "/gone": html("word gone"), "/moved": html("word moved"), "/failing": html("word failing"),
		})
		d := crawl(t, crawler.Config{Transport: w}, s.url)
		s.log()
		d.crawl(crawler.Config{Transport: w}, s.url)
		require.Empty(t, s.log(), "without Refresh, a finished crawl asks for nothing")

		s.set("/changed", conditional("word fresh"+anchors("new"), `"2"`, time.Time{}))
		s.set("/new", html("word new"))
		s.set("/mended", html("word mended"))
		s.set("/gone", reply(410, ""))
		s.set("/moved", redirect("/new"))
		s.set("/failing", reply(503, ""))
		status := d.crawl(crawler.Config{Transport: w, Refresh: true})

		assert.Equal(t, []string{"/changed", "/dated", "/failing", "/mended", "/new", "/plain", "/tagged"}, d.hits("word", s.url))
		assert.Equal(t, []string{"/changed"}, d.hits("fresh", s.url))
		assert.Empty(t, d.hits("old", s.url))
		assert.Equal(t, []string{"/gone"}, d.with(store.Broken, s.url))
		assert.Equal(t, []int{5, 4, 1}, []int{status.Recorded, status.Unchanged, status.Stale})
		headers := map[string]http.Header{}
		for _, r := range s.log() {
			headers[r.target] = r.header
		}
		assert.Equal(t, `"1"`, headers["/tagged"].Get("If-None-Match"))
		assert.NotEmpty(t, headers["/dated"].Get("If-Modified-Since"))
	})
}

func TestRefreshOfASiteThatIsDownKeepsEverythingAndFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/": links("a", "b"), "*": leaf})
		d := crawl(t, crawler.Config{Transport: w}, s.url)
		before := d.pages("")
		status, err := d.try(crawler.Config{Transport: web{}, Refresh: true})
		require.ErrorIs(t, err, crawler.ErrUnreachable)
		assert.Equal(t, 3, status.Stale)
		for url, page := range d.pages("") {
			assert.Equal(t, store.Failure{Outcome: store.Broken, Error: "no site at site.test"}, page.Failure)
			page.Failure = store.Failure{}
			assert.Equal(t, before[url], page)
		}
	})
}

func TestRefreshWithoutCredentialsStopsAndKeepsThePages(t *testing.T) {
	t.Parallel()
	for cause, refuse := range map[string]http.HandlerFunc{
		"401 Unauthorized": reply(401, ""), "403 Forbidden": reply(403, ""), "sign-in page": redirect("/accounts/login?next=/"),
	} {
		for _, seed := range []string{"/docs/", "/docs"} {
			site := routes{"/docs": redirect("/docs/"), "/docs/": links("a", "b", "c", "d", "e")}
			s := serve(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("X-Token") == "" {
					refuse(w, r)
				} else if handler := site[r.URL.Path]; handler != nil {
					handler(w, r)
				} else {
					leaf(w, r)
				}
			}})
			signedIn := crawler.Config{Header: http.Header{"X-Token": {"1"}}, Refresh: true}
			d := crawl(t, signedIn, s.url+seed)
			before := d.outcomes("")
			s.log()

			_, err := d.try(crawler.Config{Refresh: true})
			require.ErrorIs(t, err, crawler.ErrUnreachable)
			assert.ErrorContains(t, err, cause)
			assert.Subset(t, []string{"/docs", "/docs/"}, s.asked())
			assert.Equal(t, before, d.outcomes(""))
			assert.Len(t, d.hits("leaf", ""), 5)

			assert.Zero(t, d.crawl(signedIn).Counts.Stale)
			assert.Equal(t, before, d.outcomes(""))
		}
	}
}

func TestPageThatWantsCredentialsIsKeptOnlyIfTheRunLacksThoseOfEarlierOnes(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("members"), "/members": leaf})
	signedIn := crawler.Config{Header: http.Header{"Cookie": {"a=b"}}, Refresh: true}
	d := crawl(t, signedIn, s.url)
	s.set("/members", reply(403, ""))
	assert.Equal(t, 1, d.crawl(crawler.Config{Refresh: true}).Stale)
	assert.Equal(t, []string{"/members"}, d.hits("leaf", s.url))
	d.crawl(signedIn)
	assert.Empty(t, d.hits("leaf", s.url))
}

// membersOnly serves a public home page, and five pages that refuse any token but "valid".
func membersOnly(t *testing.T, refuse http.HandlerFunc) *site {
	return serve(t, routes{"/": links(numbered(5)...), "/login": html("sign in"), "*": func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") == "valid" {
			leaf(w, r)
		} else {
			refuse(w, r)
		}
	}})
}

func token(value string) http.Header { return http.Header{"X-Token": {value}} }

func TestExpiredLoginBehindAPublicSeedFailsAndLosesNoPage(t *testing.T) {
	t.Parallel()
	for cause, refuse := range map[string]http.HandlerFunc{
		"401 Unauthorized": reply(401, ""), "403 Forbidden": reply(403, ""), "sign-in page": redirect("/login"),
	} {
		t.Run(cause, func(t *testing.T) {
			s := membersOnly(t, refuse)
			recovers := func(d *db) {
				assert.Zero(t, d.crawl(crawler.Config{Header: token("valid")}).Denied)
				assert.Equal(t, numbered(5), d.hits("leaf", s.url))
			}
			for _, header := range []http.Header{nil, token("expired")} {
				d := newMemoryDB(t)
				d.crawl(crawler.Config{Header: token("valid"), MaxPages: 2}, s.url)
				status, err := d.try(crawler.Config{Header: header, MaxPages: 99})
				require.ErrorIs(t, err, crawler.ErrUnreachable, "resumed")
				assert.ErrorContains(t, err, cause)
				assert.Equal(t, 4, status.Denied)
				recovers(d)

				_, err = d.try(crawler.Config{Header: header, Refresh: true})
				require.ErrorIs(t, err, crawler.ErrUnreachable, "refreshed")
				if header == nil || cause != "403 Forbidden" {
					assert.Equal(t, numbered(5), d.hits("leaf", s.url))
				}
				recovers(d)
			}

			d := newMemoryDB(t)
			assert.Equal(t, 5, d.crawl(crawler.Config{Header: token("expired")}, s.url).Denied)
			recovers(d)
			assert.Zero(t, newMemoryDB(t).crawl(crawler.Config{}, s.url).Denied, "to a stranger they are private")
		})
	}
}

func TestSeedThatWantsCredentialsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/private/": links("a"), "/public/": links("a"), "*": leaf})
	d := crawl(t, crawler.Config{}, s.url+"/private/", s.url+"/public/")
	s.set("/private/", reply(401, ""))
	s.set("*", reply(401, ""))
	s.set("/public/a", html("fresh"))
	_, err := d.try(crawler.Config{Refresh: true})
	assert.ErrorContains(t, err, "/private/: 401 Unauthorized")
	assert.Equal(t, []string{"/private/a"}, d.hits("leaf", s.url))
	assert.Equal(t, []string{"/public/a"}, d.hits("fresh", s.url))
}

func TestRefreshWithALowerLimitDropsNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("a", "b"), "*": leaf})
	d := crawl(t, crawler.Config{}, s.url)
	d.crawl(crawler.Config{Refresh: true, MaxPages: 1, MaxDepth: new(0)})
	assert.Equal(t, []string{"/a", "/b"}, d.hits("leaf", s.url))
}

func TestNoIndexKeepsAllButTextUntilARunWantsIt(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": conditional("<title>Home</title>words"+anchors("a.png"), `"1"`, time.Time{}), "/a.png": html("", "Content-Type", "image/png")})
	d := crawl(t, crawler.Config{NoIndex: true}, s.url)
	home := d.pages(s.url)["/"]
	assert.Equal(t, "Home", home.Title)
	assert.Len(t, home.Links, 1)
	assert.Empty(t, home.Text)
	assert.Empty(t, d.hits("home", s.url))

	s.log()
	d.crawl(crawler.Config{})
	assert.Equal(t, []string{"/"}, s.asked())
	assert.Equal(t, []string{"/"}, d.hits("words", s.url))
}

func TestMendedLinkIsNoLongerBroken(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("typo"), "/right": leaf})
	d := crawl(t, crawler.Config{}, s.url)
	require.Len(t, d.broken(), 1)
	s.set("/", links("right"))
	d.crawl(crawler.Config{Refresh: true})
	assert.Empty(t, d.broken())
}

func TestRefreshThatOnlyChecksAPageKeepsItsText(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/docs/": links("/blog"), "/blog": leaf})
	d := crawl(t, crawler.Config{WholeSite: true}, s.url+"/docs/")
	d.crawl(crawler.Config{Refresh: true, CheckExternal: true, Forget: []crawler.Setting{"whole-site"}})
	assert.Equal(t, []string{"/blog"}, d.hits("leaf", s.url))
}

func TestDuplicateTakesOverWhenTheOneShownChangesOrGoes(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("a", "b", "c"), "*": html("twin")})
	d := crawl(t, crawler.Config{}, s.url)
	require.Equal(t, []string{"/a"}, d.hits("twin", s.url))
	for _, step := range []struct {
		target, shown string
		handler       http.HandlerFunc
	}{{"/a", "/b", leaf}, {"/b", "/c", http.NotFound}, {"/a", "/a", html("twin")}} {
		s.set(step.target, step.handler)
		d.crawl(crawler.Config{Refresh: true})
		assert.Equal(t, []string{step.shown}, d.hits("twin", s.url))
	}
}
