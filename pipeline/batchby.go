package pipeline

import (
	"container/list"
	"context"
	"fmt"
	"slices"
	"time"
)

// Batching says when a batch of [BatchBy] leaves.
type Batching[T any] struct {
	Size int           // the most items in a batch; required
	Wait time.Duration // the longest that a batch's first item waits; zero is no limit

	// MaxWeight, unless it is zero, limits the sum of Weight over a batch, such as
	// its bytes. An item that does not fit starts the next batch, and one that is
	// heavier than MaxWeight goes alone. A negative weight fails the run.
	Weight    func(T) int64
	MaxWeight int64
}

// BatchBy is [Batch] with a batch for each key, each on its own clock. A key
// costs memory only while it has a batch open, so with keys that do not recur,
// give a Wait. When the input ends, the open batches leave, oldest first.
func BatchBy[T any, K comparable](s Stream[T], key func(T) K, b Batching[T]) Stream[[]T] {
	n := withFunc(declare("BatchBy", s.node), key)
	check(b.Size > 0, "BatchBy", "Size must be positive")
	check(b.Wait >= 0 && b.MaxWeight >= 0, "BatchBy", "negative Wait or MaxWeight")
	check(b.MaxWeight == 0 || b.Weight != nil, "BatchBy", "MaxWeight needs Weight")
	return hold(s, n.limitBatches(b.Size, b.Wait > 0), func() Holder[T, []T] {
		return &keyedBatches[T, K]{limits: b, key: key, open: map[K]*openBatch[T, K]{}}
	})
}

type keyedBatches[T any, K comparable] struct {
	limits Batching[T]
	key    func(T) K
	open   map[K]*openBatch[T, K]
	byAge  list.List // of the open batches, oldest first, which is also by deadline
}

type openBatch[T any, K comparable] struct {
	chunk[T]
	key      K
	weight   int64
	deadline time.Time
	place    *list.Element
}

func (k *keyedBatches[T, K]) Item(_ context.Context, item T, r Receipt, emit emitFunc[[]T]) error {
	key, weight := usableKey("BatchBy", k.key(item)), int64(0)
	if k.limits.MaxWeight > 0 {
		if weight = k.limits.Weight(item); weight < 0 {
			return fmt.Errorf("an item has the negative weight %d", weight)
		}
	}
	b := k.open[key]
	if b != nil && weight > k.limits.MaxWeight-b.weight {
		if err := k.send(b, emit); err != nil {
			return err
		}
		b = nil
	}
	if b == nil {
		b = &openBatch[T, K]{key: key}
		b.items = make([]T, 0, min(k.limits.Size, 8))
		if k.limits.Wait > 0 {
			b.deadline = time.Now().Add(k.limits.Wait)
		}
		k.open[key], b.place = b, k.byAge.PushBack(b)
	}
	b.add(item, r)
	if b.weight += weight; b.len() == k.limits.Size || k.limits.MaxWeight > 0 && b.weight >= k.limits.MaxWeight {
		return k.send(b, emit)
	}
	return nil
}

func (k *keyedBatches[T, K]) send(b *openBatch[T, K], emit emitFunc[[]T]) error {
	delete(k.open, b.key)
	k.byAge.Remove(b.place)
	return emit(slices.Clip(b.items), Join(b.receipts...))
}

func (k *keyedBatches[T, K]) oldest() *openBatch[T, K] {
	if k.byAge.Len() == 0 {
		return nil
	}
	return k.byAge.Front().Value.(*openBatch[T, K])
}

func (k *keyedBatches[T, K]) Deadline() time.Time {
	if b := k.oldest(); b != nil {
		return b.deadline
	}
	return time.Time{}
}

func (k *keyedBatches[T, K]) Expire(_ context.Context, now time.Time, emit emitFunc[[]T]) (err error) {
	for b := k.oldest(); err == nil && b != nil && !now.Before(b.deadline); b = k.oldest() {
		err = k.send(b, emit)
	}
	return err
}

func (k *keyedBatches[T, K]) Flush(_ context.Context, emit emitFunc[[]T]) (err error) {
	for b := k.oldest(); err == nil && b != nil; b = k.oldest() {
		err = k.send(b, emit)
	}
	return err
}
