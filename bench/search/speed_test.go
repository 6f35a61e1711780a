package search_test

import (
	"bytes"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/programs"
	"github.com/braid/braid/bench/internal/sites"
	"github.com/braid/braid/crawler/search"
)

// BenchmarkSearch is the median search of the JDK, Python and PostgreSQL
// documentation together, for the count and the top ten with titles and snippets.
// The words are drawn from random pages. "common" has the 50 that are in the most
// pages, and a few combinations such as "of the"; "letter" has one-letter prefixes;
// "typo" has two letters of a word swapped; "question" is "how do I" and two words.
// bleve has the same text in one merged segment, with the same word boundaries,
// BM25, and no stop words, doc values or _all field. It looks for no other forms of
// a word, is spared the question words, and is told which words are typos. Both
// engines must agree on the count for the exact words.
func BenchmarkSearch(b *testing.B) {
	braid, bleve := allSites.openEngines(b)
	for _, w := range workloads(allSites.pages(b)) {
		b.Run(w.name, func(b *testing.B) {
			peerQueries := w.forPeer()
			for i, q := range w.queries { // this also warms both up
				found, peerFound := ask(b, braid, q).Total, ask(b, bleve, peerQueries[i]).Total
				if w.name != "typo" { // for which the engines choose different words
					require.InDelta(b, peerFound, ask(b, braid, quoted(peerQueries[i])).Total, 1, q)
				}
				if w.name != "exclusion" {
					require.Positive(b, min(found, peerFound), q)
				}
			}
			b.Run(braid.name, func(b *testing.B) { timeEach(b, w.queries, func(q string) { ask(b, braid, q) }) })
			b.Run(bleve.name, func(b *testing.B) { timeEach(b, peerQueries, func(q string) { ask(b, bleve, q) }) })
		})
	}
}

// quoted returns a query for exactly the words of q.
func quoted(q string) string {
	if strings.ContainsAny(q, `"*`) {
		return q
	}
	return anyWord.ReplaceAllString(q, `"$0"`)
}

var anyWord = regexp.MustCompile(`[^ -]+`)

// BenchmarkSearchScale is the median search of ten copies of the JDK documentation,
// after a refresh has replaced a tenth of their pages. The reference is one copy,
// freshly crawled. The queries are every fourth of each kind in the Search
// benchmark, drawn from that copy. The mean shows what the costly ones take.
func BenchmarkSearchScale(b *testing.B) {
	one, ten := corpus{name: "1x"}, corpus{name: "10x"}
	for copies, c := range map[int]corpus{1: one, 10: ten} {
		if !missing(c.storePath()) {
			continue
		}
		site := sites.Copy(sites.JDK.Handler(b), copies)
		server := httptest.NewServer(site)
		b.Cleanup(server.Close)
		if c.crawl(b, server.URL); copies > 1 {
			site.Revise()
			c.crawl(b, "--refresh", server.URL)
		}
	}
	var queries []string
	for _, w := range workloads(one.pages(b)) {
		for i := 0; i < len(w.queries); i += 4 {
			queries = append(queries, w.queries[i])
		}
	}
	small, large := engine{"ref-1x", one.openStore(b).Search}, engine{"braid", ten.openStore(b).Search}
	require.InEpsilon(b, ask(b, small, "copya").Total, ask(b, large, `"revised"`).Total, 0.1)
	for _, e := range []engine{large, small} {
		for _, q := range queries { // to warm it up
			ask(b, e, q)
		}
		b.Run(e.name, func(b *testing.B) { timeEach(b, queries, func(q string) { ask(b, e, q) }) })
	}
}

// BenchmarkSearchProcess is the median whole run of crawler search --json, beside a
// program that does nothing but the same with bleve. The indexes and the term,
// AND, phrase and common queries are those of the Search benchmark.
func BenchmarkSearchProcess(b *testing.B) {
	allSites.openEngines(b)
	var queries []string
	for _, w := range workloads(allSites.pages(b))[:4] {
		queries = append(queries, w.queries[:10]...)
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
// the same mix, and reports the median time as ns/op.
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
	b.ReportMetric(float64(total)/float64(len(times)), "mean-ns")
	b.ReportMetric(float64(times[len(times)/2]), "ns/op")
	b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
}
