package crawler_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// trapConfig returns a small budget, or the default with -long.
func trapConfig() (config crawler.Config, budget int) {
	if config.NoIndex = true; !*long {
		config.TrapBudget = 20
	}
	return config, cmp.Or(config.TrapBudget, crawler.DefaultTrapBudget)
}

func TestEndlessSpacesEndAndSpareTheirSiblings(t *testing.T) {
	t.Parallel()
	config, budget := trapConfig()
	for name, next := range map[string]func(target string) []string{
		"next month": func(target string) []string {
			month := 0
			_, _ = fmt.Sscanf(target, "/trap/%d", &month) // the first page has none
			return []string{fmt.Sprint(month + 1), fmt.Sprint(month - 1)}
		},
		"repeating path": func(string) []string { return []string{"a/"} },
		"branching path": func(string) []string { return []string{"a/", "b/", "c/"} },
		"growing query":  func(target string) []string { return []string{strings.Replace(target+"?", "x?", "x", 1) + "x"} },
		"repeating query": func(target string) []string {
			_, q, _ := strings.Cut(target, "?")
			return []string{"?" + q + "&amp;x=1"}
		},
		"changing name": func(target string) []string { return []string{strings.TrimPrefix(target, "/trap/") + "n"} },
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, routes{"/": links("trap/", "a"), "/a": links("b"), "/b": links("trap/about"), "/trap/about": leaf})
			s.set("*", func(w http.ResponseWriter, r *http.Request) { links(next(r.URL.RequestURI())...)(w, r) })
			d := newDB(t)
			status := d.crawl(config, s.url)
			assert.Contains(t, d.with(store.OK, s.url), "/trap/about")
			most := budget/100 + 20 // for URLs that grow, and those that come before a trap shows
			switch name {
			case "next month":
				most = budget + 10
			case "changing name": // no pattern repeats, so the depth limit ends it
				most = 2*budget + 10
			case "branching path":
				most += 150
			}
			assert.Less(t, status.Outcomes[store.OK], most)
			assert.NotEmpty(t, status.Skips)
			assert.NotEmpty(t, d.with(store.Skipped, s.url))
		})
	}
}

func TestArchiveOfHalfTheBudgetLosesNoPage(t *testing.T) {
	t.Parallel()
	config, budget := trapConfig()
	for _, post := range []string{"/post/", "/archive?post="} {
		s := serve(t, routes{"/": links("/archive?page=1"), "*": func(w http.ResponseWriter, r *http.Request) {
			var hrefs []string
			var n int
			if _, err := fmt.Sscanf(r.URL.RawQuery, "page=%d", &n); err == nil {
				hrefs = append(hrefs, fmt.Sprint("?page=", min(n+1, budget/2)))
				for i := range 4 {
					hrefs = append(hrefs, fmt.Sprint(post, 4*n+i))
				}
			}
			links(hrefs...)(w, r)
		}})
		assert.Equal(t, map[store.Outcome]int{store.OK: 1 + 5*budget/2}, newDB(t).crawl(config, s.url).Outcomes, post)
	}
}

func TestHigherLimitTakesUpWhatWasSkipped(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]func(n int) crawler.Config{
		"pages": func(n int) crawler.Config { return crawler.Config{MaxPages: n} },
		"depth": func(n int) crawler.Config { return crawler.Config{MaxDepth: new(n - 1)} },
		"trap":  func(n int) crawler.Config { return crawler.Config{TrapBudget: n - 1} },
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, routes{})
			for i := range 19 {
				s.set(fmt.Sprint("/", i), links(fmt.Sprint(i+1)))
			}
			d := crawl(t, limit(13), s.url+"/0")
			assert.ElementsMatch(t, numbered(13), s.asked())
			assert.Equal(t, []string{"/13"}, d.with(store.Skipped, s.url))
			d.crawl(limit(13), s.url+"/0")
			assert.Empty(t, s.log())
			d.crawl(limit(15), s.url+"/0")
			assert.Equal(t, []string{"/13", "/14"}, s.asked())
			assert.Equal(t, []string{"/15"}, d.with(store.Skipped, s.url))
		})
	}
}

func TestPageLimitIsExactAndBreadthFirst(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": links(numbered(30)...), "*": func(w http.ResponseWriter, r *http.Request) { links(r.URL.Path+"/deeper")(w, r) }})
	crawl(t, crawler.Config{MaxPages: 21}, s.url)
	assert.ElementsMatch(t, append(numbered(20), "/"), s.asked())
}

func TestDepthIsTheShortestPathEvenIfThatIsSlower(t *testing.T) {
	t.Parallel()
	longWayDone := make(chan struct{})
	s := serve(t, routes{
		"/": links("slow", "a"), "/a": links("b"), "/b": links("shared"), "/child": links("too-deep"),
		"/shared": func(w http.ResponseWriter, r *http.Request) {
			close(longWayDone)
			links("child")(w, r)
		},
		"/slow": func(w http.ResponseWriter, r *http.Request) {
			<-longWayDone
			links("shared")(w, r)
		},
	})
	d := crawl(t, crawler.Config{MaxDepth: new(3)}, s.url)
	require.Equal(t, []string{"/", "/a", "/b", "/child", "/shared", "/slow"}, s.asked())
	pages := d.pages(s.url)
	assert.Equal(t, []int{2, 3, 4}, []int{pages["/shared"].Depth, pages["/child"].Depth, pages["/too-deep"].Depth})
}

func TestPageLimitHoldsAcrossAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web{}
		s := w.add("http://site.test", routes{"/": links(numbered(40)...), "*": reply(429, "", "Retry-After", "600")})
		config := crawler.Config{Transport: w, MaxPages: 10}
		d := crawl(t, config, s.url)
		time.Sleep(time.Hour)
		s.set("*", leaf)
		assert.Equal(t, map[store.Outcome]int{store.OK: 10, store.Skipped: 31}, d.crawl(config).Outcomes)
	})
}
