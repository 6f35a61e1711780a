// Joined prices orders on one pipeline whose parts are joined by primitives. A
// slot brings the orders in, a lock guards a price list that changes meanwhile,
// and a rendezvous swaps full pages of the bill for printed ones, so that two
// buffers serve for any number of orders.
//
//	go run ./examples/joined
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/rendezvous"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/slot"
)

func main() {
	if err := bill(context.Background(), os.Stdout, 9); err != nil {
		log.Fatal(err)
	}
}

type shop struct {
	lock  rwlock.WriterFirst
	price int
}

func bill(ctx context.Context, out io.Writer, orders int) error {
	counter := slot.New[int]()
	writer, printer := rendezvous.Pair[[]byte, []byte]()
	s := &shop{price: 10}
	g, ctx := errgroup.WithContext(ctx)

	g.Go(func() error {
		defer counter.Close()
		return s.takeOrders(ctx, counter, orders)
	})
	g.Go(func() error {
		defer writer.Close()
		lines := pipeline.Map(received(counter.Take), s.quote, pipeline.Workers(4))
		var page []byte
		return pipeline.Batch(lines, 4, time.Second).Each(ctx, func(ctx context.Context, lines []string) (err error) {
			page = page[:0]
			for _, line := range lines {
				page = append(page, line...)
			}
			page, err = writer.Meet(ctx, page)
			return err
		})
	})
	g.Go(func() error {
		var page []byte
		pages := received(func(ctx context.Context) ([]byte, error) { return printer.Meet(ctx, page) })
		return pages.Each(ctx, func(_ context.Context, full []byte) error {
			page = full
			_, err := fmt.Fprintf(out, "%s\n", page)
			return err
		})
	})
	return g.Wait()
}

// takeOrders raises the price after every third order.
func (s *shop) takeOrders(ctx context.Context, counter *slot.Slot[int], orders int) error {
	for order := 1; order <= orders; order++ {
		if err := counter.Put(ctx, order); err != nil {
			return err
		}
		if order%3 == 0 {
			if err := s.lock.Lock(ctx); err != nil {
				return err
			}
			s.price++
			s.lock.Unlock()
		}
	}
	return nil
}

func (s *shop) quote(ctx context.Context, order int) (string, error) {
	if err := s.lock.RLock(ctx); err != nil {
		return "", err
	}
	defer s.lock.RUnlock()
	return fmt.Sprintf("order %d costs %d\n", order, s.price), nil
}

// received is the stream of what next returns until the other side closes.
func received[T any](next func(context.Context) (T, error)) pipeline.Stream[T] {
	return pipeline.From(func(ctx context.Context, emit func(T) error) error {
		for {
			item, err := next(ctx)
			if errors.Is(err, slot.ErrClosed) || errors.Is(err, rendezvous.ErrClosed) {
				return nil
			}
			if err == nil {
				err = emit(item)
			}
			if err != nil {
				return err
			}
		}
	})
}
