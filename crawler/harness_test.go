package crawler_test

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/memory"
	"github.com/braid/braid/crawler/postgres"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgtest"
)

var long = flag.Bool("long", false, "run the traps at their default budgets, and many random sites, which takes some minutes")

func TestMain(m *testing.M) { goleak.VerifyTestMain(withPostgres{m}) }

// withPostgres stops the tests' cluster before leaks are looked for.
type withPostgres struct{ m *testing.M }

func (w withPostgres) Run() int { return pgtest.Run(w.m) }

// routes maps a path and query, or "*" for any other, to its handler.
type routes map[string]http.HandlerFunc

// A site answers by its routes, and notes the requests.
type site struct {
	url string

	mu       sync.Mutex
	routes   routes
	requests []request
}

type request struct {
	target string
	header http.Header
	at     time.Time
}

// serve starts a site on loopback.
func serve(t *testing.T, r routes) *site {
	s := &site{routes: r}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := r.URL.RequestURI()
	s.mu.Lock()
	s.requests = append(s.requests, request{target, r.Header, time.Now()})
	handler := s.routes[target]
	if handler == nil && target != "/robots.txt" {
		handler = s.routes["*"]
	}
	s.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	handler(w, r)
}

func (s *site) set(target string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[target] = handler
}

// log returns the requests since the last call.
func (s *site) log() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// asked returns, sorted, what was requested since the last call, but for robots.txt.
func (s *site) asked() []string {
	targets := []string{}
	for _, r := range s.log() {
		if r.target != "/robots.txt" {
			targets = append(targets, r.target)
		}
	}
	slices.Sort(targets)
	return targets
}

// A web is a transport to sites by origin that uses no socket. It suits tests
// that need a fake clock, or host names of their own.
type web map[string]*site

func (w web) RoundTrip(r *http.Request) (*http.Response, error) {
	s := w[r.URL.Scheme+"://"+r.URL.Host]
	if s == nil {
		return nil, fmt.Errorf("no site at %s", r.URL.Host)
	}
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r)
	return recorder.Result(), r.Context().Err()
}

func (w web) add(origin string, r routes) *site {
	w[origin] = &site{url: origin, routes: r}
	return w[origin]
}

// reply answers with a status, a body and pairs of header names and values.
func reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func html(body string, header ...string) http.HandlerFunc {
	return reply(http.StatusOK, body, header...)
}

func redirect(to string, header ...string) http.HandlerFunc {
	return reply(http.StatusFound, "", append(header, "Location", to)...)
}

func anchors(hrefs ...string) string {
	var b strings.Builder
	for _, href := range hrefs {
		fmt.Fprintf(&b, `<a href="%s"></a>`, href)
	}
	return b.String()
}

func links(hrefs ...string) http.HandlerFunc { return html(anchors(hrefs...)) }

// leaf is a page without links, whose text is its own.
func leaf(w http.ResponseWriter, r *http.Request) { html("leaf "+r.URL.RequestURI())(w, r) }

// numbered returns "/0", "/1" and so on.
func numbered(n int) []string {
	targets := make([]string, n)
	for i := range targets {
		targets[i] = fmt.Sprint("/", i)
	}
	return targets
}

// inTurn answers with each handler once, and then with the last for good.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		handlers = handlers[min(1, len(handlers)-1):]
		mu.Unlock()
		handler(w, r)
	}
}

// A db is a store that a test crawls into and looks at.
type db struct {
	store.Store
	t    *testing.T
	path string
}

func newDB(t *testing.T) *db { return openDB(t, filepath.Join(t.TempDir(), "crawl.db")) }

func openDB(t *testing.T, path string) *db {
	t.Helper()
	st, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	return &db{st, t, path}
}

// onEachStore runs test with an empty store of each kind.
func onEachStore(t *testing.T, test func(t *testing.T, d *db)) {
	for name, open := range map[string]func(*testing.T) *db{"sqlite": newDB, "memory": newMemoryDB, "postgres": newPostgresDB} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func newMemoryDB(t *testing.T) *db { return &db{Store: memory.New(), t: t} }

func newPostgresDB(t *testing.T) *db {
	t.Helper()
	st, err := postgres.Open(t.Context(), pgtest.URL(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	return &db{Store: st, t: t}
}

func (d *db) try(config crawler.Config, seeds ...string) (crawler.Status, error) {
	d.t.Helper()
	config.Seeds = seeds
	c, err := crawler.New(config)
	require.NoError(d.t, err)
	err = c.Run(d.t.Context(), d)
	return c.Status(), err
}

func (d *db) crawl(config crawler.Config, seeds ...string) crawler.Status {
	d.t.Helper()
	status, err := d.try(config, seeds...)
	require.NoError(d.t, err)
	require.Zero(d.t, status.Queued)
	return status
}

// crawl crawls into a new store.
func crawl(t *testing.T, config crawler.Config, seeds ...string) *db {
	t.Helper()
	d := newDB(t)
	d.crawl(config, seeds...)
	return d
}

// pages returns the records by URL, with prefix cut off.
func (d *db) pages(prefix string) map[string]store.Page {
	d.t.Helper()
	pages := map[string]store.Page{}
	for page, err := range d.Pages(d.t.Context(), store.Filter{}) {
		require.NoError(d.t, err)
		url := strings.TrimPrefix(page.URL, prefix)
		require.Empty(d.t, pages[url].URL, "recorded twice")
		pages[url] = page
	}
	return pages
}

type outcomes = map[string]store.Outcome

func (d *db) outcomes(prefix string) outcomes {
	d.t.Helper()
	found := outcomes{}
	for url, page := range d.pages(prefix) {
		found[url] = page.Outcome
	}
	return found
}

// with returns, sorted and with prefix cut off, the URLs that had an outcome.
func (d *db) with(outcome store.Outcome, prefix string) []string {
	d.t.Helper()
	found := d.outcomes(prefix)
	maps.DeleteFunc(found, func(_ string, o store.Outcome) bool { return o != outcome })
	return slices.Sorted(maps.Keys(found))
}

// hits returns, sorted and with prefix cut off, the URLs that a search finds.
func (d *db) hits(query, prefix string) []string {
	d.t.Helper()
	results, err := d.Search(d.t.Context(), search.Request{Query: query, Limit: 100})
	require.NoError(d.t, err)
	urls := []string{}
	for _, hit := range results.Hits {
		urls = append(urls, strings.TrimPrefix(hit.URL, prefix))
	}
	slices.Sort(urls)
	return urls
}

func (d *db) broken() []store.BrokenLink {
	d.t.Helper()
	links, err := store.BrokenLinks(d.t.Context(), d)
	require.NoError(d.t, err)
	return links
}
