package account_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/account"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A site has a page for each path. One that begins with "-> " redirects, and the
// page "429" asks for a pause of an hour.
type site map[string]string

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, ok := s[r.URL.Path]
	switch target, moved := strings.CutPrefix(page, "-> "); {
	case !ok:
		http.NotFound(w, r)
	case moved:
		http.Redirect(w, r, target, http.StatusFound)
	case page == "429":
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		fmt.Fprint(w, page)
	}
}

func serve(t *testing.T, h http.Handler) (origin string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func newStore(t *testing.T) store.Store {
	st, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "crawl.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	return st
}

func crawl(t *testing.T, st store.Store, config crawler.Config) error {
	c, err := crawler.New(config)
	require.NoError(t, err)
	return c.Run(t.Context(), st)
}

func read(t *testing.T, r *account.Reader) account.Account {
	a, err := r.Account(t.Context())
	require.NoError(t, err)
	return a
}

func urlsOf(t *testing.T, r *account.Reader, list account.List) (urls []string) {
	for page, err := range r.Pages(t.Context(), list) {
		require.NoError(t, err)
		urls = append(urls, page.URL)
	}
	return urls
}

func TestTheStateAndItsCauses(t *testing.T) {
	const home = "<html><a href=/a></a><a href=/b></a>"
	for name, c := range map[string]struct {
		site   site
		config crawler.Config
		state  account.State
		gap    string // the first, with its remedy
		listed int    // URLs behind that gap
	}{
		"whole, but for a broken link and a forbidden page": {
			site: site{"/": home, "/robots.txt": "User-agent: *\nDisallow: /b"}, state: account.Finished,
		},
		"a blocked seed beside a good one": {
			site: site{"/robots.txt": "User-agent: *\nDisallow: /"}, config: crawler.Config{Seeds: []string{serve(t, site{"/": "<html>"}) + "/"}},
			state: account.Incomplete, gap: "led to no page: .*robots.txt forbids it",
		},
		"a blocked seed":         {site: site{"/robots.txt": "User-agent: *\nDisallow: /"}, state: account.Failed},
		"a throttled seed":       {site: site{"/": "429"}, state: account.Failed, gap: "^1 URL was left for later", listed: 1},
		"a seed that moved away": {site: site{"/": "-> http://other.invalid/"}, state: account.Failed},
		"a limit": {
			site: site{"/": home}, config: crawler.Config{MaxPages: 1},
			state: account.Incomplete, gap: "^2 URLs were skipped because .*higher --max-pages", listed: 2,
		},
		"a throttled page": {
			site: site{"/": "<html><a href=/a></a>", "/a": "429"}, state: account.Incomplete, gap: "^1 URL was left for later because the server asked for a pause .*--delay", listed: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			st, began := newStore(t), time.Now().Truncate(time.Millisecond)
			r := account.NewReader(st)
			assert.Equal(t, account.NotStarted, read(t, r).State)

			c.config.Seeds = append(c.config.Seeds, serve(t, c.site)+"/")
			err := crawl(t, st, c.config)
			a := read(t, r)
			assert.Equal(t, c.state, a.State)
			assert.Equal(t, c.config.Seeds, a.Seeds)
			assert.WithinRange(t, a.Started, began, a.Ended)
			if c.state == account.Failed {
				assert.EqualError(t, err, a.Cause)
			}
			if c.gap == "" {
				assert.Empty(t, a.Gaps)
				return
			}
			require.NotEmpty(t, a.Gaps)
			assert.Regexp(t, c.gap, a.Gaps[0].What+" "+a.Gaps[0].Remedy)
			if c.listed > 0 {
				assert.Len(t, urlsOf(t, r, a.Gaps[0].List), c.listed)
				assert.Contains(t, urlsOf(t, r, a.Gaps[0].List), a.Gaps[0].Example)
			}
		})
	}
}

func TestSeedsThatGaveNoPageAreNamedAmongThoseThatDid(t *testing.T) {
	origin, st := serve(t, site{"/": "<html>", "/moved/": "-> http://other.invalid/", "/old/": "-> /"}), newStore(t)
	seeds := []string{origin + "/", origin + "/old/", origin + "/moved/"}
	for i := range 6 {
		seeds = append(seeds, fmt.Sprint(origin, "/typo/", i))
	}
	require.NoError(t, crawl(t, st, crawler.Config{Seeds: seeds}))
	a := read(t, account.NewReader(st))
	assert.Equal(t, account.Incomplete, a.State)
	require.Len(t, a.Gaps, 6)
	assert.Contains(t, a.Gaps[0].What, "/moved/ led to no page: it redirects to http://other.invalid/")
	assert.Contains(t, a.Gaps[1].What, "/typo/0 led to no page: 404")
	assert.Equal(t, "2 more seeds led to no page", a.Gaps[5].What)
}

