package search_test

import (
	"bytes"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/programs"
	"github.com/braid/braid/crawler/search"
)

// BenchmarkSearch is one search of the JDK, Python and PostgreSQL documentation
// together, for the count and the top ten with titles and snippets. The words
// are drawn from random pages; "common" has the 50 that are in the most pages,
// and a few combinations such as "of the"; "letter" has one-letter prefixes.
// bleve has the same text in one merged
// segment, with the same word boundaries, BM25, and no stop words, doc values or
// _all field. Both engines must agree on the counts.
func BenchmarkSearch(b *testing.B) { compare(b, allSites, workloads(allSites.pages(b))) }

// BenchmarkSearchJDK is the Search benchmark on the JDK documentation alone, with
// every third query of each kind, common words included, in one mix.
func BenchmarkSearchJDK(b *testing.B) {
	mix := workload{name: "mixed"}
	for _, w := range workloads(jdkAlone.pages(b)) {
		for i := 0; i < len(w.queries); i += 3 {
			mix.queries = append(mix.queries, w.queries[i])
		}
	}
	compare(b, jdkAlone, []workload{mix})
}

func compare(b *testing.B, c corpus, workloads []workload) {
	braid, bleve := c.openEngines(b)
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			for _, q := range w.queries { // this also warms both up
				require.InDelta(b, ask(b, bleve, q).Total, ask(b, braid, q).Total, 1, q)
			}
			for _, e := range []engine{braid, bleve} {
				b.Run(e.name, func(b *testing.B) { timeEach(b, w.queries, func(q string) { ask(b, e, q) }) })
			}
		})
	}
}

// BenchmarkSearchProcess is one whole run of crawler search --json, beside a
// program that does nothing but the same with bleve. The indexes and the term,
// AND, phrase and common queries are those of the Search benchmark.
func BenchmarkSearchProcess(b *testing.B) {
	allSites.openEngines(b)
	var queries []string
	for _, w := range workloads(allSites.pages(b))[:4] {
		queries = append(queries, w.queries[:25]...)
	}
	for _, side := range []struct {
		name, dir string
		args      []string
	}{
		{"braid", "examples/crawler", []string{"search", "--json", "--db", allSites.storePath()}},
		{"bleve", "bench/search/peer/blevesearch", []string{allSites.blevePath()}},
	} {
		program := programs.Build(b, side.dir)
		b.Run(side.name, func(b *testing.B) {
			timeEach(b, queries, func(q string) {
				out, err := exec.CommandContext(b.Context(), program, append(side.args, q)...).Output()
				require.NoError(b, err, q)
				require.True(b, bytes.Contains(out, []byte(`"snippet"`)), q)
			})
		})
	}
}

func ask(b *testing.B, e engine, query string) search.Results {
	results, err := e.search(b.Context(), search.Request{Query: query})
	require.NoError(b, err, query)
	return results
}

// timeEach runs all the queries a whole number of times, so that both sides get
// the same mix, and reports the time for one.
func timeEach(b *testing.B, queries []string, run func(query string)) {
	var times []time.Duration
	runtime.GC() // neither side pays for the other's garbage
	for b.Loop() {
		for _, q := range queries {
			start := time.Now()
			run(q)
			times = append(times, time.Since(start))
		}
	}
	reportTimes(b, times)
}

func reportTimes(b *testing.B, times []time.Duration) {
	var total time.Duration
	for _, t := range times {
		total += t
	}
	slices.Sort(times)
	b.ReportMetric(float64(total)/float64(len(times)), "ns/op")
	b.ReportMetric(float64(times[len(times)/2]), "p50-ns")
	b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
}
