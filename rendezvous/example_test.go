package rendezvous_test

import (
	"context"
	"fmt"
	"sync"

	"github.com/braid/braid/rendezvous"
)

func ExamplePair() {
	ctx := context.Background()
	buyer, seller := rendezvous.Pair[int, string]()

	var sale sync.WaitGroup
	sale.Go(func() { fmt.Println(seller.Meet(ctx, "book")) })
	sale.Go(func() { fmt.Println(buyer.Meet(ctx, 12)) })
	sale.Wait()
	// Unordered output:
	// 12 <nil>
	// book <nil>
}

func ExampleParty_Offer() {
	buyer, _ := rendezvous.Pair[int, string]()
	quit := make(chan struct{})
	close(quit)

	offer := buyer.Offer(12)
	select {
	case <-offer.Done():
	case <-quit:
	}
	// The seller may have come even though quit won, so always settle.
	_, err := offer.Settle()
	fmt.Println(err)
	// Output: rendezvous: withdrawn
}

func ExampleBarrier() {
	barrier := rendezvous.NewBarrier(3)
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			defer barrier.Close() // a worker that stops early fails the others' waits
			for _, phase := range []string{"load", "check"} {
				fmt.Println(phase)
				if barrier.Wait(context.Background()) != nil {
					return
				}
			}
		})
	}
	workers.Wait()
	// Output:
	// load
	// load
	// load
	// check
	// check
	// check
}
