package treesem_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/braid/braid/sync/treesem"
)

// Two nodes, which would be in two processes, share four units.
func Example() {
	ctx := context.Background()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	const ttl = 500 * time.Millisecond
	root, err := treesem.Join(ctx, treesem.Config{Root: true, Listener: listener, Units: 4, TTL: ttl})
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()
	node, err := treesem.Join(ctx, treesem.Config{Neighbors: []string{listener.Addr().String()}, Units: 4, TTL: ttl})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	lease, err := node.Acquire(ctx, 3)
	if err != nil {
		log.Fatal(err)
	}
	work(lease.Context())
	if err := lease.Release(); err != nil {
		log.Print(err) // the lease was lost, so the work may have been cut short
	}
	// Output: working with 3 units
}

func work(context.Context) { fmt.Println("working with 3 units") }

// A job skips its turn if another has the only unit.
func ExampleNode_TryAcquire() {
	ctx := context.Background()
	node, err := treesem.Join(ctx, treesem.Config{Root: true, Units: 1, TTL: 50 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	running, err := node.Acquire(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = running.Release() }()

	switch lease, err := node.TryAcquire(ctx, 1); {
	case errors.Is(err, treesem.ErrBusy):
		fmt.Println("already running")
	case err != nil:
		log.Fatal(err) // ErrUnreachable, for one: nobody can tell
	default:
		work(lease.Context())
		_ = lease.Release()
	}
	// Output: already running
}
