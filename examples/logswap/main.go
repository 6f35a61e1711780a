// Logswap writes a log through two buffers. A service fills one while a flusher
// drains the other, and they swap at a rendezvous. The swap happens for both or
// for neither, so a cancellation cannot lose a buffer between them.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/rendezvous"
)

type party = rendezvous.Party[*bytes.Buffer, *bytes.Buffer]

func serve(ctx context.Context, flusher *party) (err error) {
	defer flusher.Close()
	filling := new(bytes.Buffer)
	for batch := range 3 {
		for request := range 2 {
			fmt.Fprintf(filling, "batch %d, request %d\n", batch, request)
		}
		if filling, err = flusher.Meet(ctx, filling); err != nil {
			return err
		}
	}
	return nil
}

func flush(ctx context.Context, service *party) error {
	defer service.Close() // so that a failed write does not leave the service waiting
	drained := new(bytes.Buffer)
	for {
		full, err := service.Meet(ctx, drained)
		if errors.Is(err, rendezvous.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		if _, err := full.WriteTo(os.Stdout); err != nil {
			return err
		}
		drained = full
	}
}

func main() {
	a, b := rendezvous.Pair[*bytes.Buffer, *bytes.Buffer]()
	group, ctx := errgroup.WithContext(context.Background())
	group.Go(func() error { return serve(ctx, a) })
	group.Go(func() error { return flush(ctx, b) })
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
}
