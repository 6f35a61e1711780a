package crawler_test

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// A finite is a site with all its pages and their links, by path and query.
type finite map[string][]string

// list adds a listing of items, with ten on each of its pages, and links to it from the home page.
func (f finite) list(format string, items []string) {
	from := "/"
	for page := 1; len(items) > 0; page++ {
		url, n := fmt.Sprintf(format, page), min(10, len(items))
		f[from], f[url] = append(f[from], url), append(f[url], items[:n]...)
		from, items = url, items[n:]
	}
}

// besideACalendar serves f along with endless months. Their days link to the next month too.
func (f finite) besideACalendar(w web) *site {
	return w.add("http://site.test", routes{"*": func(w http.ResponseWriter, r *http.Request) {
		var month int
		hrefs, ok := f[r.URL.RequestURI()]
		if _, err := fmt.Sscanf(r.URL.Path, "/calendar/%d", &month); err == nil {
			hrefs = []string{fmt.Sprint("/calendar/", month+1), fmt.Sprint("/calendar/", month, "/first")}
		} else if !ok {
			http.NotFound(w, r)
			return
		} else if r.URL.RequestURI() == "/" {
			hrefs = append([]string{"/calendar/1"}, hrefs...)
		}
		html(strings.ReplaceAll(anchors(hrefs...), "&", "&amp;"))(w, r)
	}})
}

// assertWhole crawls f, and checks that only the calendar is cut short.
func (f finite) assertWhole(t *testing.T, d *db, budget int) {
	t.Helper()
	w := web{}
	s := f.besideACalendar(w)
	status := d.crawl(crawler.Config{Transport: w, NoIndex: true, TrapBudget: budget, MaxDepth: new(10_000)}, s.url)
	got := d.outcomes(s.url)
	for url := range f {
		assert.Equal(t, store.OK, got[url], url)
	}
	assert.Less(t, len(got)-len(f), 2*(budget+70), "the calendar ends")
	assert.Len(t, d.with(store.Skipped, ""), 1)
	assert.Equal(t, map[string]int{fmt.Sprint("a likely trap: URLs like /calendar/# have used the trap budget of ", budget): 1}, status.Skips)
	assert.Equal(t, len(got), status.Recorded)
}

func newShopOf(n int, listing, product string) finite {
	f, random, products := finite{}, rand.New(rand.NewPCG(1, 2)), make([]string, n)
	for i := range products {
		products[i] = fmt.Sprintf(product, i)
		for range 4 {
			f[products[i]] = append(f[products[i]], fmt.Sprintf(product, random.IntN(n)))
		}
	}
	f.list(listing, products)
	return f
}

func TestProductsThatAListingLinksToAreNoTrap(t *testing.T) {
	t.Parallel()
	for listing, product := range map[string]string{
		"/shop/page/%d": "/product/%d", "/shop?page=%d": "/shop?product=%d", "/shop/list-%d.html": "/shop/item-%d.html",
		"/index.php?category=1&page=%d":                 "/index.php?category=1&item=%d",
		"/index.php?route=shop/category&path=1&page=%d": "/index.php?route=shop/product&path=1&id=%d",
	} {
		t.Run(product, func(t *testing.T) { newShopOf(400, listing, product).assertWhole(t, newMemoryDB(t), 40) })
	}
	onEachStore(t, func(t *testing.T, d *db) { newShopOf(100, "/shop/page/%d", "/product/%d").assertWhole(t, d, 1) })
}

func TestProductsThatAListingLinksToThroughRedirectsAreNoTrap(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, d *db) {
		f, w := newShopOf(100, "/shop/page/%d", "/product/%d"), web{}
		s := f.besideACalendar(w)
		for url, hrefs := range f {
			for i, href := range hrefs {
				if strings.HasPrefix(url, "/shop/") && strings.HasPrefix(href, "/product/") {
					hrefs[i] = "/click" + href
					s.set(hrefs[i], redirect(href))
				}
			}
		}
		d.crawl(crawler.Config{Transport: w, NoIndex: true, TrapBudget: 1}, s.url)
		assert.Subset(t, d.with(store.OK, s.url), slices.Collect(maps.Keys(f)))
	})
}

func TestLongListingsAreNoTrap(t *testing.T) {
	t.Parallel()
	for _, listing := range []string{"/shop/page/%d", "/shop/page-%d.html", "/shop?page=%d", "/shop?kind=1&sort=name&start=%d0"} {
		t.Run(listing, func(t *testing.T) {
			f, products := finite{}, make([]string, 600)
			for i := range products {
				products[i] = fmt.Sprint("/product/", i)
				f[products[i]] = nil
			}
			f.list(listing, products)
			f.assertWhole(t, newMemoryDB(t), 1)
		})
	}
}

