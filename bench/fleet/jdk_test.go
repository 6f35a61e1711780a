package fleet

import (
	"flag"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/sites"
	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/postgres"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Run(m)) }

var stores = []struct {
	name string
	open func(*testing.B) (store.Store, error)
}{
	{"braid", func(b *testing.B) (store.Store, error) { return postgres.Open(b.Context(), pgtest.URL(b)) }},
	{"ref-sqlite", func(b *testing.B) (store.Store, error) {
		return sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "crawl.db"))
	}},
}

var copies = flag.Int("copies", 1, "crawl so many copies of the JDK documentation, to see how costs grow")

func serveJDK(b *testing.B) (seed string) {
	server := httptest.NewServer(sites.Copy(sites.JDK.Handler(b), *copies))
	b.Cleanup(server.Close)
	return server.URL
}

// crawl fills st with default settings, and returns the number of pages.
func crawl(b *testing.B, st store.Store, seed string) int {
	c, err := crawler.New(crawler.Config{Seeds: []string{seed}})
	require.NoError(b, err)
	require.NoError(b, c.Run(b.Context(), st))
	counts, err := st.Counts(b.Context())
	require.NoError(b, err)
	require.Greater(b, counts.Outcomes[store.OK], *copies*10_000)
	return counts.Outcomes[store.OK]
}

// One op crawls and indexes the JDK documentation from loopback into an empty
// PostgreSQL database, in one process with default settings. The database has
// its default settings and shares the machine. The reference is the same crawl
// into SQLite.
func BenchmarkPostgresCrawl(b *testing.B) {
	seed := serveJDK(b)
	for _, kind := range stores {
		b.Run("jdk/"+kind.name, func(b *testing.B) {
			pages := 0
			for b.Loop() {
				b.StopTimer()
				st, err := kind.open(b)
				require.NoError(b, err)
				b.StartTimer()
				pages += crawl(b, st, seed)
				require.NoError(b, st.Close())
			}
			b.ReportMetric(float64(pages)/b.Elapsed().Seconds(), "pages/s")
		})
	}
}

// One op crawls the JDK documentation while PostgreSQL times its functions. locked-ns
// is the time for each page that a commit spends under the lock which all
// workers share, and bytes/page the size of all tables and indexes.
func BenchmarkPostgresCostPerPage(b *testing.B) {
	seed := serveJDK(b)
	b.Run("jdk/braid", func(b *testing.B) {
		for b.Loop() {
			url := pgtest.URL(b)
			st, err := postgres.Open(b.Context(), url+"&track_functions=pl")
			require.NoError(b, err)
			pages := float64(crawl(b, st, seed))
			require.NoError(b, st.Close())

			conn, err := pgx.Connect(b.Context(), url)
			require.NoError(b, err)
			var others int
			var lockedMillis, bytes float64
			for others = 1; others > 0; { // a backend reports its times as it exits
				require.NoError(b, conn.QueryRow(b.Context(), `
					SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend' AND datname = current_database()`).Scan(&others))
			}
			require.NoError(b, conn.QueryRow(b.Context(), `
				SELECT (SELECT total_time FROM pg_stat_user_functions WHERE funcname = 'finish'),
					(SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables)`).Scan(&lockedMillis, &bytes))
			require.NoError(b, conn.Close(b.Context()))
			b.ReportMetric(lockedMillis*1e6/pages, "locked-ns")
			b.ReportMetric(bytes/pages, "bytes/page")
		}
	})
}

// One op is the median search, for the top ten with snippets, of the JDK
// documentation in PostgreSQL straight after its crawl. The 200 queries of a
// kind are cut from random places in the pages' text, so common words come as
// often as they are written. The reference is the same queries on SQLite, which
// must find as many pages.
func BenchmarkPostgresSearch(b *testing.B) {
	seed := serveJDK(b)
	filled := make([]store.Store, len(stores))
	for i, kind := range stores {
		st, err := kind.open(b)
		require.NoError(b, err)
		defer st.Close()
		crawl(b, st, seed)
		filled[i] = st
	}
	pairs := wordPairs(b, filled[len(filled)-1], 200)

	for _, form := range []struct {
		name  string
		query func(first, second string) string
	}{
		{"term", func(first, _ string) string { return first }},
		{"and", func(first, second string) string { return first + " " + second }},
		{"phrase", func(first, second string) string { return `"` + first + " " + second + `"` }},
		{"prefix", func(first, _ string) string { return string([]rune(first)[:min(3, len([]rune(first)))]) + "*" }},
	} {
		totals := map[string]int{}
		for i, kind := range stores {
			b.Run(form.name+"/"+kind.name, func(b *testing.B) {
				var times []time.Duration
				for b.Loop() {
					for _, pair := range pairs {
						query := form.query(pair[0], pair[1])
						start := time.Now()
						results, err := filled[i].Search(b.Context(), search.Request{Query: query})
						times = append(times, time.Since(start))
						require.NoError(b, err)
						if total, ok := totals[query]; ok {
							require.Equal(b, total, results.Total, query)
						}
						totals[query] = results.Total
					}
				}
				slices.Sort(times)
				b.ReportMetric(float64(times[len(times)/2]), "ns/op")
				b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
			})
		}
	}
}

// wordPairs returns neighbouring words from n pages.
func wordPairs(b *testing.B, st store.Reader, n int) (pairs [][2]string) {
	random := rand.New(rand.NewPCG(1, 2))
	for page, err := range st.Pages(b.Context(), store.Filter{Outcome: store.OK}) {
		require.NoError(b, err)
		if words := search.Words(page.Text); len(words) > 1 {
			at := random.IntN(len(words) - 1)
			pairs = append(pairs, [2]string{strings.Clone(words[at]), strings.Clone(words[at+1])})
		}
	}
	random.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	return pairs[:n]
}
