package crawler_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// listing answers with a sitemap, if entry is "url", or an index, if it is "sitemap".
func listing(entry string, urls ...string) http.HandlerFunc {
	root := map[string]string{"url": "urlset", "sitemap": "sitemapindex"}[entry]
	var entries strings.Builder
	for _, url := range urls {
		fmt.Fprintf(&entries, "<%s><loc>%s</loc></%[1]s>", entry, url)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/xml")
		conditional(fmt.Sprintf("<%s>%s</%[1]s>", root, &entries), `"1"`, time.Time{})(w, r)
	}
}

func TestSitemapsLeadToPagesInScope(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/docs/": leaf, "/moved.xml": redirect("/index.xml"), "*": leaf})
	s.set("/robots.txt", html("Sitemap: "+s.url+"/moved.xml"))
	s.set("/index.xml", html(`<sitemapindex><sitemap><loc>`+s.url+`/pages.xml.gz</loc></sitemap>
		<sitemap><loc>`+s.url+`/index.xml</loc></sitemap></sitemapindex>`, "Content-Type", "text/xml"))
	s.set("/pages.xml.gz", html(compressed(t, "gzip", `<urlset>
		<url><loc>`+s.url+`/docs/orphan</loc><lastmod>2024-05-06</lastmod></url>
		<url><loc>`+s.url+`/blog/post</loc></url></urlset>`), "Content-Type", "application/gzip"))

	d := crawl(t, crawler.Config{}, s.url+"/docs/")
	assert.Equal(t, []string{"/docs/", "/docs/orphan", "/index.xml", "/moved.xml", "/pages.xml.gz"}, s.asked())
	assert.Equal(t, outcomes{"/docs/": store.OK, "/docs/orphan": store.OK}, d.outcomes(s.url))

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

func TestSitemapThatWasFirstALinkOrASeedIsRead(t *testing.T) {
	t.Parallel()
	for _, seed := range []string{"/", "/posts.xml"} {
		s := serve(t, routes{"/": links("posts.xml"), "/posts.xml": listing("url", "/orphan"), "/orphan": leaf})
		d := crawl(t, crawler.Config{}, s.url+seed)
		s.set("/robots.txt", html("Sitemap: /index.xml"))
		s.set("/index.xml", listing("sitemap", "/posts.xml"))
		d.crawl(crawler.Config{Refresh: true})
		assert.Contains(t, d.with(store.OK, s.url), "/orphan", seed)
		s.log()
		d.crawl(crawler.Config{})
		assert.Empty(t, s.log())
	}
}

func TestSitemapIndexesThatBranchHaveABudget(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/robots.txt": html("Sitemap: /s"), "/": leaf, "*": func(w http.ResponseWriter, r *http.Request) {
		listing("sitemap", r.URL.Path+"a", r.URL.Path+"b", r.URL.Path+"c")(w, r)
	}})
	d := crawl(t, crawler.Config{TrapBudget: 10}, s.url)
	assert.Len(t, s.asked(), 1+10)
	assert.NotEmpty(t, d.with(store.Skipped, s.url))
}

func TestPageLimitSparesTheSitemapsThatItDoesNotNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sitemaps, each = 12, 8
		w := web{}
		s := w.add("http://site.test", routes{
			"/robots.txt": html("Sitemap: /index.xml"), "/index.xml": listing("sitemap", numbered(sitemaps)...), "*": leaf,
		})
		for _, target := range numbered(sitemaps) {
			pages := numbered(each)
			for i := range pages {
				pages[i] = target + pages[i]
			}
			s.set(target, listing("url", pages...))
		}
		config := crawler.Config{Transport: w, Delay: time.Second, MaxPages: 2, NoIndex: true}
		d := crawl(t, config, s.url)
		assert.Equal(t, []string{"/", "/0", "/0/0", "/index.xml"}, s.asked())
		d.crawl(config)
		assert.Empty(t, s.log())
		config.MaxPages = 1000
		assert.Equal(t, map[store.Outcome]int{store.OK: 1 + sitemaps*each}, d.crawl(config).Outcomes)
	})
}

func TestSitemapThatIsGoneIsABrokenLinkOnlyIfAPageLinksToIt(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/robots.txt": html("Sitemap: /old.xml\nSitemap: /linked.xml"), "/": links("linked.xml"), "/old.xml": listing("url")})
	d := crawl(t, crawler.Config{}, s.url)
	s.set("/robots.txt", http.NotFound)
	s.set("/old.xml", http.NotFound)
	d.crawl(crawler.Config{Refresh: true})
	assert.Equal(t, []string{"/linked.xml", "/old.xml"}, d.with(store.Broken, s.url))
	assert.Equal(t, []store.BrokenLink{{URL: s.url + "/linked.xml", Status: 404, Error: "404 Not Found", Referrers: []string{s.url + "/"}}}, d.broken())
}

func TestSitemapWaitsForTheRedirectThatNarrowsASeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{
			"/robots.txt": html("Sitemap: /map.xml"), "/map.xml": listing("url", "/blog", "/docs/orphan"),
			"/docs": inTurn(reply(502, ""), redirect("/docs/")), "*": leaf,
		})
		assert.Equal(t, []string{"/docs/", "/docs/orphan"}, crawl(t, crawler.Config{Transport: w}, s.url+"/docs").with(store.OK, s.url))
	})
}
