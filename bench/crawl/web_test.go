//go:build linux

package crawl

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
)

// BenchmarkSlowHosts crawls and indexes 50 hosts of 100 pages each, which take
// 50 ms to answer any request, with default settings. of-limit-% is the rate as
// a share of what the workers allow: one request each every 50 ms.
func BenchmarkSlowHosts(b *testing.B) {
	const hosts, pages, delay = 50, 100, 50 * time.Millisecond
	var seeds []string
	for range hosts {
		seeds = append(seeds, serve(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(delay)
			n, err := strconv.Atoi(r.URL.Path[1:])
			if err != nil {
				http.NotFound(w, r)
				return
			}
			fmt.Fprintf(w, "<title>Page %d of %s</title>%s", n, r.Host, strings.Repeat("<p>Some words of text.", 200))
			for child := 10*n + 1; child <= 10*n+10 && child < pages; child++ {
				fmt.Fprintf(w, `<a href="%d">next</a>`, child)
			}
		})).url+"/0")
	}
	b.Run("braid", func(b *testing.B) {
		elapsed := repeat(b, func() cost {
			c, st := braid(b, "", seeds...)
			require.Equal(b, hosts*pages, indexed(b, st))
			return c
		})
		limit := hosts * (pages + 1) * delay / crawler.DefaultWorkers // robots.txt is the one more
		b.ReportMetric(100*limit.Seconds()/elapsed.Seconds(), "of-limit-%")
	})
}

// BenchmarkAwkwardSite crawls a site that has all of these at once, with
// default settings but for a timeout of 3 s: four pages and a sitemap that
// expand to 1 GiB, four bodies that never end, one that drips, a page with
// 50,000 links, a redirect loop and three endless spaces of URLs. The figure
// that matters is the peak of memory.
func BenchmarkAwkwardSite(b *testing.B) {
	origin := serve(b, awkwardSite(b)).url
	b.Run("braid", func(b *testing.B) {
		repeat(b, func() cost {
			c, st := braid(b, "", "--timeout", "3s", origin)
			record := func(path string) store.Page {
				for page, err := range st.Pages(b.Context(), store.Filter{URL: origin + path}) {
					require.NoError(b, err)
					return page
				}
				return store.Page{}
			}
			for path, want := range map[string]store.Outcome{
				"/bomb?0": store.Truncated, "/endless?0": store.Truncated, "/drip": store.Truncated, "/plain": store.OK,
			} {
				require.Equal(b, want, record(path).Outcome, path)
			}
			require.Len(b, record("/many").Links, 50_000)
			return c
		})
	})
}

// BenchmarkHugePages crawls and indexes four pages of 31 MiB, just under the
// limit on size, that are nothing but words, no two alike. The figure that
// matters is the peak of memory.
func BenchmarkHugePages(b *testing.B) {
	const pages = 4
	var text []byte
	for i := 0; len(text) < 31<<20; i++ {
		text = fmt.Appendf(text, "word%d ", i)
	}
	origin := serve(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<title>%s</title>", r.URL.Path)
		if r.URL.Path != "/robots.txt" {
			_, _ = w.Write(text) // the count of indexed pages would show a failure
		}
	})).url
	var seeds []string
	for i := range pages {
		seeds = append(seeds, fmt.Sprint(origin, "/", i))
	}
	b.Run("braid", func(b *testing.B) {
		repeat(b, func() cost {
			c, st := braid(b, "", seeds...)
			require.Equal(b, pages, indexed(b, st))
			return c
		})
	})
}

func awkwardSite(b *testing.B) http.Handler {
	gigabyteOf := func(text string) []byte {
		var member bytes.Buffer
		w := gzip.NewWriter(&member)
		_, err := w.Write(bytes.Repeat([]byte(text), 1<<20/len(text)))
		require.NoError(b, err)
		require.NoError(b, w.Close())
		return bytes.Repeat(member.Bytes(), 1024)
	}
	pageBomb, sitemapBomb := gigabyteOf("<p>many words of text "), gigabyteOf("<url> </url>")

	mux := http.NewServeMux()
	link := func(w http.ResponseWriter, format string, args ...any) {
		fmt.Fprintf(w, `<a href="%s">link</a>`, fmt.Sprintf(format, args...))
	}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		for i := range 4 {
			link(w, "bomb?%d", i)
			link(w, "endless?%d", i)
		}
		for _, path := range strings.Fields("drip many loop month/1 a/ grow?x plain") {
			link(w, "%s", path)
		}
	})
	mux.HandleFunc("/robots.txt", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "Sitemap: http://%s/sitemap.xml.gz\n", r.Host)
	})
	mux.HandleFunc("/sitemap.xml.gz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(sitemapBomb) })
	mux.HandleFunc("/bomb", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(pageBomb)
	})
	mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		for chunk := strings.Repeat("<p>on and on "+r.URL.RawQuery, 4096); r.Context().Err() == nil; {
			fmt.Fprint(w, chunk)
		}
	})
	mux.HandleFunc("/drip", func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			fmt.Fprint(w, "<p>drip")
			w.(http.Flusher).Flush()
		}
	})
	mux.HandleFunc("/many", func(w http.ResponseWriter, _ *http.Request) {
		for i := range 50_000 {
			link(w, "http://elsewhere.invalid/%d", i) // out of scope, so never requested
		}
	})
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.HandleFunc("/month/{n}", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n"))
		link(w, "%d", n+1)
	})
	mux.HandleFunc("/a/", func(w http.ResponseWriter, _ *http.Request) { link(w, "a/") })
	mux.HandleFunc("/grow", func(w http.ResponseWriter, r *http.Request) { link(w, "?%s&amp;x", r.URL.RawQuery) })
	mux.HandleFunc("/plain", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>An ordinary page.") })
	return mux
}
