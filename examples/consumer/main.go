// Consumer saves a broker's messages in SQLite, and acknowledges only those that
// it has written or dropped on purpose. On SIGTERM or Ctrl-C it takes no more,
// and finishes those it has.
//
//	go run ./examples/consumer [-db events.db] [-messages 3000]
//
// The pipeline is [events.Consume]. Here a stand-in for a broker feeds it, and in
// the repository's brokertest module NATS JetStream does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/braid/braid/examples/consumer/events"
	"github.com/braid/braid/pipeline"
)

func main() {
	path := flag.String("db", "events.db", "the SQLite `file`")
	messages := flag.Int("messages", 3000, "how many the broker has, at one a millisecond")
	flag.Parse()

	store, err := events.Open(*path)
	if err != nil {
		log.Fatal(err)
	}
	// The signal stops the source. It must not cancel the run, which would hand
	// back the messages on their way.
	signalled, restore := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(signalled, restore) // a second signal kills the process

	fmt.Printf("consuming %d messages; Ctrl-C stops early\n", *messages)
	err = run(context.Background(), os.Stdout, &broker{backlog: *messages}, store, signalled.Done())
	if err := errors.Join(err, store.Close()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, b *broker, store events.Store, stop <-chan struct{}) error {
	saved, err := events.Consume(ctx, pipeline.From(b.deliver), store.Save, stop)
	fmt.Fprintf(out, "%d delivered, %d saved, %d acknowledged, %d handed back\n", b.delivered, saved, b.acked, b.handedBack)
	return err
}
