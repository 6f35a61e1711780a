package durable

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
)

var (
	postgresJobs = flag.Int("postgres-jobs", 100_000, "jobs to add and work off on PostgreSQL")
	sqliteJobs   = flag.Int("sqlite-jobs", 10_000, "jobs to add and work off on SQLite")
	depth        = flag.Int("depth", 1_000_000, "jobs queued in the deep case of BenchmarkClaim")
)

const jobsPerAdd = 5000

// compare runs a benchmark on each database, for each implementation that has it.
func compare(b *testing.B, withKeys bool, run func(b *testing.B, open func() queue, jobs int)) {
	for _, c := range []struct {
		name, database string
		jobs, keys     int
	}{
		{"postgres", "postgres", *postgresJobs, 0},
		{"postgres,10000 keys", "postgres", *postgresJobs, 10_000},
		{"sqlite", "sqlite", *sqliteJobs, 0},
	} {
		if c.keys > 0 && !withKeys {
			continue
		}
		b.Run(c.name+"/braid", func(b *testing.B) { run(b, func() queue { return newBraid(b, c.database, c.keys) }, c.jobs) })
		b.Run(c.name+"/river", func(b *testing.B) { run(b, func() queue { return newRiver(b, c.database) }, c.jobs) })
		if c.database == "sqlite" {
			b.Run(c.name+"/goqite", func(b *testing.B) { run(b, func() queue { return newGoqite(b) }, c.jobs) })
		}
	}
}

func fill(q queue, jobs int) {
	for first := 0; first < jobs; first += jobsPerAdd {
		q.add(first, min(first+jobsPerAdd, jobs))
	}
}

func reportRate(b *testing.B, jobs int) {
	b.ReportMetric(float64(b.N*jobs)/b.Elapsed().Seconds(), "jobs/s")
}

// One op adds 100,000 small jobs to an empty queue on PostgreSQL, or 10,000 on
// SQLite, in transactions of 5,000. River uses InsertManyFast, and has no keys.
func BenchmarkAdd(b *testing.B) {
	compare(b, true, func(b *testing.B, open func() queue, jobs int) {
		for b.Loop() {
			b.StopTimer()
			q := open()
			b.StartTimer()
			fill(q, jobs)
		}
		reportRate(b, jobs)
	})
}

// One op is 32 goroutines that each add 50 jobs, one at a time, as the handlers of
// a server would. PostgreSQL's pool has 16 connections, which are open already.
func BenchmarkAddOneByOne(b *testing.B) {
	const callers, each = 32, 50
	compare(b, false, func(b *testing.B, open func() queue, _ int) {
		q := open()
		addAll := func(jobs int) {
			var calls sync.WaitGroup
			for range callers {
				calls.Go(func() {
					for n := range jobs {
						q.add(n, n+1)
					}
				})
			}
			calls.Wait()
		}
		addAll(10)
		for b.Loop() {
			addAll(each)
		}
		reportRate(b, callers*each)
	})
}

// One op starts a worker, runs 100,000 queued jobs that do nothing on PostgreSQL,
// or 10,000 on SQLite, and commits their done marks. Braid has 100 workers, and
// PerKey(1) on the keys. River has 2,000 workers, its shortest fetch cooldown and
// no keys; it keeps finished rows, and the others delete them. goqite receives and
// deletes in a loop.
func BenchmarkWorkOff(b *testing.B) {
	compare(b, true, func(b *testing.B, open func() queue, jobs int) {
		for b.Loop() {
			b.StopTimer()
			q := open()
			fill(q, jobs)
			b.StartTimer()
			q.workOff(jobs)
		}
		reportRate(b, jobs)
	})
}

// The median time from the call that adds one job to its start in a worker of the
// same process, which has been idle for 5 to 10 ms. River and goqite poll every
// millisecond, and River also listens on PostgreSQL.
func BenchmarkLoneJob(b *testing.B) {
	compare(b, false, func(b *testing.B, open func() queue, _ int) {
		q, started := open(), make(chan time.Time, 1)
		q.serve(func() { started <- time.Now() })
		var waits []time.Duration
		for b.Loop() {
			for n := range 100 {
				time.Sleep(5*time.Millisecond + rand.N(5*time.Millisecond))
				added := time.Now()
				q.add(n, n+1)
				waits = append(waits, (<-started).Sub(added))
			}
		}
		reportMedian(b, waits)
	})
}

func reportMedian(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "ns/op")
}

// The median time in which a new worker takes 100 jobs and commits them, with a
// million queued. The reference has ten thousand. The jobs have no keys, or 1,000.
func BenchmarkClaim(b *testing.B) {
	for _, database := range []string{"postgres", "sqlite"} {
		for _, keys := range []int{0, 1000} {
			name := fmt.Sprintf("%s,%d keys/", database, keys)
			b.Run(name+"braid", func(b *testing.B) { claimFrom(b, newBraid(b, database, keys), *depth) })
			b.Run(name+"ref-shallow", func(b *testing.B) { claimFrom(b, newBraid(b, database, keys), 10_000) })
		}
	}
}

func claimFrom(b *testing.B, q braidQueue, depth int) {
	const taken = 100
	fill(q, depth)
	var times []time.Duration
	for b.Loop() {
		for range 15 {
			start := time.Now()
			err := pipeline.Take(q.queue.Stream(), taken).Each(b.Context(), func(context.Context, *durable.Task[payload]) error { return nil })
			times = append(times, time.Since(start))
			require.NoError(b, err)
			q.add(0, taken)
		}
	}
	reportMedian(b, times)
}
