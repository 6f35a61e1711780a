package main

import (
	"encoding/xml"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpeedupIsOfMediansAndOverTheFastestPeer(t *testing.T) {
	s := &suite{dir: "lock", benchmarks: []*benchmark{{name: "Lock", method: "Takes a lock.\n"}, {name: "Absent"}}}
	require.NoError(t, s.read(`cpu: Some CPU
BenchmarkLock/threads-8/braid-2      	10	   900 ns/op	  2500 p99-ns	 0 allocs/op
BenchmarkLock/threads-8/braid-2      	10	   400 ns/op	  2500 p99-ns	 0 allocs/op
BenchmarkLock/threads-8/braid-2      	10	   500 ns/op	  2500 p99-ns	 0 allocs/op
BenchmarkLock/threads-8/slow-2       	10	 9000000 ns/op	 12345 allocs/op
BenchmarkLock/threads-8/quick-2      	10	  1250 ns/op
BenchmarkLock/threads-8/ref-mutex-2  	10	     4.25 ns/op
PASS
`))
	tables := writeTables([]*suite{s})
	assert.Contains(t, tables, "| threads-8 | 500 ns<br>2.5 µs p99 | 9 ms<br>12345 allocs/op | 1.25 µs | 4.25 ns | **2.5×** |\n")
	assert.Contains(t, tables, "Some CPU, GOMAXPROCS 2")
	assert.Contains(t, tables, "Skipped in this run.")

	kept := &suite{dir: s.dir, machine: s.machine, kept: sectionOf(tables+"\n## next\n", s.dir)}
	assert.Equal(t, tables, writeTables([]*suite{kept}))

	var svg struct {
		Dots []string `xml:"circle>title"`
	}
	require.NoError(t, xml.Unmarshal([]byte(drawChart(readSpeedups(tables))), &svg))
	assert.Equal(t, []string{"threads-8 2.5×"}, svg.Dots)
}

func TestQuotesShowTheRangeOfTheirCases(t *testing.T) {
	tables := []table{{name: "Lock", rows: []row{{"2, idle", 3.8}, {"2, busy", 0.9}, {"64, idle", 12}}}}
	text, err := requote(`[1×](benchmarks.md#lock) [1×](docs/benchmarks.md#lock "busy") [the table](benchmarks.md#lock)`, tables)
	require.NoError(t, err)
	assert.Equal(t, `[0.9–12×](benchmarks.md#lock) [0.9×](docs/benchmarks.md#lock "busy") [the table](benchmarks.md#lock)`, text)

	for _, stale := range []string{`[1×](benchmarks.md#gone)`, `[1×](benchmarks.md#lock "gone")`} {
		_, err = requote(stale, tables)
		require.ErrorContains(t, err, stale)
	}
}

func TestTheManualQuotesTheCurrentResults(t *testing.T) {
	t.Chdir("..")
	results, err := os.ReadFile(resultsPage)
	require.NoError(t, err)
	for _, name := range quotingPages {
		page, err := os.ReadFile(name)
		require.NoError(t, err)
		current, err := requote(string(page), readSpeedups(string(results)))
		require.NoError(t, err)
		assert.Equal(t, current, string(page))
	}
}
