package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/bench/internal/programs"
	"github.com/braid/braid/crawler/postgres"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgtest"
)

// One op crawls and indexes 40 loopback hosts of 100 pages, which take 50 ms
// each to answer, into an empty database. Four processes of the command, each
// with --workers 16, start together and are timed until the last has exited.
// The reference is one such process.
func BenchmarkFleet(b *testing.B) {
	const hosts, pages = 40, 100
	command := programs.Crawler(b)

	var served atomic.Int64
	site := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond)
		page, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil {
			http.NotFound(w, r)
			return
		}
		served.Add(1)
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "<title>Page %d of %s</title>", page, r.Host)
		for word := range 200 {
			fmt.Fprintf(w, "word%d ", (page*31+word*word)%5000)
		}
		for link := range 10 {
			fmt.Fprintf(w, `<a href="%d">more</a> `, (page*10+link)%pages)
		}
	})
	args := []string{"crawl", "--workers", "16"}
	for range hosts {
		server := httptest.NewServer(site)
		defer server.Close()
		args = append(args, server.URL+"/0")
	}

	for _, fleet := range []struct {
		name      string
		processes int
	}{{"braid", 4}, {"ref-one-process", 1}} {
		b.Run(fleet.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				db := pgtest.URL(b)
				served.Store(0)
				b.StartTimer()
				var group errgroup.Group
				for range fleet.processes {
					group.Go(exec.Command(command, append([]string{"--db", db}, args...)...).Run)
				}
				require.NoError(b, group.Wait())

				b.StopTimer()
				st, err := postgres.OpenExisting(b.Context(), db)
				require.NoError(b, err)
				counts, err := st.Counts(b.Context())
				require.NoError(b, err)
				require.NoError(b, st.Close())
				require.Equal(b, hosts*pages, counts.Outcomes[store.OK])
				require.EqualValues(b, hosts*pages, served.Load(), "each page is requested once")
				b.StartTimer()
			}
			b.ReportMetric(float64(b.N*hosts*pages)/b.Elapsed().Seconds(), "pages/s")
		})
	}
}
