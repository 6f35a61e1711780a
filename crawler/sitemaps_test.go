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

func TestSitemapsMayLieOnAnotherHostButLeadNoFurther(t *testing.T) {
	t.Parallel()
	w := web{}
	third := w.add("http://third.test", routes{"*": leaf})
	w.add("http://cdn.test", routes{
		"/robots.txt": html("Sitemap: /own.xml"),
		"/named.xml":  listing("url", "http://site.test/a", "http://cdn.test/page", "http://third.test/page"),
		"/moved.xml":  listing("url", "http://site.test/b"),
		"/part.xml":   listing("sitemap", "/deeper.xml", "http://third.test/map.xml"),
		"/deeper.xml": listing("url", "http://site.test/c"),
	})
	s := w.add("http://site.test", routes{
		"/robots.txt": html("Sitemap: http://cdn.test/named.xml\nSitemap: /moved.xml\nSitemap: /index.xml"),
		"/moved.xml":  redirect("http://cdn.test/moved.xml"), "/index.xml": listing("sitemap", "http://cdn.test/part.xml"), "*": leaf,
	})
	d := crawl(t, crawler.Config{Transport: w}, s.url)
	assert.Equal(t, outcomes{"/": store.OK, "/a": store.OK, "/b": store.OK, "/c": store.OK}, d.outcomes(s.url))
	assert.Empty(t, third.log())
}

func TestSeedThatIsASitemapLeadsToWhatItLists(t *testing.T) {
	t.Parallel()
	const origin = "http://site.test"
	pages := []string{origin + "/blog/a", origin + "/blog/b/c"}
	xml := "<?xml version='1.0'?><urlset><url><loc>" + strings.Join(pages, "</loc></url><url><loc>") + "</loc></url></urlset>"
	for seed, handler := range map[string]http.HandlerFunc{
		origin + "/sitemap.xml":      listing("url", pages...),
		origin + "/maps/posts.xml":   listing("url", append(pages, "http://cdn.test/page")...),
		origin + "/maps/index.xml":   listing("sitemap", "/maps/part"),
		origin + "/maps/moved":       redirect("part"),
		origin + "/maps/all.php":     html(xml),
		origin + "/maps/all.txt":     html(strings.Join(pages, "\r\n"), "Content-Type", "text/plain"),
		origin + "/maps/all.xml.gz":  html(compressed(t, "gzip", xml)+"\n<!-- cached -->", "Content-Type", "application/octet-stream"),
		"http://cdn.test/a/site.xml": listing("url", pages...),
	} {
		w := web{}
		w.add("http://cdn.test", routes{"*": leaf})
		w.add(origin, routes{"/maps/part": listing("url", pages...), "/blog/a": links("linked"), "*": leaf})
		host := "http://" + store.HostOf(seed)
		w[host].set(strings.TrimPrefix(seed, host), handler)
		d := crawl(t, crawler.Config{Transport: w}, seed)
		for range 2 {
			assert.Equal(t, []string{"/blog/b/c", "/blog/linked"}, d.hits("leaf", origin), seed)
			assert.Empty(t, d.with(store.Broken, ""), seed)
			d.crawl(crawler.Config{Transport: w, Refresh: true})
		}
	}
}

func TestSeedThatIsOtherXMLOrTextIsAnOrdinaryRecord(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/a.svg": html("<svg/>", "Content-Type", "image/svg+xml"), "/b.txt": html("notes", "Content-Type", "text/plain")})
	assert.Equal(t, outcomes{"/a.svg": store.OK, "/b.txt": store.OK}, crawl(t, crawler.Config{}, s.url+"/a.svg", s.url+"/b.txt").outcomes(s.url))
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
