package main

import (
	"encoding/xml"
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
	require.NoError(t, xml.Unmarshal([]byte(drawChart(tables)), &svg))
	assert.Equal(t, []string{"threads-8 2.5×"}, svg.Dots)
}
