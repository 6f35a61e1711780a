// Scaling prints how a parallel Map speeds up with the processors of this machine,
// beside plain channels and other libraries. In the folder bench:
//
//	go run ./pipeline/scaling
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/braid/braid/bench/pipeline/internal/parallel"
	"github.com/braid/braid/pipeline"
)

func main() {
	each := flag.Duration("time", 20*time.Millisecond, "computing for each processor in one measurement")
	flag.Parse()
	if err := printTable(context.Background(), os.Stdout, runtime.GOMAXPROCS(0), *each); err != nil {
		log.Fatal(err)
	}
}

func printTable(ctx context.Context, out io.Writer, maxProcs int, each time.Duration) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	fmt.Fprint(out, "Speed as a multiple of a plain loop's, with one worker for each processor.\n",
		"roomy is Braid with a Capacity of 256 for each worker.\n")
	for _, d := range parallel.Durations {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintf(table, "\n%v an item\nprocessors\t", d)
		for _, impl := range implementations(1) {
			fmt.Fprint(table, impl.Name, "\t")
		}
		for _, procs := range doublings(maxProcs) {
			runtime.GOMAXPROCS(procs)
			// The limit on items keeps the peers that queue them all within memory.
			job := parallel.Job{Items: upTo(min(1<<18, 1+procs*int(each/d))), Work: parallel.Compute(d), Workers: procs}
			speeds, err := measure(ctx, job)
			if err != nil {
				return err
			}
			fmt.Fprint(table, "\n", procs, "\t")
			for _, speed := range speeds {
				fmt.Fprintf(table, "%.2f\t", speed)
			}
		}
		fmt.Fprintln(table)
		if err := table.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func implementations(workers int) []parallel.Implementation {
	roomy := parallel.Implementation{Name: "roomy", Run: parallel.BraidMap(pipeline.Unordered(), pipeline.Capacity(256*workers))}
	return slices.Insert(slices.Clone(parallel.Unordered), 1, roomy)
}

// measure returns the speed of each implementation as a multiple of a plain loop's.
func measure(ctx context.Context, job parallel.Job) (speeds []float64, _ error) {
	var want int
	loop := fastestOfThree(func() {
		want = 0
		for _, n := range job.Items {
			want += job.Work(n)
		}
	})
	for _, impl := range implementations(job.Workers) {
		var got int
		var err error
		took := fastestOfThree(func() { got, err = impl.Run(ctx, job) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", impl.Name, err)
		}
		if got != want {
			return nil, fmt.Errorf("%s gave the sum %d, not %d", impl.Name, got, want)
		}
		speeds = append(speeds, float64(loop)/float64(took))
	}
	return speeds, nil
}

func fastestOfThree(f func()) time.Duration {
	var times [3]time.Duration
	for i := range times {
		runtime.GC()
		start := time.Now()
		f()
		times[i] = time.Since(start)
	}
	return slices.Min(times[:])
}

// doublings returns the powers of two below limit, and limit.
func doublings(limit int) (counts []int) {
	for n := 1; n < limit; n *= 2 {
		counts = append(counts, n)
	}
	return append(counts, limit)
}

func upTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}
