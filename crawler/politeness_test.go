package crawler_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// A gauge notes the most requests that it has had at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(n int) (now int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
	return g.now
}

func (g *gauge) slowLeaf(d time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		g.add(1)
		time.Sleep(d)
		g.add(-1)
		leaf(w, r)
	}
}

func TestHostGetsFourRequestsAtATime(t *testing.T) {
	t.Parallel()
	var g gauge
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	s := serve(t, routes{"/": links(numbered(24)...), "*": func(w http.ResponseWriter, r *http.Request) {
		if g.add(1) == 4 {
			fill()
		}
		<-full
		time.Sleep(5 * time.Millisecond) // for any excess to arrive
		g.add(-1)
		leaf(w, r)
	}})
	crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, 4, g.peak)
}

func TestWorkersAreKeptBusyAndNotExceeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hosts, pages, workers, latency = 10, 20, 16, 50 * time.Millisecond
		w := web{}
		var g gauge
		var seeds []string
		for i := range hosts {
			seeds = append(seeds, w.add(fmt.Sprintf("http://h%d.test", i), routes{"/": links(numbered(pages)...), "*": g.slowLeaf(latency)}).url)
		}
		status := newDB(t).crawl(crawler.Config{Transport: w, Workers: workers, NoIndex: true}, seeds...)
		assert.Equal(t, workers, g.peak)
		assert.LessOrEqual(t, status.Elapsed, (hosts*pages/workers+2)*latency)
	})
}

func TestDelayAndCrawlDelaySpaceRequests(t *testing.T) {
	t.Parallel()
	const delay = 100 * time.Millisecond
	for robots, config := range map[string]crawler.Config{"": {Delay: delay}, "User-agent: *\nCrawl-delay: 0.1": {Delay: delay / 10}} {
		s := serve(t, routes{"/robots.txt": html(robots), "/": links("a", "b"), "/a": links("c"), "*": leaf})
		crawl(t, config, s.url)
		log := s.log()
		require.Len(t, log, 5)
		for i := 1; i < len(log); i++ {
			assert.GreaterOrEqual(t, log[i].at.Sub(log[i-1].at), delay, log[i].target)
		}
	}
}

func TestSlowHostNeverHoldsUpTheOthers(t *testing.T) {
	t.Parallel()
	const chain = 10
	fastDone := make(chan struct{})
	slow := serve(t, routes{"/": links(numbered(20)...), "*": func(w http.ResponseWriter, r *http.Request) {
		<-fastDone
		leaf(w, r)
	}})
	fast := serve(t, routes{"/": links("0"), fmt.Sprint("/", chain): func(http.ResponseWriter, *http.Request) { close(fastDone) }})
	for i := range chain {
		fast.set(fmt.Sprint("/", i), links(fmt.Sprint(i+1)))
	}
	d := crawl(t, crawler.Config{Workers: 4}, slow.url, fast.url)
	assert.Len(t, slow.asked(), 21, "a request timed out")
	assert.Len(t, d.with(store.OK, ""), 21+chain+2)
}

func TestPausedHostsTakeNoPlaceFromOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		var seeds []string
		for i := range 12 {
			seeds = append(seeds, w.add(fmt.Sprintf("http://h%d.test", i), routes{"/robots.txt": html("User-agent: *\nCrawl-delay: 60"), "/": leaf}).url)
		}
		status := newDB(t).crawl(crawler.Config{Transport: w, Workers: 1}, seeds...)
		assert.Equal(t, time.Minute, status.Elapsed.Truncate(time.Second)) // SQLite may sleep for microseconds
	})
}

func TestRetryAfterPausesTheHostAndThenSucceeds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/": links("busy", "next"), "/busy": inTurn(reply(429, "", "Retry-After", "2"), leaf), "/next": leaf})
		d := crawl(t, crawler.Config{Transport: w, PerHost: 1}, s.url)
		assert.Equal(t, outcomes{"/": store.OK, "/busy": store.OK, "/next": store.OK}, d.outcomes(s.url))
		log := s.log()
		require.Len(t, log, 5)
		assert.GreaterOrEqual(t, log[3].at.Sub(log[2].at), 2*time.Second)
	})
}

func TestPassingFailuresAreRetriedWithBackoff(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/": links("flaky", "down", "missing"), "/flaky": inTurn(reply(502, ""), hangUp, leaf), "/down": reply(500, ""),
	})
	d := crawl(t, crawler.Config{}, s.url)
	assert.Equal(t, outcomes{"/": store.OK, "/flaky": store.OK, "/down": store.Broken, "/missing": store.Broken}, d.outcomes(s.url))
	times := map[string][]time.Time{}
	for _, r := range s.log() {
		times[r.target] = append(times[r.target], r.at)
	}
	assert.Len(t, times["/missing"], 1)
	require.Len(t, times["/down"], 4)
	for i, down := range times["/down"][1:] {
		assert.GreaterOrEqual(t, down.Sub(times["/down"][i]), 250*time.Millisecond<<i)
	}

	s.set("/down", leaf)
	d.crawl(crawler.Config{})
	assert.Equal(t, []string{"/down"}, s.asked(), "the next run tries again what may have passed")
}

