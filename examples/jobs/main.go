// Jobs counts the primes below a limit, in durable jobs. Kill it however you
// like and start it again, or start several at once: each job adds to the total
// exactly once. Delete the file, or use another database, to begin anew.
//
//	go run ./examples/jobs
//	go run ./examples/jobs -postgres postgres://user@host/database
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/big"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
)

// A span is a job: the numbers from From to before To.
type span struct{ From, To int64 }

const spans = 100

func main() {
	file := flag.String("sqlite", "primes.db", "the SQLite `file`")
	url := flag.String("postgres", "", "use the PostgreSQL database at this `URL` instead")
	below := flag.Int64("below", 20_000_000, "the `limit`, for a count that has not begun")
	flag.Parse()
	log.SetFlags(0)

	// A signal lets the running jobs finish. A second one kills the process as usual.
	signalled, restore := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(signalled, restore)

	ctx := context.Background()
	open, source := openSQLite, *file
	if *url != "" {
		open, source = openPostgres, *url
	}
	db, err := open(ctx, source)
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(count(ctx, db, *below, signalled.Done(), os.Stdout), db.Close()); err != nil {
		log.Fatal(err)
	}
}

func count(ctx context.Context, db database, below int64, stop <-chan struct{}, out io.Writer) error {
	// The short TTL frees the jobs of a killed process soon.
	queue, err := durable.Open[span](ctx, db, "primes", durable.TTL(3*time.Second))
	if err != nil {
		return err
	}
	jobs := make([]durable.Job[span], spans)
	for i := range int64(spans) {
		jobs[i].Value = span{below * i / spans, below * (i + 1) / spans}
	}
	if err := db.begin(ctx, below, queue, jobs); err != nil {
		return err
	}

	counted := pipeline.Map(queue.UntilEmpty(), func(ctx context.Context, task *durable.Task[span]) (string, error) {
		primes := primesIn(task.Value)
		if err := db.addToTotal(ctx, primes, task); err != nil {
			task.Fail(err) // this job is tried again, and the others go on
			return fmt.Sprintf("%v failed: %v", task.Value, err), nil
		}
		return fmt.Sprintf("%d to %d: %d primes (attempt %d)", task.Value.From, task.Value.To, primes, task.Attempt), nil
	}, pipeline.Workers(runtime.GOMAXPROCS(0)), pipeline.Unordered())

	err = pipeline.Until(counted, stop).Each(ctx, func(_ context.Context, line string) error {
		_, err := fmt.Fprintln(out, line)
		return err
	})
	if err != nil {
		return err
	}
	return report(ctx, db, queue, out)
}

func primesIn(s span) (primes int64) {
	var candidate big.Int
	for n := s.From; n < s.To; n++ {
		if candidate.SetInt64(n).ProbablyPrime(0) { // which is exact below 2⁶⁴
			primes++
		}
	}
	return primes
}

func report(ctx context.Context, db database, queue *durable.Queue[span], out io.Writer) error {
	left, err := queue.Counts(ctx)
	if err != nil {
		return err
	}
	if left != (durable.Counts{}) {
		_, err = fmt.Fprintf(out, "stopped with %d jobs queued, %d running and %d dead\n", left.Queued, left.Running, left.Dead)
		return err
	}
	below, total, err := db.total(ctx)
	if err == nil {
		_, err = fmt.Fprintf(out, "there are %d primes below %d\n", total, below)
	}
	return err
}
