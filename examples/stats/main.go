// Stats runs a pipeline with one slow stage, publishes its snapshot through
// expvar at /debug/vars on loopback, and prints it at the end.
//
//	go run ./examples/stats [-for 10s]
package main

import (
	"context"
	"expvar"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"text/tabwriter"
	"time"

	"github.com/braid/braid/pipeline"
)

func main() {
	duration := flag.Duration("for", 10*time.Second, "how long to run")
	flag.Parse()

	var monitor pipeline.Monitor
	expvar.Publish("pipeline", expvar.Func(func() any { return monitor.Snapshot() }))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(http.Serve(listener, nil)) }()
	fmt.Printf("live at http://%s/debug/vars\n\n", listener.Addr())

	if err := run(os.Stdout, &monitor, *duration); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, monitor *pipeline.Monitor, duration time.Duration) error {
	orders := pipeline.FromSeq(func(yield func(int) bool) {
		for id := 0; yield(id); id++ {
		}
	}).Named("orders")
	priced := pipeline.Map(orders, taking(2*time.Millisecond), pipeline.Workers(4)).Named("price")
	charged := pipeline.Map(priced, taking(10*time.Millisecond), pipeline.Workers(8)).Named("charge")

	stop := make(chan struct{})
	time.AfterFunc(duration, func() { close(stop) })
	if err := pipeline.Until(charged, stop).Observe(monitor).Drain(context.Background()); err != nil {
		return err
	}

	snapshot := monitor.Snapshot()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "stage\tworkers\tin\tout\tbusy\tblocked")
	for _, s := range snapshot.Stages {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%.1fs\t%.1fs\n", s.Name, s.Workers, s.In, s.Out, s.Busy.Seconds(), s.Blocked.Seconds())
	}
	if slowest, ok := snapshot.Bottleneck(); ok {
		fmt.Fprintln(table, "\nbottleneck:", slowest.Name)
	}
	return table.Flush()
}

// taking stands in for a call to another service.
func taking(d time.Duration) pipeline.Func[int, int] {
	return func(_ context.Context, id int) (int, error) {
		time.Sleep(d)
		return id, nil
	}
}