func TestPagerThatRunsPastItsLastItemIsEndedByItsBudget(t *testing.T) {
	t.Parallel()
	const budget, full = 20, 50
	w := web{}
	s := w.add("http://site.test", routes{"/": links("/list?page=1"), "*": func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.RequestURI(), "/list?page=%d", &n); err != nil {
			leaf(w, r)
			return
		}
		links(
			fmt.Sprint("/list?page=", n+1), fmt.Sprint("/item/a", min(n, full)), fmt.Sprint("/item/b", min(n, full)),
			// These differ from page to page, but are no new items.
			fmt.Sprint("/item/a", 1+n%7), fmt.Sprint("/item/b", 1+n%5),
			fmt.Sprint("/print?page=", n), fmt.Sprint("/fr/list?page=", n),
			fmt.Sprint("/login?next=%2Flist%3Fpage%3D", n), fmt.Sprint("/join?next=%2Flist%3Fpage%3D", n),
			fmt.Sprint("http://ads.test/a", n), fmt.Sprint("http://ads.test/b", n),
		)(w, r)
	}})
	d := newMemoryDB(t)
	d.crawl(crawler.Config{Transport: w, NoIndex: true, TrapBudget: budget, MaxDepth: new(1000)}, s.url)
	assert.Equal(t, store.OK, d.outcomes(s.url)[fmt.Sprint("/item/a", full)])
	skipped := d.with(store.Skipped, s.url+"/list?page=")
	require.Len(t, skipped, 1)
	last, err := strconv.Atoi(skipped[0])
	require.NoError(t, err)
	assert.LessOrEqual(t, last, full+budget+2)
}

func TestShortChainsAreNoTrap(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"/topic/%d/%d", "/topic/%d?page=%d", "/view.php?f=1&t=%d&start=%d", "/?topic=%d&page=%d"} {
		for _, related := range []int{0, 3} {
			t.Run(fmt.Sprint(format, related), func(t *testing.T) {
				f, random, topics := finite{}, rand.New(rand.NewPCG(1, 2)), make([]string, 100)
				for i := range topics {
					topics[i] = fmt.Sprintf(format, i, 1)
					for page := 1; page <= 4; page++ {
						f[fmt.Sprintf(format, i, page)] = []string{fmt.Sprintf(format, i, min(page+1, 4))}
					}
					for range related {
						f[topics[i]] = append(f[topics[i]], fmt.Sprintf(format, random.IntN(len(topics)), 1))
					}
				}
				f.list("/?forum=1&page=%d", topics)
				f.assertWhole(t, newMemoryDB(t), 1)
			})
		}
	}
}

func TestCalendarOfMonthsAndDaysIsEndedByItsBudget(t *testing.T) {
	t.Parallel()
	const budget = 30
	w := web{}
	s := w.add("http://site.test", routes{"/": links("/2027/01"), "*": func(w http.ResponseWriter, r *http.Request) {
		if day, err := time.Parse("/2006/01/02", r.URL.Path); err == nil {
			links(day.Format("/2006/01"), day.AddDate(0, 0, 1).Format("/2006/01/02"))(w, r)
		} else if month, err := time.Parse("/2006/01", r.URL.Path); err == nil {
			hrefs := []string{month.AddDate(0, 1, 0).Format("/2006/01")}
			for day := range 28 {
				hrefs = append(hrefs, month.AddDate(0, 0, day).Format("/2006/01/02"))
			}
			links(hrefs...)(w, r)
		}
	}})
	status := newMemoryDB(t).crawl(crawler.Config{Transport: w, NoIndex: true, TrapBudget: budget, MaxDepth: new(10_000), MaxPages: 10_000}, s.url)
	assert.Less(t, status.Outcomes[store.OK], 32*(budget+60))
}

func TestFarDatesOfACalendarShareOneBudget(t *testing.T) {
	t.Parallel()
	const budget = 400
	w := web{}
	s := w.add("http://site.test", routes{"/": links("/2027/01"), "*": func(w http.ResponseWriter, r *http.Request) {
		var hrefs []string
		if day, err := time.Parse("/2006/01/02", r.URL.Path); err == nil {
			hrefs = append(hrefs, day.Format("/2006/01"), day.AddDate(0, 0, 1).Format("/2006/01/02"))
		} else if month, err := time.Parse("/2006/01", r.URL.Path); err == nil {
			for day := range 28 {
				hrefs = append(hrefs, month.AddDate(0, 0, day).Format("/2006/01/02"))
			}
			hrefs = append(hrefs, month.AddDate(0, 1, 0).Format("/2006/01"))
		}
		links(hrefs...)(w, r)
	}})
	d := newMemoryDB(t)
	status := d.crawl(crawler.Config{Transport: w, NoIndex: true, TrapBudget: budget}, s.url)
	assert.Equal(t, store.OK, d.outcomes(s.url)["/2036/12/31"])
	assert.Less(t, status.Outcomes[store.OK], 11*366+budget)
	assert.Contains(t, status.Skips, fmt.Sprint("a likely trap: dates over ten years into a calendar have used the trap budget of ", budget))
}

func TestTrapsThatBranchEnd(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(random *rand.Rand) string{
		"sessions": func(random *rand.Rand) string { return fmt.Sprintf("/s/%08x", random.Uint32()) },
		"facets": func(random *rand.Rand) string {
			return fmt.Sprintf("/find?%c=%d&amp;size=%d&amp;page=2", 'a'+random.IntN(9), random.Int(), random.Int())
		},
		"months": func(random *rand.Rand) string {
			return fmt.Sprint("/events/", []string{"march-", "may-"}[random.IntN(2)], random.Int())
		},
	} {
		w := web{}
		s := w.add("http://site.test", routes{"*": func(w http.ResponseWriter, r *http.Request) {
			random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(r.URL.RequestURI()))), 0))
			links(next(random), next(random), next(random), next(random), next(random))(w, r)
		}})
		status := newMemoryDB(t).crawl(crawler.Config{Transport: w, NoIndex: true, TrapBudget: 100, MaxPages: 5000}, s.url)
		assert.Less(t, status.Outcomes[store.OK], 150, name)
		for cause := range status.Skips {
			assert.Equal(t, crawler.Setting("trap-budget"), crawler.SettingFor(cause), name)
		}
	}
}
