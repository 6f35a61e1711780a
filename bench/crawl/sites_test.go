//go:build linux

package crawl

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/programs"
	"github.com/braid/braid/bench/internal/sites"
)

// A contender crawls the site at seed, and says how many pages it indexed.
type contender struct {
	name  string
	crawl func(b *testing.B, seed string) (c cost, indexed int)
}

// compare has each contender crawl each site, and fails unless they all fetched
// the same pages.
func compare(b *testing.B, indexing bool, contenders ...contender) {
	for _, site := range slices.Concat(sites.Untuned, sites.Tuned) {
		b.Run(site.Name, func(b *testing.B) {
			server := serve(b, site.Handler(b))
			var first []string
			for _, contender := range contenders {
				b.Run(contender.name, func(b *testing.B) {
					repeat(b, func() cost {
						c, indexed := contender.crawl(b, server.url+"/index.html")
						pages := server.pages()
						if first == nil {
							first = pages
						}
						require.Greater(b, len(pages), 10)
						if contender.name == "wget2" { // which overlooks a few links
							require.InEpsilon(b, len(first), len(pages), 0.02)
						} else {
							require.True(b, slices.Equal(first, pages), "fetched other pages than the first crawler: %d, not %d", len(pages), len(first))
						}
						if indexing {
							// Braid indexes identical pages once.
							require.InDelta(b, len(pages), indexed, 1+0.01*float64(len(pages)))
						}
						return c
					})
					b.ReportMetric(float64(len(first)), "pages")
				})
			}
		})
	}
}

// BenchmarkCrawlAndIndex crawls and indexes a documentation site on loopback,
// as a whole process with default settings, which make 4 requests at a time.
// The peer is colly with goquery and bleve: asynchronous, 4 requests at a time
// on kept connections, each link resolved once, batches of 200 from a writer for
// each processor, and only the title and text in the index. The server checks
// that both fetched the same pages. Nothing was tuned on the sites before
// postgresql.
func BenchmarkCrawlAndIndex(b *testing.B) {
	compare(b, true,
		contender{"braid", func(b *testing.B, seed string) (cost, int) {
			c, st := braid(b, "", seed)
			return c, indexed(b, st)
		}},
		contender{"colly+bleve", func(b *testing.B, seed string) (cost, int) {
			c, out := measure(b, programs.Build(b, "bench/crawl/collycrawl"), "-index", "index.bleve", seed)
			n, err := strconv.Atoi(out)
			require.NoError(b, err)
			return c, n
		}})
}

// BenchmarkCrawlLinks crawls a documentation site with --no-index, which still
// commits every page's status, title and links. The peers store nothing: colly
// tuned as for indexing, and wget2 following only anchors, with 4 threads and
// its output discarded. The server checks that colly fetched the same pages, and
// wget2 as many to within 2%.
func BenchmarkCrawlLinks(b *testing.B) {
	compare(b, false,
		contender{"braid", func(b *testing.B, seed string) (cost, int) {
			c, _ := braid(b, "", "--no-index", seed)
			return c, 0
		}},
		contender{"colly", func(b *testing.B, seed string) (cost, int) {
			c, _ := measure(b, programs.Build(b, "bench/crawl/collycrawl"), seed)
			return c, 0
		}},
		contender{"wget2", func(b *testing.B, seed string) (cost, int) {
			wget, err := exec.LookPath("wget2")
			if err != nil {
				b.Skip("install wget2 to run this")
			}
			// --no-span-hosts allows other ports, to which Django's tutorial links, and no filter applies to robots.txt.
			origin := "^" + regexp.QuoteMeta(strings.TrimSuffix(seed, "index.html"))
			c, _ := measure(b, wget, "--no-config", "--quiet", "--recursive", "--level=0", "--max-threads=4",
				"--no-span-hosts", "--no-robots", "--filter-urls", "--accept-regex="+origin,
				"--ignore-tags=img,link,script,object,form", "--output-document=/dev/null", seed)
			return c, 0
		}})
}

// BenchmarkRefresh runs crawl --refresh on the JDK documentation when nothing
// has changed, so that every page is answered with 304. The reference is the
// first crawl of the same site.
func BenchmarkRefresh(b *testing.B) {
	server := serve(b, sites.JDK.Handler(b))
	seed := server.url + "/index.html"
	var db string
	crawl := func() cost {
		db = filepath.Join(b.TempDir(), "crawl.db")
		c, _ := braid(b, db, seed)
		return c
	}
	b.Run("ref-crawl", func(b *testing.B) { repeat(b, crawl) })
	b.Run("braid", func(b *testing.B) {
		if db == "" {
			crawl()
		}
		pages := len(server.pages())
		repeat(b, func() cost {
			before := server.requests.Load()
			c, st := braid(b, db, "--refresh", seed)
			require.GreaterOrEqual(b, int(server.requests.Load()-before), pages)
			require.Empty(b, server.pages(), "pages were downloaded again")
			require.InEpsilon(b, pages, indexed(b, st), 0.01)
			return c
		})
	})
}

// BenchmarkCrawlScale crawls and indexes one copy of the JDK documentation, and
// then ten copies on one host. Each copy's pages have a word of their own, so
// that none is a duplicate. Each size is crawled once, whatever -count says.
func BenchmarkCrawlScale(b *testing.B) {
	for _, copies := range []int{1, 10} {
		var (
			took  cost
			pages int
		)
		b.Run(fmt.Sprintf("%dx/braid", copies), func(b *testing.B) {
			if pages == 0 {
				server := serve(b, sites.Copy(sites.JDK.Handler(b), copies))
				c, st := braid(b, "", server.url)
				took, pages = c, indexed(b, st)
			}
			require.Greater(b, pages, copies*10_000)
			took.report(b)
			b.ReportMetric(float64(pages), "pages")
		})
	}
}
