package crawler_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func TestMistypedSeedLeavesNoTraceOnceAnotherIsGiven(t *testing.T) {
	for _, typo := range []string{"http://site.test/dosc", "http://site.test/moved", "http://stie.test/", "http://failing.test/"} {
		synctest.Test(t, func(t *testing.T) {
			w := web{}
			w.add("http://failing.test", routes{"/robots.txt": reply(500, "")})
			s := w.add("http://site.test", routes{"/moved": redirect("/dosc"), "/docs/": links("a", "/blog"), "/docs/a": leaf, "/blog": leaf})
			d := newDB(t)
			for _, seeds := range [][]string{{typo}, {typo}, nil} {
				_, err := d.try(crawler.Config{Transport: w}, seeds...)
				require.ErrorIs(t, err, crawler.ErrUnreachable)
				require.Contains(t, d.outcomes(""), typo)
			}

			status := d.crawl(crawler.Config{Transport: w, MaxPages: 2}, s.url+"/docs/")
			assert.Equal(t, outcomes{"/docs/": store.OK, "/docs/a": store.OK}, d.outcomes(s.url), typo)
			assert.Equal(t, map[store.Outcome]int{store.OK: 2}, status.Outcomes, typo)
			assert.Empty(t, d.broken(), typo)
			assert.Zero(t, d.crawl(crawler.Config{Transport: w}).Recorded, typo)
		})
	}
}

func TestBrokenSeedStaysIfItIsGivenOrLinkedOrOnceWorked(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/a/": links("/linked/"), "/b/": leaf, "/gone/": leaf})
	d := crawl(t, crawler.Config{}, s.url+"/a/", s.url+"/gone/", s.url+"/linked/", s.url+"/given/")
	s.set("/gone/", http.NotFound)
	d.crawl(crawler.Config{Refresh: true})
	d.crawl(crawler.Config{})
	d.crawl(crawler.Config{}, s.url+"/b/", s.url+"/given/")
	assert.Equal(t, []string{"/given/", "/gone/", "/linked/"}, d.with(store.Broken, s.url))
}

func TestSeedThatGaveNoPageGetsAnotherTry(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/robots.txt": html("User-agent: *\nDisallow: /a/"), "/b/": redirect("/login"), "/c/": redirect("/c/"), "*": leaf})
	d := newDB(t)
	_, err := d.try(crawler.Config{}, s.url+"/a/", s.url+"/b/", s.url+"/c/")
	require.ErrorIs(t, err, crawler.ErrUnreachable)
	s.set("/robots.txt", http.NotFound)
	s.set("/b/", leaf)
	s.set("/c/", leaf)
	d.crawl(crawler.Config{}, s.url+"/a/", s.url+"/b/", s.url+"/c/")
	assert.Equal(t, []string{"/a/", "/b/", "/c/"}, d.with(store.OK, s.url))
}

func TestSeedWithoutItsSlashDoesNotTakeInTheWholeSite(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/docs/": links("/blog"), "/docs": redirect("/docs/"), "/api": redirect("/api/"), "*": leaf})
	d := crawl(t, crawler.Config{}, s.url+"/docs/")
	d.crawl(crawler.Config{}, s.url+"/docs")
	d.crawl(crawler.Config{}, s.url+"/api")
	d.crawl(crawler.Config{})
	assert.Equal(t, []string{"/api", "/api/", "/docs", "/docs/"}, s.asked())

	w := web{}
	plain := w.add("http://site.test", routes{"/docs": redirect("https://site.test/docs")})
	w.add("https://site.test", routes{"/docs": redirect("/docs/"), "/docs/": links("http://site.test/blog")})
	crawl(t, crawler.Config{Transport: w}, plain.url+"/docs")
	assert.Equal(t, []string{"/docs"}, plain.asked())
}

func TestFolderWithoutPagesIsAnError(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "images"), 0o700))
	_, err := newDB(t).try(crawler.Config{}, dir)
	require.ErrorIs(t, err, crawler.ErrUnreachable)
	assert.ErrorContains(t, err, "no HTML files")
}
