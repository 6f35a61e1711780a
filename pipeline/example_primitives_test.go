package pipeline_test

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/rendezvous"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/borrow"
	"github.com/braid/braid/sync/slot"
)

// A slot links two pipelines with room for exactly one item.
func Example_slot() {
	link := slot.New[string]()
	g, ctx := errgroup.WithContext(context.Background())
	g.Go(func() error {
		defer link.Close()
		return words("over and under").Each(ctx, link.Put)
	})
	got, err := pipeline.From(func(ctx context.Context, emit func(string) error) error {
		defer link.Close()
		for {
			word, err := link.Take(ctx)
			if errors.Is(err, slot.ErrClosed) {
				return nil
			}
			if err == nil {
				err = emit(word)
			}
			if err != nil {
				return err
			}
		}
	}).Collect(ctx)
	fmt.Println(got, errors.Join(err, g.Wait()))
	// Output: [over and under] <nil>
}

// Two stages swap two buffers: one draws a frame while the other shows the last.
func Example_rendezvous() {
	drawer, shower := rendezvous.Pair[[]byte, []byte]()
	g, ctx := errgroup.WithContext(context.Background())
	g.Go(func() error {
		defer drawer.Close()
		var back []byte
		return pipeline.FromSlice([]int{1, 2, 3}).Each(ctx, func(ctx context.Context, n int) (err error) {
			back, err = drawer.Meet(ctx, fmt.Appendf(back[:0], "frame %d", n))
			return err
		})
	})
	g.Go(func() error {
		var front []byte
		return pipeline.FromSlice([]string{"left", "middle", "right"}).Each(ctx, func(ctx context.Context, screen string) (err error) {
			if front, err = shower.Meet(ctx, front); err == nil {
				fmt.Printf("%s: %s\n", screen, front)
			}
			return err
		})
	})
	fmt.Println(g.Wait())
	// Output:
	// left: frame 1
	// middle: frame 2
	// right: frame 3
	// <nil>
}

// No shard starts on the second phase until all have finished the first. The
// stage needs a worker for each party.
func Example_barrier() {
	shards := [][]int{{1, 1}, {2, 4}, {1, 1}}
	sums := make([]int, len(shards))
	summed := rendezvous.NewBarrier(len(shards))
	percentages := pipeline.Map(pipeline.FromSlice([]int{0, 1, 2}), func(ctx context.Context, shard int) (int, error) {
		for _, n := range shards[shard] {
			sums[shard] += n
		}
		if err := summed.Wait(ctx); err != nil {
			return 0, err
		}
		return 100 * sums[shard] / (sums[0] + sums[1] + sums[2]), nil
	}, pipeline.Workers(len(shards)))
	fmt.Println(percentages.Collect(context.Background()))
	// Output: [20 60 20] <nil>
}

// One stage fills a table under a write lock while the next reads it under a
// read lock. An abort of the run ends their waits too.
func Example_lock() {
	var lock rwlock.Fair
	lengths := map[string]int{}
	stored := pipeline.Map(words("over and under"), func(ctx context.Context, word string) (string, error) {
		if err := lock.Lock(ctx); err != nil {
			return "", err
		}
		defer lock.Unlock()
		lengths[word] = len(word)
		return word, nil
	})
	found := pipeline.Map(stored, func(ctx context.Context, word string) (int, error) {
		if err := lock.RLock(ctx); err != nil {
			return 0, err
		}
		defer lock.RUnlock()
		return lengths[word], nil
	}, pipeline.Workers(4))
	fmt.Println(found.Collect(context.Background()))
	// Output: [4 3 5] <nil>
}

// Background work borrows a resource, gives it up as soon as the owner wants it,
// and tries the same item again afterwards.
func Example_borrow() {
	var disk borrow.Mutex
	g, ctx := errgroup.WithContext(context.Background())
	requests := []string{"query"}
	compact := func(ctx context.Context, segment string) (string, error) {
		return segment, disk.WithLoan(ctx, func(loan context.Context) error {
			if len(requests) == 0 {
				fmt.Println("compacted", segment)
				return nil
			}
			requests = nil // one arrives in the middle of the work
			g.Go(func() error {
				if err := disk.Lock(ctx); err != nil {
					return err
				}
				defer disk.Unlock()
				fmt.Println("served a request")
				return nil
			})
			<-loan.Done()
			fmt.Println("yielded", segment)
			return context.Cause(loan)
		})
	}
	recalled := func(err error) bool { return errors.Is(err, borrow.ErrRecalled) }
	g.Go(func() error {
		return pipeline.Map(words("a b"), pipeline.Retry(compact, pipeline.Backoff{Attempts: 10, If: recalled})).Drain(ctx)
	})
	fmt.Println(g.Wait())
	// Output:
	// yielded a
	// served a request
	// compacted a
	// compacted b
	// <nil>
}