func TestHostThatOnlyThrottlesIsLeftForTheNextRun(t *testing.T) {
	for name, busy := range map[string]http.HandlerFunc{
		"429": reply(429, ""), "503": reply(503, "", "Retry-After", "3"), "for an hour": reply(429, "", "Retry-After", "3600"),
		"for no time": reply(503, "", "Retry-After", "0"), "until a past date": reply(503, "", "Retry-After", "Mon, 01 Jan 1990 00:00:00 GMT"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := web{}
				s := w.add("http://site.test", routes{"/": links(numbered(100)...), "*": busy})
				d := newDB(t)
				status := d.crawl(crawler.Config{Transport: w, NoIndex: true}, s.url)
				assert.Equal(t, map[store.Outcome]int{store.OK: 1, store.Throttled: 100}, status.Outcomes)
				assert.Less(t, len(s.asked()), 40)
				assert.Less(t, status.Elapsed, 3*time.Minute)

				s.set("*", leaf)
				if name == "for an hour" {
					_, err := d.try(crawler.Config{Transport: w, NoIndex: true})
					require.NoError(t, err)
					assert.Empty(t, s.log(), "the pause outlives the run")
					time.Sleep(time.Hour)
				}
				assert.Equal(t, map[store.Outcome]int{store.OK: 101}, d.crawl(crawler.Config{Transport: w, NoIndex: true}).Outcomes)
			})
		})
	}
}

// An outage refuses connections for a while from the tenth request on.
type outage struct {
	web
	length   time.Duration
	requests atomic.Int32
	end      atomic.Int64
}

func (o *outage) RoundTrip(r *http.Request) (*http.Response, error) {
	if o.requests.Add(1) == 10 {
		o.end.Store(time.Now().Add(o.length).UnixNano())
	}
	if time.Now().UnixNano() < o.end.Load() {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: fmt.Errorf("connection refused")}
	}
	return o.web.RoundTrip(r)
}

func TestShortOutageLosesNoPageAndALongOneEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/": links(numbered(100)...), "*": leaf})
		status := newDB(t).crawl(crawler.Config{Transport: &outage{web: w, length: 20 * time.Second}, NoIndex: true}, s.url)
		assert.Equal(t, map[store.Outcome]int{store.OK: 101}, status.Outcomes)

		status = newDB(t).crawl(crawler.Config{Transport: &outage{web: w, length: time.Hour}, NoIndex: true}, s.url)
		assert.Less(t, status.Elapsed, 2*time.Minute)
		assert.Greater(t, status.Outcomes[store.Skipped], 80)
	})
}

func TestStatusShowsTheHostBeingWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/": links("busy"), "/busy": inTurn(reply(429, "", "Retry-After", "60"), leaf)})
		c, err := crawler.New(crawler.Config{Seeds: []string{s.url}, Transport: w})
		require.NoError(t, err)
		assert.False(t, c.Status().Running)
		done := make(chan error)
		go func(ctx context.Context, d *db) { done <- c.Run(ctx, d) }(t.Context(), newDB(t))

		time.Sleep(time.Second)
		status := c.Status()
		assert.True(t, status.Running)
		assert.Equal(t, store.Counts{Outcomes: map[store.Outcome]int{store.OK: 1}, Queued: 1}, status.Counts)
		assert.Equal(t, []crawler.HostWait{{Host: "site.test", Reason: "429 Too Many Requests", Until: time.Now().Add(59 * time.Second)}}, status.Waiting)
		var stages []string
		for _, stage := range status.Pipeline.Stages {
			stages = append(stages, stage.Name)
		}
		assert.Subset(t, stages, []string{"queue", "retrieve", "parse", "record"})

		require.NoError(t, <-done)
		status = c.Status()
		assert.False(t, status.Running)
		assert.Equal(t, 2, status.Recorded)
		assert.Equal(t, time.Minute, status.Elapsed.Truncate(time.Second)) // SQLite may sleep for microseconds
	})
}

func TestHostsThatAreBeingRetriedTakeNoPlaceFromOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		seeds := []string{w.add("http://fine.test", routes{"/": leaf}).url}
		for i := range 12 {
			seeds = append(seeds, w.add(fmt.Sprintf("http://h%d.test", i), routes{"/robots.txt": reply(500, "")}).url)
		}
		status := newDB(t).crawl(crawler.Config{Transport: w, Workers: 1}, seeds...)
		assert.Less(t, status.Elapsed, 4*time.Second, "the tries of one host take 3.75 s")
	})
}

// A stalling transport announces a large body for each URL under /large/, and
// then sends none of it.
type stalling struct{ web }

func (s stalling) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := s.web.RoundTrip(r)
	if err == nil && strings.HasPrefix(r.URL.Path, "/large/") {
		body, sender := io.Pipe()
		context.AfterFunc(r.Context(), func() { sender.CloseWithError(r.Context().Err()) })
		response.ContentLength, response.Body = 8<<20-1, body
	}
	return response, err
}

func TestLargeBodiesThatStallLeaveMemoryForOtherHosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		slow := routes{"/": links("large/1", "large/2", "large/3", "large/4"), "*": leaf}
		w.add("http://a.test", slow)
		w.add("http://b.test", slow)
		fast := w.add("http://fast.test", routes{"/": links("1"), "/1": new(gauge).slowLeaf(time.Second)})
		start := time.Now()
		crawl(t, crawler.Config{Transport: stalling{w}, OnPage: func(_ context.Context, page store.Page) error {
			if page.URL == fast.url+"/1" {
				assert.Less(t, time.Since(start), 2*time.Second)
			}
			return nil
		}}, "http://a.test", "http://b.test", fast.url)
	})
}

func TestCrawlDelayTooLongToWaitForAllowsAPageEachRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/robots.txt": html("User-agent: *\nCrawl-delay: 600"), "/": links("a"), "/a": leaf})
		d := newDB(t)
		for _, want := range []string{"/", "/a"} {
			d.crawl(crawler.Config{Transport: w}, s.url)
			assert.Equal(t, []string{want}, s.asked())
			time.Sleep(time.Hour)
		}
	})
}
