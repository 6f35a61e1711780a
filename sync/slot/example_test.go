package slot_test

import (
	"context"
	"fmt"
	"log"

	"github.com/braid/braid/sync/slot"
)

func Example() {
	ctx := context.Background()
	s := slot.New[string]()
	go func() {
		defer s.Close()
		for _, word := range []string{"one", "two"} {
			if s.Put(ctx, word) != nil {
				return
			}
		}
	}()

	for {
		word, err := s.Take(ctx)
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(word)
	}
	// Output:
	// one
	// two
	// slot: closed
}

func ExampleTurn() {
	ctx := context.Background()
	s := slot.New[[]byte]()

	turn := s.RequestPut()
	defer turn.Release() // does nothing after Commit
	select {
	case <-turn.Ready():
	case <-ctx.Done():
		return
	}
	buffer, err := turn.Buffer()
	if err != nil {
		log.Fatal(err)
	}
	*buffer = append((*buffer)[:0], "filled in place"...)
	if err := turn.Commit(); err != nil {
		log.Fatal(err)
	}

	got, err := s.Take(ctx)
	fmt.Println(string(got), err)
	// Output: filled in place <nil>
}
