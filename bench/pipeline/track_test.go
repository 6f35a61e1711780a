package pipeline_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/destel/rill"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// BenchmarkTrack acknowledges one item per op, after a map on 4 unordered
// workers, a filter that drops one in eight, and a batch of 100. The peers carry
// an ack function in an envelope, without allocating it, and filter within their
// workers. The hand-written channels have 128 places, and cannot be cancelled.
// The peers always read a channel. Braid reads one too, or is given the items
// by a function, or has them in a slice.
func BenchmarkTrack(b *testing.B) {
	acks := make([]uint8, len(numbers))
	ack := func(n int) { acks[n]++ }
	compareAcknowledging(b,
		func(s ints) ints {
			return pipeline.Track(s, func(n int, err error) {
				if err == nil {
					ack(n)
				}
			})
		},
		func(run func(ack func(int))) { run(ack) },
		func(items int) bool {
			defer clear(acks[:items])
			return !slices.ContainsFunc(acks[:items], func(count uint8) bool { return count != 1 })
		})
}

// BenchmarkCheckpoint is BenchmarkTrack for a log with 4 partitions, whose
// offsets are committed every 10 ms and at the end. The peers' ack function
// takes a mutex, sets the item's flag in a slice as long as the log, and moves
// its partition's offset past the flags that are set.
func BenchmarkCheckpoint(b *testing.B) {
	const partitions, every = 4, 10 * time.Millisecond
	var committed [partitions]int // the next item to read in each partition
	finished := make([]bool, len(numbers)+partitions)
	compareAcknowledging(b,
		func(s ints) ints {
			return pipeline.Checkpoint(s, func(n int) int { return n % partitions }, every, func(_ context.Context, latest []int) error {
				for _, n := range latest {
					committed[n%partitions] = n + partitions
				}
				return nil
			})
		},
		func(run func(ack func(int))) {
			var mu sync.Mutex
			next := [partitions]int{0, 1, 2, 3}
			commit := func() {
				mu.Lock()
				defer mu.Unlock()
				committed = next
			}
			var committer sync.WaitGroup
			ended := make(chan struct{})
			committer.Go(func() {
				for tick := time.Tick(every); ; commit() {
					select {
					case <-tick:
					case <-ended:
						commit()
						return
					}
				}
			})
			run(func(n int) {
				mu.Lock()
				finished[n] = true
				for offset := &next[n%partitions]; finished[*offset]; *offset += partitions {
					finished[*offset] = false
				}
				mu.Unlock()
			})
			close(ended)
			committer.Wait()
		},
		func(items int) bool {
			defer clear(committed[:])
			return !slices.ContainsFunc(committed[:min(items, partitions)], func(next int) bool { return next < items })
		})
}

// An envelope is how the peers carry an acknowledgement along with a value.
type envelope struct {
	item, value int
	ack         func(item int)
}

// transform is the map and the filter in one. It acknowledges what it drops.
func transform(e envelope) (_ envelope, keep bool, _ error) {
	e.value = 2 * e.item
	if keep = e.value%16 != 0; !keep {
		e.ack(e.item)
	}
	return e, keep, nil
}

func sumOf(batch []int) (sum int) {
	for _, n := range batch {
		sum += n
	}
	return sum
}

func sumAndAck(batch []envelope) (sum int) {
	for _, e := range batch {
		sum += e.value
		e.ack(e.item)
	}
	return sum
}

func ackWithRill(items []int, ack func(int)) (sum int) {
	in := send(items, func(n int) rill.Try[envelope] { return rill.Try[envelope]{Value: envelope{item: n, ack: ack}} })
	for batch := range rill.Batch(rill.FilterMap(in, workers, transform), 100, time.Second) {
		sum += sumAndAck(batch.Value)
	}
	return sum
}

func ackWithChannels(items []int, ack func(int)) (sum int) {
	in, kept := send(items, func(n int) envelope { return envelope{item: n, ack: ack} }), make(chan envelope, 128)
	var pool sync.WaitGroup
	for range workers {
		pool.Go(func() {
			for e := range in {
				if e, keep, _ := transform(e); keep {
					kept <- e
				}
			}
		})
	}
	go func() { pool.Wait(); close(kept) }()
	batchChannel(kept, 100, time.Second, func(batch []envelope) { sum += sumAndAck(batch) })
	return sum
}

// compareAcknowledging times Braid with account after its source, and each peer
// with the ack function that withAck provides for one run. After each run,
// complete must confirm that so many items were accounted for.
func compareAcknowledging(b *testing.B, account func(ints) ints, withAck func(run func(ack func(int))), complete func(items int) bool) {
	byHand := func(name string, run func([]int, func(int)) int) peer {
		return peer{name, func(_ context.Context, items []int) (sum int, _ error) {
			withAck(func(ack func(int)) { sum = run(items, ack) })
			return sum, nil
		}}
	}
	from := func(name string, source func([]int) ints) {
		ours := func(ctx context.Context, items []int) (int, error) {
			return braid(func(ints) pipeline.Stream[[]int] {
				doubled := pipeline.Map(account(source(items)), doubleCtx, pipeline.Workers(workers), pipeline.Unordered())
				kept := pipeline.Filter(doubled, func(_ context.Context, n int) (bool, error) { return n%16 != 0, nil })
				return pipeline.Batch(kept, 100, time.Second)
			}, sumOf)(ctx, nil)
		}
		for _, p := range []peer{{"braid", ours}, byHand("channels", ackWithChannels), byHand("rill", ackWithRill)} {
			b.Run(name+"/"+p.name, func(b *testing.B) {
				defer reportAllocations(b, "allocs/item")()
				for left := b.N; left > 0; left -= len(numbers) {
					n := min(left, len(numbers))
					sum, err := p.run(b.Context(), numbers[:n])
					require.NoError(b, err)
					dropped := (n + 7) / 8
					require.Equal(b, n*(n-1)-8*dropped*(dropped-1), sum)
					require.True(b, complete(n), "items were not accounted for")
				}
			})
		}
	}
	from("channel", func(items []int) ints { return pipeline.FromChan(send(items, itself)) })
	from("function", func(items []int) ints {
		return pipeline.From(func(_ context.Context, emit func(int) error) (err error) {
			for i := 0; i < len(items) && err == nil; i++ {
				err = emit(items[i])
			}
			return err
		})
	})
	from("slice", pipeline.FromSlice[int])
}

// reportAllocations starts counting, and returns the function that reports the
// count per op as a fraction, which testing would round down.
func reportAllocations(b *testing.B, unit string) (report func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.ResetTimer()
	return func() {
		b.StopTimer()
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(after.Mallocs-before.Mallocs)/float64(b.N), unit)
	}
}