func TestABlockedSeedIsOneGap(t *testing.T) {
	origin, st := serve(t, site{"/": "<html><a href=/private/b></a>", "/robots.txt": "User-agent: *\nDisallow: /private/"}), newStore(t)
	require.NoError(t, crawl(t, st, crawler.Config{Seeds: []string{origin + "/private/a", origin + "/"}}))
	gaps := read(t, account.NewReader(st)).Gaps
	require.Len(t, gaps, 1)
	assert.Equal(t, origin+"/private/a", gaps[0].Seed)
}

func TestACrawlIsRunningUntilItIsStopped(t *testing.T) {
	st := newStore(t)
	r := account.NewReader(st)
	ctx, stop := context.WithCancel(t.Context())
	c, err := crawler.New(crawler.Config{
		Seeds: []string{serve(t, site{"/": "<html><a href=/a></a>"})}, Delay: 100 * time.Millisecond,
		OnPage: func(context.Context, store.Page) error {
			assert.Equal(t, account.Running, read(t, r).State)
			stop()
			return nil
		},
	})
	require.NoError(t, err)
	require.ErrorIs(t, c.Run(ctx, st), context.Canceled)
	a := read(t, r)
	assert.Equal(t, account.Interrupted, a.State)
	require.Len(t, a.Gaps, 1)
	assert.Len(t, urlsOf(t, r, a.Gaps[0].List), 1)
}

func TestMendedLinksAreNoLongerCountedAsBroken(t *testing.T) {
	var pages atomic.Pointer[site]
	pages.Store(&site{"/": "<html><a href=1></a><a href=2></a><a href=3></a>"})
	origin := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { pages.Load().ServeHTTP(w, r) }))
	st := newStore(t)
	r := account.NewReader(st)
	tallies := func() []account.Tally {
		require.NoError(t, crawl(t, st, crawler.Config{Seeds: []string{origin}, Refresh: true}))
		links, err := r.Links(t.Context())
		require.NoError(t, err)
		return account.Tallies(read(t, r).Counts, links)
	}
	assert.Equal(t, []account.Tally{{"ok", 1}, {"broken", 3}}, tallies())
	pages.Store(&site{"/": "<html><a href=2></a>"})
	assert.Equal(t, []account.Tally{{"ok", 1}, {"broken", 1}, {"unlinked", 2}}, tallies())
	assert.Equal(t, []string{origin + "/1", origin + "/3"}, urlsOf(t, r, account.List{Group: account.Unlinked}))
	assert.Equal(t, []account.Tally{{"ok", 1}, {"failing", 3}}, account.Tallies(read(t, r).Counts, nil), "no other number is called broken")
	assert.Len(t, urlsOf(t, r, account.List{Group: account.Failing}), 3)
	e, err := r.Why(t.Context(), "/1")
	require.NoError(t, err)
	assert.Contains(t, e.Reason, "does not count as a broken link")
}

// slowStore takes a second to give its seeds, and counts how often it does.
type slowStore struct {
	store.Reader
	run   store.Run
	reads atomic.Int32
}

func (s *slowStore) LatestRun(context.Context) (store.Run, error) { return s.run, nil }
func (s *slowStore) Counts(context.Context) (store.Counts, error) { return store.Counts{}, nil }

func (s *slowStore) Setup(ctx context.Context) (store.Setup, error) {
	s.reads.Add(1)
	time.Sleep(time.Second)
	return store.Setup{}, ctx.Err()
}

func TestSlowReadsAreSharedAndReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st := &slowStore{run: store.Run{State: store.Running}}
		r := account.NewReader(st)
		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := r.Account(hasty)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		read(t, r)
		assert.EqualValues(t, 1, st.reads.Load(), "a reading outlives the caller that began it")

		for end := time.Now().Add(100 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			read(t, r)
		}
		assert.InDelta(t, 10, st.reads.Swap(0), 1, "a tenth of the time, while the crawl runs")

		st.run.State = store.Finished
		read(t, r)
		time.Sleep(time.Hour)
		read(t, r)
		assert.EqualValues(t, 1, st.reads.Load(), "once, after it has ended")
	})
}

func TestWaitsComeLongestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		assert.Equal(t, []account.Wait{
			{"c.example", "1 request in flight for 1s; 429, next request in 4m0s", 4 * time.Minute},
			{"b.example", "4 requests in flight, the oldest for 12s", 12 * time.Second},
			{"files", "1 request in flight for 0s", 0},
		}, account.Waits(crawler.Status{
			Busy: []crawler.HostRequests{
				{Host: "", Requests: 1, Oldest: now},
				{Host: "b.example", Requests: 4, Oldest: now.Add(-12 * time.Second)},
				{Host: "c.example", Requests: 1, Oldest: now.Add(-time.Second)},
			},
			Waiting: []crawler.HostWait{{Host: "c.example", Reason: "429", Until: now.Add(4 * time.Minute)}},
		}))
	})
}
