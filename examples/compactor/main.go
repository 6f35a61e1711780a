// Compactor tidies a store in the background without delaying its writes. The
// writer owns the lock, and the compactor borrows it and stops when recalled.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/sync/borrow"
)

type entry struct{ key, value int }

type store struct {
	lock    borrow.Mutex
	journal []entry     // recent writes, oldest first
	table   map[int]int // everything older
}

func (s *store) write(ctx context.Context, e entry) error {
	if err := s.lock.Lock(ctx); err != nil { // waits for one step of compaction at most
		return err
	}
	defer s.lock.Unlock()
	s.journal = append(s.journal, e)
	return nil
}

// compact folds the journal into the table, resuming after each recall.
func (s *store) compact(ctx context.Context) error {
	for {
		err := s.lock.WithLoan(ctx, func(ctx context.Context) error {
			for ; len(s.journal) > 0; s.journal = s.journal[1:] {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				s.table[s.journal[0].key] = s.journal[0].value
				time.Sleep(time.Millisecond) // the disk
			}
			return nil
		})
		if !errors.Is(err, borrow.ErrRecalled) {
			return err
		}
	}
}

func main() {
	s := &store{table: map[int]int{}}
	group, ctx := errgroup.WithContext(context.Background())
	for i := range 60 {
		if i == 40 {
			group.Go(func() error { return s.compact(ctx) })
		}
		if err := s.write(ctx, entry{key: i % 3, value: i}); err != nil {
			log.Fatal(err)
		}
		time.Sleep(time.Millisecond)
	}
	if err := errors.Join(group.Wait(), s.compact(context.Background())); err != nil {
		log.Fatal(err)
	}
	fmt.Println("60 writes compacted to", s.table)
}
