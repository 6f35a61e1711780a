package crawler_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func TestRobotsRulesApplyToLinksAndSeeds(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/robots.txt": redirect("/rules.txt"),
		"/rules.txt":  html("User-agent: *\nDisallow: /\n\nUser-agent: mybot\nDisallow: /*/out/\nDisallow: /*.pdf$\nDisallow: /seed"),
		"/":           links("a/out/b", "a.pdf", "a.pdf?x"), "*": leaf,
	})
	d := crawl(t, crawler.Config{UserAgent: "MyBot/2.0"}, s.url, s.url+"/seed")
	assert.Equal(t, []string{"/", "/a.pdf?x", "/rules.txt"}, s.asked())
	assert.Equal(t, []string{"/a.pdf", "/a/out/b", "/seed"}, d.with(store.Blocked, s.url))
}

func TestRobotsThatIsNotThereAllowsAll(t *testing.T) {
	t.Parallel()
	for _, robots := range []http.HandlerFunc{reply(401, "User-agent: *\nDisallow: /"), reply(403, ""), redirect("/robots.txt")} {
		s := serve(t, routes{"/robots.txt": robots, "/": leaf})
		crawl(t, crawler.Config{}, s.url)
		assert.Equal(t, []string{"/"}, s.asked())
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestRobotsThatFailsAllowsNothingUntilARetrySucceeds(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/robots.txt": inTurn(hangUp, reply(503, ""), html("User-agent: *\nDisallow: /b")), "/": links("b")})
	crawl(t, crawler.Config{}, s.url)
	var order []string
	for _, r := range s.log() {
		order = append(order, r.target)
	}
	assert.Equal(t, []string{"/robots.txt", "/robots.txt", "/robots.txt", "/"}, order)
}

func TestRobotsThatKeepsFailingBlocksUntilTheNextRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/robots.txt": reply(500, ""), "/": leaf})
		d := newDB(t)
		_, err := d.try(crawler.Config{Transport: w}, s.url)
		require.ErrorIs(t, err, crawler.ErrUnreachable)
		assert.ErrorContains(t, err, "robots.txt could not be read: 500")
		assert.Empty(t, s.asked())
		assert.Equal(t, outcomes{"/": store.Blocked}, d.outcomes(s.url))

		s.set("/robots.txt", http.NotFound)
		d.crawl(crawler.Config{Transport: w})
		assert.Equal(t, outcomes{"/": store.OK}, d.outcomes(s.url))
	})
}

func TestRobotsIsReadAgainAfterADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{
			"/robots.txt": inTurn(http.NotFound, html("User-agent: *\nDisallow: /")), "/": links(numbered(5)...), "*": leaf,
		})
		d := crawl(t, crawler.Config{Transport: w, Delay: 7 * time.Hour}, s.url)
		assert.Equal(t, []string{"/3", "/4"}, d.with(store.Blocked, s.url))
	})
}

func TestSitemapsLeadToPagesInScope(t *testing.T) {
	t.Parallel()
	away := serve(t, routes{})
	s := serve(t, routes{"/docs/": leaf, "/moved.xml": redirect("/index.xml"), "*": leaf})
	s.set("/robots.txt", html("Sitemap: "+s.url+"/moved.xml\nSitemap: "+away.url+"/foreign.xml"))
	s.set("/index.xml", html(`<sitemapindex><sitemap><loc>`+s.url+`/pages.xml.gz</loc></sitemap>
		<sitemap><loc>`+s.url+`/index.xml</loc></sitemap></sitemapindex>`, "Content-Type", "text/xml"))
	s.set("/pages.xml.gz", html(compressed(t, "gzip", `<urlset>
		<url><loc>`+s.url+`/docs/orphan</loc><lastmod>2024-05-06</lastmod></url>
		<url><loc>`+s.url+`/blog/post</loc></url></urlset>`), "Content-Type", "application/gzip"))

	d := crawl(t, crawler.Config{}, s.url+"/docs/")
	assert.Equal(t, []string{"/docs/", "/docs/orphan", "/index.xml", "/moved.xml", "/pages.xml.gz"}, s.asked())
	assert.Equal(t, outcomes{"/docs/": store.OK, "/docs/orphan": store.OK}, d.outcomes(s.url))
	assert.Empty(t, away.log())

	d.crawl(crawler.Config{WholeSite: true})
	assert.Equal(t, []string{"/blog/post"}, s.asked())

	crawl(t, crawler.Config{MaxDepth: new(1)}, s.url+"/docs/")
	assert.Equal(t, []string{"/docs/"}, s.asked(), "a sitemap's pages have no path from a seed")
}

func TestEndlessSitemapIndexEnds(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/robots.txt": html("Sitemap: /s"), "/": leaf, "*": func(w http.ResponseWriter, r *http.Request) {
		html(`<sitemapindex><sitemap><loc>`+r.URL.Path+`s</loc></sitemap></sitemapindex>`)(w, r)
	}})
	assert.Equal(t, outcomes{"/": store.OK, "/ssssss": store.Truncated}, crawl(t, crawler.Config{}, s.url).outcomes(s.url))
}

func TestPageThatASitemapRedirectsToStaysAPage(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/robots.txt": html("Sitemap: /sitemap.xml"), "/sitemap.xml": redirect("/"), "/": html("<!doctype html><p>old")})
	d := crawl(t, crawler.Config{}, s.url)
	s.set("/", html("<!doctype html><p>new"))
	d.crawl(crawler.Config{Refresh: true})
	assert.Equal(t, outcomes{"/": store.OK}, d.outcomes(s.url))
	assert.Equal(t, []string{"/"}, d.hits("new", s.url))
}
