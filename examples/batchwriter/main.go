// Batchwriter appends the lines of standard input to a file, with one write and
// one sync for each batch. On SIGTERM or Ctrl-C it stops reading, and writes
// every whole line that it has read before it exits.
//
//	seq 100000 | go run ./examples/batchwriter FILE
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/braid/braid/pipeline"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: batchwriter FILE")
	}
	file, err := os.OpenFile(os.Args[1], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		log.Fatal(err)
	}
	// The signal stops the source. It must not cancel the run, which would drop
	// the lines on their way. A second signal kills the process as usual.
	signalled, restore := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(signalled, restore)

	written, err := write(context.Background(), file, os.Stdin, signalled.Done())
	fmt.Println(written, "lines written")
	if err := errors.Join(err, file.Close()); err != nil {
		log.Fatal(err)
	}
}

func write(ctx context.Context, file *os.File, input io.Reader, stop <-chan struct{}) (written int, err error) {
	batches := pipeline.Batch(pipeline.Until(lines(input), stop), 1000, 200*time.Millisecond)
	err = batches.Each(ctx, func(_ context.Context, batch [][]byte) error {
		if _, err := file.Write(bytes.Join(batch, nil)); err != nil {
			return err
		}
		written += len(batch)
		return file.Sync()
	})
	return written, err
}

func lines(input io.Reader) pipeline.Stream[[]byte] {
	return pipeline.From(func(ctx context.Context, emit func([]byte) error) error {
		var rest []byte // of an unfinished line
		for {
			chunk, err := read(ctx, input)
			rest = append(rest, chunk...)
			whole := bytes.LastIndexByte(rest, '\n') + 1
			if errors.Is(err, io.EOF) {
				whole = len(rest)
			}
			for line := range bytes.Lines(rest[:whole]) {
				// After a stop, emit still accepts what has been read already.
				if err := emit(line); err != nil && !errors.Is(err, pipeline.ErrStopped) {
					return err
				}
			}
			if rest = rest[whole:]; errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

// read is a Read that gives up when ctx ends. Nothing interrupts a read of
// standard input, so that one is left to the exit of the process.
func read(ctx context.Context, input io.Reader) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	buffer, done := make([]byte, 32<<10), make(chan error, 1)
	var n int
	go func() {
		var err error
		n, err = input.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return buffer[:n], err
	case <-ctx.Done():
	}
	select { // a read that was returning just then has taken its bytes for good
	case err := <-done:
		return buffer[:n], err
	case <-time.After(100 * time.Millisecond):
		return nil, ctx.Err()
	}
}
