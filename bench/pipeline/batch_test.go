package pipeline_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/braid/braid/pipeline"
)

// BenchmarkBatchBy reads one item per op from a channel with 128 places, and
// puts it in a batch of up to 100 for its key, which may wait a second. The keys
// take turns, and with the most keys no batch fills before the input ends. The
// hand-written batcher has a map of open batches, a queue of their deadlines and
// one timer.
func BenchmarkBatchBy(b *testing.B) {
	for _, keys := range []int{16, 256, 16384} {
		key := func(n int) int { return n % keys }
		checksum := func(batch []int) int { return batch[0] * len(batch) }
		b.Run(fmt.Sprint(keys, "-keys"), func(b *testing.B) {
			compare(b, func(ctx context.Context, items []int) (int, error) {
				return braid(func(ints) pipeline.Stream[[]int] {
					return pipeline.BatchBy(pipeline.FromChan(send(items, itself)), key, pipeline.Batching[int]{Size: 100, Wait: time.Second})
				}, checksum)(ctx, nil)
			}, peer{"channels", func(_ context.Context, items []int) (sum int, _ error) {
				batchChannelBy(send(items, itself), key, 100, time.Second, func(batch []int) { sum += checksum(batch) })
				return sum, nil
			}})
		})
	}
}

// send returns a channel with 128 places, on which a goroutine sends the items.
func send[T any](items []int, wrap func(int) T) <-chan T {
	ch := make(chan T, 128)
	go func() {
		defer close(ch)
		for _, n := range items {
			ch <- wrap(n)
		}
	}()
	return ch
}

// receive waits for an item or for the timer. It pays for a select on both only
// when no item is ready.
func receive[T any](in <-chan T, timer *time.Timer) (item T, open, expired bool) {
	select {
	case item, open = <-in:
		return item, open, false
	default:
	}
	select {
	case item, open = <-in:
		return item, open, false
	case <-timer.C:
		return item, true, true
	}
}

// batchChannel is Batch and Each by hand. It reuses one slice for all batches.
func batchChannel[T any](in <-chan T, size int, wait time.Duration, flush func([]T)) {
	batch, timer := make([]T, 0, size), time.NewTimer(wait)
	defer timer.Stop()
	for first := range in {
		batch = append(batch[:0], first)
		if size > 1 {
			timer.Reset(wait)
		}
		for len(batch) < size {
			item, open, expired := receive(in, timer)
			if !open || expired {
				break
			}
			batch = append(batch, item)
		}
		flush(batch)
	}
}

// batchChannelBy is BatchBy and Each by hand.
func batchChannelBy[T any, K comparable](in <-chan T, key func(T) K, size int, wait time.Duration, flush func([]T)) {
	type batch struct {
		key   K
		items []T // nil once flushed
		due   time.Time
	}
	var queue []*batch // oldest first; the first is never flushed yet
	byKey, timer := map[K]*batch{}, time.NewTimer(wait)
	timer.Stop()
	defer timer.Stop()
	finish := func(b *batch) {
		flush(b.items)
		b.items = nil
		delete(byKey, b.key)
		if b != queue[0] {
			return
		}
		for len(queue) > 0 && queue[0].items == nil {
			queue = queue[1:]
		}
		if len(queue) > 0 {
			timer.Reset(time.Until(queue[0].due))
		} else {
			timer.Stop()
		}
	}
	for {
		item, open, expired := receive(in, timer)
		if !open {
			break
		}
		if expired {
			finish(queue[0])
			continue
		}
		k := key(item)
		b := byKey[k]
		if b == nil {
			b = &batch{key: k, items: make([]T, 0, 8), due: time.Now().Add(wait)}
			byKey[k] = b
			if queue = append(queue, b); len(queue) == 1 {
				timer.Reset(wait)
			}
		}
		if b.items = append(b.items, item); len(b.items) == size {
			finish(b)
		}
	}
	for _, b := range queue {
		if b.items != nil {
			flush(b.items)
		}
	}
}
