package crawler_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// A maze is a few hosts whose pages link at random. They answer at random speeds,
// and some fail at first.
type maze struct {
	web
	seed     string
	next     map[string][]string
	outcomes outcomes
}

func newMaze(random *rand.Rand, tick time.Duration) *maze {
	const hosts, size = 4, 40
	url := func(i int) string { return fmt.Sprintf("http://h%d.maze.test/%d", i%hosts, i) }
	m := &maze{web: web{}, seed: url(0), next: map[string][]string{}, outcomes: outcomes{}}
	shaky := func(handler http.HandlerFunc) http.HandlerFunc {
		failures := []http.HandlerFunc{reply(500, ""), reply(429, "", "Retry-After", fmt.Sprint(int(tick.Seconds())))}
		if i := random.IntN(16); i < len(failures) {
			handler = inTurn(failures[i], handler)
		}
		latency := time.Duration(random.IntN(3)*random.IntN(300)) * tick / 1000
		return func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(latency)
			handler(w, r)
		}
	}
	for i := range size {
		handler, outcome := http.HandlerFunc(http.NotFound), store.Broken
		switch kind := random.IntN(10); {
		case kind == 0 && 0 < i && i < size-1:
			m.next[url(i)] = []string{url(i + 1 + random.IntN(size-1-i))} // onwards, so never a loop
			handler, outcome = redirect(m.next[url(i)][0]), store.Redirect
		case kind > 1 || i == 0:
			for _, j := range random.Perm(size)[:3] {
				m.next[url(i)] = append(m.next[url(i)], url(j))
			}
			handler, outcome = links(m.next[url(i)]...), store.OK
		}
		origin := "http://" + store.HostOf(url(i))
		if i < hosts {
			m.add(origin, routes{"/robots.txt": shaky(html(fmt.Sprint("User-agent: *\nCrawl-delay: ", float64(random.IntN(4)/3)*tick.Seconds())))})
		}
		m.web[origin].set(fmt.Sprint("/", i), shaky(handler))
		m.outcomes[url(i)] = outcome
	}
	return m
}

// depths returns the length of the shortest path to each URL that is within most links.
func (m *maze) depths(most int) map[string]int {
	depths := map[string]int{}
	var reach func(url string, depth int)
	reach = func(url string, depth int) {
		if known, ok := depths[url]; depth > most || ok && known <= depth {
			return
		}
		depths[url] = depth
		if m.outcomes[url] != store.Redirect {
			depth++
		}
		for _, next := range m.next[url] {
			reach(next, depth)
		}
	}
	reach(m.seed, 0)
	return depths
}

// crawlInFits stops or cancels each run at a random moment, until one ends by itself.
func (d *db) crawlInFits(random *rand.Rand, config crawler.Config, tick time.Duration) {
	for patience := tick; ; patience += tick + patience/8 {
		c, err := crawler.New(config)
		require.NoError(d.t, err)
		ctx, cancel := context.WithCancel(d.t.Context())
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(patience))), []func(){c.Stop, cancel}[random.IntN(2)])
		err = c.Run(ctx, d)
		ended := timer.Stop()
		if ctx.Err() == nil {
			require.NoError(d.t, err)
		}
		if cancel(); ended {
			require.Zero(d.t, c.Status().Queued)
			return
		}
		require.Less(d.t, patience, 5*time.Minute, "the crawl does not end")
	}
}

func TestInterruptedCrawlsOfRandomSitesKeepToTheirLimitsAndLoseNothing(t *testing.T) {
	t.Parallel()
	for seed := range map[bool]uint64{false: 4, true: 300}[*long] {
		synctest.Test(t, func(t *testing.T) { crawlMaze(newDB(t), seed, time.Second) })
		synctest.Test(t, func(t *testing.T) { crawlMaze(newMemoryDB(t), seed, time.Second) })
	}
	// A fake clock would stand still while a connection waits, so these mazes are quicker.
	for seed := range map[bool]uint64{false: 2, true: 30}[*long] {
		t.Run(fmt.Sprint("postgres/", seed), func(t *testing.T) {
			t.Parallel()
			crawlMaze(newPostgresDB(t), seed, 30*time.Millisecond)
		})
	}
}

// crawlMaze crawls a random maze under ever wider limits, and compares the store
// with the maze after each. Its hosts answer within about a tick.
func crawlMaze(d *db, seed uint64, tick time.Duration) {
	t, random := d.t, rand.New(rand.NewPCG(seed, 0))
	m, delivered, committed := newMaze(random, tick), map[string]bool{}, map[string]bool{}
	config := crawler.Config{
		Seeds: []string{m.seed}, AllowHosts: []string{"*.maze.test"}, Transport: m, NoIndex: true,
		Workers: 1 + random.IntN(8), PerHost: 1 + random.IntN(4),
		OnPage: func(_ context.Context, page store.Page) error {
			delivered[page.URL] = true
			return nil
		},
		OnCommit: func(page store.Page) {
			assert.False(t, committed[page.URL], "seed %d: %s was recorded twice", seed, page.URL)
			committed[page.URL] = page.Outcome == store.OK
		},
	}
	for _, limit := range []struct{ pages, depth int }{{3, 2}, {99, 2}, {25, 99}, {99, 99}} {
		config.MaxPages, config.MaxDepth = limit.pages, &limit.depth
		before := len(d.pages("")) - len(d.with(store.Skipped, ""))
		d.crawlInFits(random, config, tick)

		want, got := m.depths(limit.depth), map[string]int{}
		for url, page := range d.pages("") {
			assert.True(t, delivered[url], "seed %d: OnPage never got %s", seed, url)
			if page.Outcome != store.Skipped {
				assert.Equal(t, m.outcomes[url], page.Outcome, "seed %d: %s", seed, url)
				got[url] = page.Depth
			}
		}
		if len(want) <= limit.pages {
			require.Equal(t, want, got, "seed %d", seed)
		}
		require.Len(t, got, max(before, min(len(want), limit.pages)), "seed %d", seed)
	}
}
