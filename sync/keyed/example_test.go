package keyed_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/braid/braid/sync/keyed"
)

func ExampleLock() {
	var files keyed.Lock[string]

	if err := files.Lock(context.Background(), "a.txt"); err != nil {
		log.Fatal(err)
	}
	defer files.Unlock("a.txt")

	for _, name := range []string{"a.txt", "b.txt"} {
		free := files.TryRLock(name)
		if free {
			files.RUnlock(name)
		}
		fmt.Println(name, "can be read:", free)
	}
	// Output:
	// a.txt can be read: false
	// b.txt can be read: true
}

// Transfers in opposite directions would deadlock if each locked its source first,
// and so would one from an account to itself.
func ExampleLock_LockAll_bankTransfer() {
	var accounts keyed.Lock[string]
	balances := map[string]*int{"checking": new(100), "savings": new(100)}

	transfer := func(ctx context.Context, from, to string, amount int) error {
		if err := accounts.LockAll(ctx, from, to); err != nil {
			return err
		}
		defer accounts.UnlockAll(from, to)
		*balances[from] -= amount
		*balances[to] += amount
		return nil
	}

	var transfers sync.WaitGroup
	for _, t := range []struct {
		from, to string
		amount   int
	}{{"checking", "savings", 30}, {"savings", "checking", 10}, {"savings", "savings", 5}} {
		transfers.Go(func() {
			if err := transfer(context.Background(), t.from, t.to, t.amount); err != nil {
				log.Fatal(err)
			}
		})
	}
	transfers.Wait()
	fmt.Println(*balances["checking"], *balances["savings"])
	// Output: 80 120
}

// Five philosophers share five forks, and each needs the two beside them to eat.
// All name the left one first, yet they never deadlock and none starves.
func ExampleLock_LockAll_diningPhilosophers() {
	const seats = 5
	var forks keyed.Lock[int]
	var uses [seats]int // of each fork

	var philosophers sync.WaitGroup
	for seat := range seats {
		left, right := seat, (seat+1)%seats
		philosophers.Go(func() {
			for range 100 {
				if err := forks.LockAll(context.Background(), left, right); err != nil {
					log.Fatal(err)
				}
				uses[left]++
				uses[right]++
				forks.UnlockAll(left, right)
			}
		})
	}
	philosophers.Wait()
	fmt.Println(uses)
	// Output: [200 200 200 200 200]
}

func ExampleLock_RequestLock() {
	var jobs keyed.Lock[int]
	quit := make(chan struct{})

	ticket := jobs.RequestLock(42)
	defer ticket.Release() // whichever case wins

	select {
	case <-ticket.Ready():
		fmt.Println("keys in use:", jobs.Stats().Keys)
	case <-quit:
	}
	// Output: keys in use: 1
}

func ExampleSemaphore() {
	ctx := context.Background()
	queries := keyed.NewSemaphore[string](10, 4) // 10 at a time, and 4 for one tenant

	if err := queries.Acquire(ctx, "busy", 4); err != nil {
		log.Fatal(err)
	}
	defer queries.Release("busy", 4)

	for _, tenant := range []string{"busy", "quiet"} {
		admitted := queries.TryAcquire(tenant, 1)
		if admitted {
			queries.Release(tenant, 1)
		}
		fmt.Println(tenant, "admitted:", admitted)
	}
	// Output:
	// busy admitted: false
	// quiet admitted: true
}
