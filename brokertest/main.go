// Brokertest runs the pipeline of examples/consumer on NATS JetStream. Its tests
// start a broker, and then stop, fail and kill this program as a real process.
// It is a module of its own so that Braid does not depend on NATS.
//
//	brokertest URL STREAM CONSUMER FILE
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/braid/braid/examples/consumer/events"
	"github.com/braid/braid/pipeline"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: brokertest URL STREAM CONSUMER FILE")
	}
	signalled, restore := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(signalled, restore) // a second signal kills the process
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3], os.Args[4], signalled.Done()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url, stream, name, path string, stop <-chan struct{}) error {
	conn, err := nats.Connect(url, nats.Timeout(30*time.Second))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.Consumer(ctx, stream, name)
	if err != nil {
		return err
	}
	store, err := events.Open(path)
	if err != nil {
		return err
	}
	saved, err := events.Consume(ctx, deliveries(consumer), store.Save, stop)
	fmt.Println(saved, "saved")
	return errors.Join(err, conn.Flush(), store.Close()) // the client buffers acknowledgements
}

// prefetch is how many messages the client asks for ahead of the pipeline.
const prefetch = 2000

// deliveries ends only when it has emitted all that the client has fetched, which
// the broker would otherwise keep from other consumers until its AckWait is over.
func deliveries(consumer jetstream.Consumer) pipeline.Stream[events.Message] {
	return pipeline.From(func(ctx context.Context, emit func(events.Message) error) error {
		messages, err := consumer.Messages(jetstream.PullMaxMessages(prefetch))
		if err != nil {
			return err
		}
		defer messages.Stop()
		defer context.AfterFunc(ctx, messages.Drain)()
		for {
			m, err := messages.Next()
			if errors.Is(err, jetstream.ErrMsgIteratorClosed) && ctx.Err() != nil {
				return nil
			} else if err != nil {
				return err
			}
			_ = emit(m) // Track reports m even if this fails, and then ctx ends too
		}
	})
}
