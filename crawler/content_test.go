package crawler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func stub(to string) string {
	return `<title>Knots</title><meta http-equiv=refresh content="0; url=` + to + `">Redirecting to <a href="` + to + `">knots</a>`
}

func TestStubThatRefreshesAtOnceIsARedirect(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/": links("old", "header", "slow", "ping"), "/old": html(stub("new")), "/header": html("", "Refresh", "0; url=new"),
		"/new": html("All about knots"), "/slow": html(`<meta http-equiv=refresh content="30; url=new">Knots have moved`),
		"/ping": html(stub("pong")), "/pong": html(stub("ping")),
	})
	d := crawl(t, crawler.Config{}, s.url)
	for range 2 {
		assert.Subset(t, d.with(store.Redirect, s.url), []string{"/header", "/old"})
		assert.Equal(t, []string{s.url + "/new"}, d.pages(s.url)["/old"].Links)
		assert.Equal(t, []string{"/new", "/slow"}, d.hits("knots", s.url))
		if broken := d.broken(); assert.Len(t, broken, 1) {
			assert.Equal(t, "redirect loop", broken[0].Error)
		}
		d.crawl(crawler.Config{Refresh: true})
	}
}

func TestAnotherContentSelectorHasThePagesReadAgain(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/":  conditional(`<div id=menu>donate<a href=a></a></div><div id=main>knots</div>`, `"1"`, time.Time{}),
		"/a": conditional("ropes", `"1"`, time.Time{}),
	})
	d := crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, []string{"/"}, d.hits("donate", s.url))

	assert.Equal(t, 1, d.crawl(crawler.Config{Content: "#main"}).Unselected)
	assert.Empty(t, d.hits("donate", s.url))
	assert.Equal(t, []string{"/"}, d.hits("knots", s.url))
	assert.Equal(t, []string{"/a"}, d.hits("ropes", s.url))
	assert.Equal(t, 2, d.crawl(crawler.Config{Refresh: true}).Unchanged)

	d.crawl(crawler.Config{Forget: []crawler.Setting{"content"}})
	assert.Equal(t, []string{"/"}, d.hits("donate", s.url))

	_, err := crawler.New(crawler.Config{Content: "div["})
	assert.ErrorContains(t, err, "not a CSS selector")
}

func TestPagesThatNameOneCanonicalAreEachFoundByTheirOwnWords(t *testing.T) {
	t.Parallel()
	const canonical = `<link rel=canonical href=/>`
	s := serve(t, routes{"/": html(canonical + "home" + anchors("a", "b")), "/a": html(canonical + "invoices"), "/b": html(canonical + "compiler")})
	d := crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, []string{"/a"}, d.hits("invoices", s.url))
	assert.Equal(t, []string{"/b"}, d.hits("compiler", s.url))
}
