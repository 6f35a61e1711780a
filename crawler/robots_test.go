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

func TestCrawlFailsIfRobotsForbidsEverySeed(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/robots.txt": html("User-agent: *\nDisallow: /docs/"), "/docs": redirect("/docs/"), "*": leaf})
	for _, seed := range []string{"/docs/", "/docs"} {
		d := newDB(t)
		for _, seeds := range [][]string{{s.url + seed}, nil} {
			_, err := d.try(crawler.Config{}, seeds...)
			require.ErrorIs(t, err, crawler.ErrUnreachable)
			assert.ErrorContains(t, err, "disallowed by robots.txt")
		}
		assert.Equal(t, []string{"/docs/"}, d.with(store.Blocked, s.url))
	}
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
