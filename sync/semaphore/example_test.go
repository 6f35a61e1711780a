package semaphore_test

import (
	"context"
	"expvar"
	"fmt"
	"log"

	"github.com/braid/braid/sync/semaphore"
)

func Example() {
	ctx := context.Background()
	connections := semaphore.New(10, semaphore.MaxRequest(4))

	if err := connections.Acquire(ctx, 3); err != nil {
		log.Fatal(err)
	}
	defer connections.Release(3)

	fmt.Printf("%+v\n", connections.Stats())
	fmt.Println(connections.Acquire(ctx, 5))
	// Output:
	// {Size:10 InUse:3 Waiting:0 Waits:0 Waited:0s}
	// semaphore: request too large
}

func ExampleSemaphore_Request() {
	sem := semaphore.New(4)
	quit := make(chan struct{})

	ticket, err := sem.Request(3)
	if err != nil {
		log.Fatal(err)
	}
	defer ticket.Release() // whichever case wins

	select {
	case <-ticket.Ready():
		fmt.Println("holding", sem.Stats().InUse)
	case <-quit:
	}
	// Output: holding 3
}

func ExampleSemaphore_Resize() {
	sem := semaphore.New(4)
	fmt.Println(sem.TryAcquire(3))

	sem.Resize(2) // takes nothing back
	fmt.Printf("%+v\n", sem.Stats())
	// Output:
	// true
	// {Size:2 InUse:3 Waiting:0 Waits:0 Waited:0s}
}

// metrics is served as JSON at /debug/vars.
var metrics = expvar.NewMap("primitives")

// Every primitive has Stats, and is exported in this way. Waits and Waited only
// grow, so the ratio of their rates is the mean wait.
func ExampleSemaphore_Stats() {
	uploads := semaphore.New(4)
	metrics.Set("uploads", expvar.Func(func() any { return uploads.Stats() }))

	_ = uploads.TryAcquire(3)
	fmt.Println(metrics)
	// Output: {"uploads": {"Size":4,"InUse":3,"Waiting":0,"Waits":0,"Waited":0}}
}
