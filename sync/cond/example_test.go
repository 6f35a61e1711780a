package cond_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/braid/braid/sync/cond"
)

// A replica makes a read wait until it has applied the write that the reader saw.
func Example() {
	var (
		mu       sync.Mutex
		advanced cond.Cond
		applied  int
	)
	waitFor := func(ctx context.Context, offset int) error {
		mu.Lock()
		defer mu.Unlock()
		for applied < offset {
			if err := advanced.Wait(ctx, &mu); err != nil {
				return err
			}
		}
		return nil
	}

	go func() {
		mu.Lock()
		defer mu.Unlock()
		applied = 7
		advanced.Broadcast()
	}()
	fmt.Println(waitFor(context.Background(), 7))

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(waitFor(ctx, 8))
	// Output:
	// <nil>
	// context deadline exceeded
}

func ExampleCond_RequestWait() {
	var changed cond.Cond
	quit := make(chan struct{})

	ticket := changed.RequestWait()
	defer ticket.Release() // whichever case wins
	go changed.Signal()

	select {
	case <-ticket.Ready():
		ticket.Commit()
		fmt.Println("woken")
	case <-quit:
	}
	// Output: woken
}
