package borrow_test

import (
	"context"
	"fmt"
	"log"

	"github.com/braid/braid/sync/borrow"
)

func Example() {
	ctx := context.Background()
	var m borrow.Mutex

	loan, err := m.Borrow(ctx)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		defer loan.Return()
		<-loan.Recalled() // real work would check this between its steps
		fmt.Println("borrower: stopping")
	}()

	if err := m.Lock(ctx); err != nil {
		log.Fatal(err)
	}
	defer m.Unlock()
	fmt.Println("owner: working")
	// Output:
	// borrower: stopping
	// owner: working
}

func ExampleMutex_WithLoan() {
	var m borrow.Mutex
	err := m.WithLoan(context.Background(), func(ctx context.Context) error {
		owner := m.RequestLock() // as another goroutine would
		defer owner.Release()

		<-ctx.Done()
		return context.Cause(ctx)
	})
	fmt.Println(err)
	// Output: borrow: loan recalled
}

func ExampleMutex_RequestBorrow() {
	var m borrow.Mutex
	quit := make(chan struct{})

	ticket := m.RequestBorrow()
	defer ticket.Release() // whichever case wins
	select {
	case <-ticket.Ready():
		fmt.Println("borrowed") // until ticket.Recalled() closes
	case <-quit:
	}
	// Output: borrowed
}
