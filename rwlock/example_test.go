package rwlock_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/braid/braid/rwlock"
)

func ExampleFair() {
	var l rwlock.Fair
	if err := l.RLock(context.Background()); err != nil {
		log.Fatal(err)
	}
	defer l.RUnlock()

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println("writer:", l.Lock(ctx))
	// Output: writer: context deadline exceeded
}

func ExampleReaderFirst() {
	var l rwlock.ReaderFirst
	reader, writer := l.RequestRLock(), l.RequestLock()
	defer reader.Release()
	defer writer.Release()

	fmt.Println("a reader passes the waiting writer:", l.TryRLock())
	l.RUnlock()
	// Output: a reader passes the waiting writer: true
}

func ExampleWriterFirst() {
	var l rwlock.WriterFirst
	reader, writer := l.RequestRLock(), l.RequestLock()
	defer reader.Release()
	defer writer.Release()

	fmt.Println("a reader passes the waiting writer:", l.TryRLock())
	// Output: a reader passes the waiting writer: false
}

// A select can take whichever of two locks comes first.
func ExampleTicket() {
	var primary, replica rwlock.Fair
	maintenance := primary.RequestLock()
	defer maintenance.Release()

	p, r := primary.RequestRLock(), replica.RequestRLock()
	defer p.Release()
	defer r.Release()
	select {
	case <-p.Ready():
		r.Release()
		fmt.Println("reading the primary")
	case <-r.Ready():
		p.Release()
		fmt.Println("reading the replica")
	}
	// Output: reading the replica
}
