//go:build unix

package treesem

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkTreesemIdle leaves five nodes on loopback alone, with the default
// TTL. One op is two seconds of that, and core-%/node is the CPU time of their
// process, as a percentage of one core, divided by five.
func BenchmarkTreesemIdle(b *testing.B) {
	b.Run("braid", func(b *testing.B) {
		nodes, _ := line(b, 5, Config{Units: maxUnits})
		require.NoError(b, acquire(b, nodes[4], 1).Release())
		before := cpuTime(b)
		for b.Loop() {
			time.Sleep(2 * time.Second)
		}
		b.ReportMetric(100*float64(cpuTime(b)-before)/float64(b.Elapsed())/5, "core-%/node")
	})
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
