package crawler_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
)

const nofollow = "<meta name=robots content=nofollow>"

// worded is a page that a search for "word" finds, and that is no other's duplicate.
func worded(markup string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { html(markup+"<p>word "+r.URL.Path, header...)(w, r) }
}

func TestCheckingAddsNoPageToTheSearch(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		s := serve(t, routes{
			"/": worded(`<link rel=alternate href=fr><link rel=next href=next><object data=object></object><img src=soft404.png>
				<link rel=stylesheet href=site.css><nav><a href=next>Next</a></nav>` + anchors("meta", "header", "note.txt")),
			"/meta":     worded(nofollow + anchors("behind", "gone", "listed")),
			"/header":   worded(anchors("moved"), "X-Robots-Tag", "nofollow"),
			"/note.txt": html("", "Content-Type", "text/plain", "Refresh", "0; url=refreshed", "X-Robots-Tag", "nofollow"),
			"/site.css": html("a { background: url(styled) }", "Content-Type", "text/css"),
			"/moved":    redirect("/target"),
			"/behind":   worded(`<link rel=alternate href=fr>` + anchors("further")),
			"/further":  worded(anchors("lost", "draft", "/")),
			"/gone":     http.NotFound, "/lost": http.NotFound,
			"/robots.txt":  html("Sitemap: /sitemap.txt"),
			"/sitemap.txt": func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "http://%s/listed", r.Host) },
			"*":            worded(""),
		})
		want := []string{"/", "/header", "/listed", "/meta", "/next"}
		d.crawl(crawler.Config{Check: true}, s.url)
		assert.Equal(t, want, d.hits("word", s.url))
		assert.Len(t, d.broken(), 2)
		assert.Equal(t, 3, d.pages(s.url)["/further"].Depth)
		why, err := account.NewReader(d).Why(t.Context(), "/further")
		require.NoError(t, err)
		assert.Contains(t, why.Reason, "only to check its links")

		d.crawl(crawler.Config{Refresh: true}, s.url, s.url+"/object")
		want = append(want, "/object")
		assert.Equal(t, want, d.hits("word", s.url))

		s.set("/next", worded(anchors("behind")))
		s.set("/further", worded(""))
		d.crawl(crawler.Config{Refresh: true, Forget: []crawler.Setting{"check"}})
		assert.ElementsMatch(t, append(want, "/behind", "/further"), d.hits("word", s.url))
	})
}

func TestAPageThatFailsWhenItIsReadAgainForTheIndexWaitsForTheNextRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, d := web{}, newMemoryDB(t)
		s := w.add("http://site.test", routes{"/": html(nofollow + anchors("a")), "/a": worded("")})
		config := crawler.Config{Check: true, Transport: w, Refresh: true}
		d.crawl(config, s.url)
		s.set("/", links("a"))
		s.set("/a", reply(500, ""))
		d.crawl(config)
		assert.Empty(t, d.hits("word", s.url))
		s.set("/a", worded(""))
		d.crawl(crawler.Config{Transport: w})
		assert.Equal(t, []string{"/a"}, d.hits("word", s.url))
	})
}

func TestChosenLinksStayOutOfTheSearchIfOnlyACheckFollowsThem(t *testing.T) {
	s := serve(t, routes{"/": html("<link rel=alternate href=fr>" + anchors("a", "b")), "*": worded("")})
	d := crawl(t, crawler.Config{Check: true, OnHTML: func(_ context.Context, page *crawler.Document) error {
		slices.Reverse(page.Links)
		return nil
	}}, s.url)
	assert.Equal(t, []string{"/a", "/b"}, d.hits("word", s.url))
}

func TestInterruptedChecksOfRandomSitesIndexWhatAPlainCrawlDoes(t *testing.T) {
	t.Parallel()
	for seed := range map[bool]uint64{false: 6, true: 300}[*long] {
		synctest.Test(t, func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(seed, 1)), web{}
			s := w.add("http://site.test", routes{})
			plain, checked := newMemoryDB(t), []func(*testing.T) *db{newDB, newMemoryDB}[seed%2](t)
			config := crawler.Config{Seeds: []string{s.url + "/0"}, Transport: w}
			if seed%3 == 0 {
				config.MaxDepth = new(3)
			}
			for i, path := range numbered(24) {
				markup := fmt.Sprintf("<link rel=next href=%d>", random.IntN(24)) + anchors(fmt.Sprint(random.IntN(24)), fmt.Sprint(random.IntN(24)))
				if i > 0 && random.IntN(4) == 0 {
					markup += nofollow
				}
				latency := time.Duration(random.IntN(3)*random.IntN(300)) * time.Millisecond
				s.set(path, func(w http.ResponseWriter, r *http.Request) {
					time.Sleep(latency)
					worded(markup)(w, r)
				})
			}
			plain.crawl(config, config.Seeds...)
			config.Check = true
			checked.crawlInFits(random, config, time.Second)
			assert.Equal(t, plain.hits("word", s.url), checked.hits("word", s.url), "seed %d", seed)
		})
	}
}

func TestAPageThatOnlyACheckBroughtWithinTheDepthLimitStaysOutOfTheSearch(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		s := serve(t, routes{"/": html("<link rel=alternate href=deep>" + anchors("a")), "/a": worded(""), "/deep": worded("")})
		d.crawl(crawler.Config{Check: true, MaxDepth: new(1)}, s.url)
		s.set("/a", worded(anchors("deep")))
		d.crawl(crawler.Config{Refresh: true})
		d.crawl(crawler.Config{Forget: []crawler.Setting{"check"}})
		assert.Equal(t, []string{"/a"}, d.hits("word", s.url))
		why, err := account.NewReader(d).Why(t.Context(), "/deep")
		require.NoError(t, err)
		assert.Contains(t, why.Reason, "deeper than --max-depth")

		s.set("/", links("a", "deep"))
		d.crawl(crawler.Config{Refresh: true})
		assert.Equal(t, []string{"/a", "/deep"}, d.hits("word", s.url))
	})
}

func TestARedirectThatOnlyACheckFollowedIsAskedAgainBeforeItLeadsIntoTheSearch(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		s := serve(t, routes{
			"/":      html("<link rel=alternate href=moved><link rel=alternate href=stays>"),
			"/moved": redirect("/old"), "/stays": redirect("/hop"), "/hop": redirect("/kept"), "*": worded(""),
		})
		d.crawl(crawler.Config{Check: true}, s.url)
		s.set("/", links("moved", "stays"))
		s.set("/moved", redirect("/new"))
		d.crawl(crawler.Config{Refresh: true})
		assert.Equal(t, []string{"/kept", "/new"}, d.hits("word", s.url))
	})
}
