package crawler_test

import (
	"context"
	"net/http"
	"regexp"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func patterns(texts ...string) (compiled []*regexp.Regexp) {
	for _, text := range texts {
		compiled = append(compiled, regexp.MustCompile(text))
	}
	return compiled
}

func TestStoreRemembersScopeAndLimitsUntilTheyAreReplacedOrForgotten(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		s := serve(t, routes{"/docs/": links("a", "drafts/b", "/blog"), "/docs/a": links("deep"), "*": leaf})
		d.crawl(crawler.Config{WholeSite: true, Exclude: patterns("/drafts/"), MaxDepth: new(1)}, s.url+"/docs/")
		first := s.asked()
		require.Equal(t, []string{"/blog", "/docs/", "/docs/a"}, first)

		status := d.crawl(crawler.Config{Refresh: true}, s.url+"/docs/")
		assert.Equal(t, first, s.asked())
		assert.Equal(t, []string{"--whole-site", "--exclude '/drafts/'", "--max-depth 1"}, status.Remembered)

		d.crawl(crawler.Config{MaxDepth: new(2)})
		assert.Equal(t, []string{"/docs/deep"}, s.asked())
		d.crawl(crawler.Config{Forget: []crawler.Setting{"exclude"}})
		assert.Equal(t, []string{"/docs/drafts/b"}, s.asked())

		stored, err := crawler.StoredConfig(t.Context(), d)
		require.NoError(t, err)
		assert.Equal(t, crawler.Config{Seeds: []string{s.url + "/docs/"}, WholeSite: true, MaxDepth: new(2)}, stored)
	})
}

func TestNewSeedBringsBackOnlyWhatItProvesToTakeIn(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/docs/": links("/blog/a", "/shop/a"), "/blog": links("/blog/a"), "*": leaf})
	d := crawl(t, crawler.Config{WholeSite: true}, s.url+"/docs/")
	d.crawl(crawler.Config{Forget: crawler.Remembered()})
	d.crawl(crawler.Config{}, s.url+"/blog")
	assert.Equal(t, []string{"/blog/a"}, d.hits("leaf", s.url))
}

func TestStoreWithoutSettingsKeepsWhatEarlierRunsTookIn(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/docs/": links("a", "/blog"), "*": leaf})
	d := newDB(t)
	forgetful := &db{Store: withoutSettings{d.Store}, t: t}
	forgetful.crawl(crawler.Config{WholeSite: true}, s.url+"/docs/")
	d.crawl(crawler.Config{Refresh: true})
	d.crawl(crawler.Config{Exclude: patterns("/a$")})
	assert.Equal(t, []string{"/blog", "/docs/"}, d.with(store.OK, s.url))
}

// withoutSettings stores none, as the first format did.
type withoutSettings struct{ store.Store }

type sessionWithoutSettings struct{ store.Session }

func (w withoutSettings) Join(ctx context.Context) (store.Session, error) {
	session, err := w.Store.Join(ctx)
	return sessionWithoutSettings{session}, err
}

func (s sessionWithoutSettings) Commit(ctx context.Context, batch store.Batch) ([]int, error) {
	batch.Settings = nil
	return s.Session.Commit(ctx, batch)
}

func TestWorkerThatJoinsAFleetTakesItsScope(t *testing.T) {
	t.Parallel()
	w, d := web{}, newPostgresDB(t)
	started, joined := make(chan struct{}), make(chan struct{})
	w.add("http://first.test", routes{"/": func(w http.ResponseWriter, r *http.Request) {
		close(started)
		<-joined
		leaf(w, r)
	}})
	second := w.add("http://second.test", routes{"/": links("drafts/a", "b"), "/b": func(w http.ResponseWriter, r *http.Request) {
		close(joined)
		leaf(w, r)
	}})
	var workers sync.WaitGroup
	workers.Go(func() {
		d.crawl(crawler.Config{Transport: w, Exclude: patterns("/drafts/"), MaxPages: 50}, "http://first.test")
	})
	<-started
	assert.Equal(t, []string{"--exclude '/drafts/'", "--max-pages 50"}, d.crawl(crawler.Config{Transport: w}, second.url).Remembered)
	workers.Wait()
	assert.Equal(t, []string{"/", "/b"}, second.asked())
}

func TestWhyExcludedNamesTheRule(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"*": leaf})
	d := crawl(t, crawler.Config{Include: patterns("/api"), Exclude: patterns("/x/", "/old/")}, s.url+"/docs/")
	for url, want := range map[string]string{
		s.url + "/docs/api": "", s.url + "/docs/api/old/a": "it matches --exclude '/old/'", s.url + "/docs/guide": "it matches no --include",
		s.url + "/api":          "it is outside the seeds' directories, which --whole-site would lift",
		"http://other.test/api": "it is on another site, which --allow-host would take in",
	} {
		rule, err := crawler.WhyExcluded(t.Context(), d, url)
		require.NoError(t, err)
		assert.Equal(t, want, rule, url)
	}
}

func TestUnknownSettingCannotBeForgotten(t *testing.T) {
	_, err := crawler.New(crawler.Config{Forget: []crawler.Setting{"header"}})
	assert.ErrorContains(t, err, `cannot forget "header"`)
}

func TestNarrowerScopeHidesPagesAndAWiderOneBringsThemBackUnasked(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		s := serve(t, routes{
			"/robots.txt": html("Sitemap: /map.xml"), "/map.xml": listing("url", "/docs/a"),
			"/docs/": links("drafts/b", "drafts/gone", "/blog"), "/docs/drafts/b": html("leaf" + anchors("/docs/typo")),
			"/docs/a": leaf, "/blog": leaf,
		})
		d.crawl(crawler.Config{WholeSite: true}, s.url+"/docs/")
		s.log()
		for _, step := range []struct {
			config crawler.Config
			hits   []string
			broken int
		}{
			{crawler.Config{Exclude: patterns("/drafts/")}, []string{"/blog", "/docs/a"}, 0},
			{crawler.Config{Forget: []crawler.Setting{"whole-site"}}, []string{"/docs/a"}, 0},
			{crawler.Config{Forget: crawler.Remembered(), Include: patterns("/drafts/")}, []string{"/docs/drafts/b"}, 1},
			{crawler.Config{Forget: crawler.Remembered(), WholeSite: true}, []string{"/blog", "/docs/a", "/docs/drafts/b"}, 2},
		} {
			d.crawl(step.config)
			assert.Equal(t, step.hits, d.hits("leaf", s.url))
			assert.Len(t, d.broken(), step.broken)
			assert.Empty(t, s.log())
		}
	})
}
