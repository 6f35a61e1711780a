package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, config := range map[string]crawler.Config{
		"bad seed":          {Seeds: []string{"ftp://site.test/"}},
		"bad host":          {AllowHosts: []string{"site.test/docs"}},
		"number of workers": {Workers: -1},
		"depth limit":       {MaxDepth: new(-1)},
		"X-Token header":    {Header: http.Header{"X-Token": {"a\nb"}}},
	} {
		_, err := crawler.New(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestRunNeedsSeedsAndPanicsTheSecondTime(t *testing.T) {
	t.Parallel()
	c, err := crawler.New(crawler.Config{})
	require.NoError(t, err)
	d := newDB(t)
	require.ErrorIs(t, c.Run(t.Context(), d), crawler.ErrNoSeeds)
	assert.PanicsWithValue(t, "crawler: Run called twice", func() { _ = c.Run(t.Context(), d) })
}

func TestCrawlFailsOnlyIfNoSeedLeadsToAPage(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/moved": redirect("/missing"), "/fine": leaf})
	d := newDB(t)
	_, err := d.try(crawler.Config{}, s.url+"/moved")
	require.ErrorIs(t, err, crawler.ErrUnreachable)
	require.EqualError(t, err, "cannot crawl "+s.url+"/moved: 404 Not Found")
	d.crawl(crawler.Config{}, s.url+"/moved", s.url+"/fine")

	s.set("/missing", leaf)
	d.crawl(crawler.Config{}, s.url+"/moved")
	assert.Equal(t, store.OK, d.outcomes(s.url)["/missing"])
}

func TestOnPageSeesEachRecord(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links("a", "missing"), "/a": leaf})
	var seen []string
	crawl(t, crawler.Config{OnPage: func(_ context.Context, page store.Page) error {
		seen = append(seen, fmt.Sprint(strings.TrimPrefix(page.URL, s.url), " ", page.Outcome, " ", page.Text))
		return nil
	}}, s.url)
	assert.ElementsMatch(t, []string{"/ ok ", "/a ok leaf /a", "/missing broken "}, seen)
}

func TestOnPageGetsEveryPageThoughItFailsAndTheCrawlIsResumed(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links(numbered(30)...), "*": leaf})
	d, full, delivered, calls := newDB(t), errors.New("the disk is full"), map[string]bool{}, 0
	config := crawler.Config{OnPage: func(_ context.Context, page store.Page) error {
		if calls++; calls%7 == 1 {
			return full
		}
		delivered[page.URL] = true
		return nil
	}}
	for runs := 1; ; runs++ {
		_, err := d.try(config, s.url)
		if err == nil {
			break
		}
		require.Equal(t, full.Error(), err.Error())
		require.ErrorIs(t, err, full)
		require.Less(t, runs, 31)
		for url := range d.pages("") {
			require.True(t, delivered[url], "%s was committed without being delivered", url)
		}
	}
	assert.Len(t, delivered, 31)
}

func TestStopCommitsWhatIsInFlightAndCancelDropsIt(t *testing.T) {
	for _, graceful := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			w := web{}
			s := w.add("http://site.test", routes{"/": links(numbered(20)...), "*": new(gauge).slowLeaf(time.Second)})
			c, err := crawler.New(crawler.Config{Seeds: []string{s.url}, Transport: w})
			require.NoError(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			interrupt, wantErr, wantPages := c.Stop, error(nil), 9
			if !graceful {
				interrupt, wantErr, wantPages = cancel, context.Canceled, 5
			}
			time.AfterFunc(1500*time.Millisecond, interrupt)
			d := newDB(t)
			require.ErrorIs(t, c.Run(ctx, d), wantErr)
			assert.Equal(t, store.Counts{Outcomes: map[store.Outcome]int{store.OK: wantPages}, Queued: 21 - wantPages}, c.Status().Counts)

			s.log()
			assert.Equal(t, map[store.Outcome]int{store.OK: 21}, d.crawl(crawler.Config{Transport: w}).Outcomes)
			assert.Len(t, s.asked(), 21-wantPages)
		})
	}
}

func TestLargeBodiesOfUnknownSizeAllFinish(t *testing.T) {
	t.Parallel()
	// Each asks for 8 MiB, a piece at a time: together, twice the budget.
	s := serve(t, routes{"/": links(numbered(12)...), "*": html("<!--" + strings.Repeat("x", 2<<20+1))})
	status := newDB(t).crawl(crawler.Config{PerHost: 12, NoIndex: true}, s.url)
	assert.Equal(t, map[store.Outcome]int{store.OK: 13}, status.Outcomes)
}

func TestRunLeavesNoGoroutineOrConnection(t *testing.T) {
	enough := errors.New("enough")
	for _, want := range []error{nil, context.Canceled, enough} {
		ctx, cancel := context.WithCancel(t.Context())
		s := serve(t, routes{"/": links("a", "b", "endless"), "*": leaf, "/endless": func(w http.ResponseWriter, r *http.Request) {
			leaf(w, r)
			if want != nil {
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}
		}})
		d := newDB(t)
		before := goleak.IgnoreCurrent() // the server has a goroutine for each connection left open
		c, err := crawler.New(crawler.Config{Seeds: []string{s.url}, OnPage: func(_ context.Context, page store.Page) error {
			if page.Depth == 0 {
				return nil
			} else if errors.Is(want, context.Canceled) {
				cancel()
				return nil
			}
			return want
		}})
		require.NoError(t, err)
		require.ErrorIs(t, c.Run(ctx, d), want)
		goleak.VerifyNone(t, before)
		cancel()
	}
}
