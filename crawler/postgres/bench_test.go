package postgres

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgtest"
)

// One op gives back four hosts, leases four others and reads 32 URLs of each.
// The queue has 100 URLs a host, so both URLs and hosts grow a hundredfold
// between the cases. It is filled through Commit and not analysed or vacuumed.
func BenchmarkPostgresClaim(b *testing.B) {
	for _, queued := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprintf("queued=%d/braid", queued), func(b *testing.B) {
			s := mustOpen(b, pgtest.URL(b))
			w := join(b, s)
			start := time.Now()
			const perPage = 10_000
			for page := range queued / perPage {
				links := make([]string, perPage)
				for i := range links {
					links[i] = fmt.Sprintf("http://h%d-%d.test/articles/%d.html", page, i%100, i)
				}
				w.seed(fmt.Sprint("http://seed.test/", page))
				demand := store.Demand{More: map[string]int{"seed.test": 1}}
				if page == 0 {
					demand = store.Demand{Hosts: 1, PerHost: 1}
				}
				w.commit(visited(w.claim(demand).Tasks[0], "", links...))
			}
			filling := time.Since(start)

			demand := store.Demand{Hosts: 4, PerHost: 32, Release: map[string]time.Duration{}}
			for b.Loop() {
				supply := w.claim(demand)
				require.Len(b, supply.Tasks, 4*32)
				clear(demand.Release)
				for _, host := range supply.Hosts {
					demand.Release[host.Name] = 0
				}
			}
			b.ReportMetric(float64(queued)/filling.Seconds(), "queued/s")
			b.ReportMetric(float64(number(b, s, "SELECT pg_total_relation_size('urls') + pg_total_relation_size('queue')")/queued), "bytes/url")
		})
	}
}
