// Package pipeline_test compares Braid's pipelines with channels and other libraries.
package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/destel/rill"
	"github.com/sourcegraph/conc/pool"
	"github.com/sourcegraph/conc/stream"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

const workers = 4

var numbers = func() []int {
	items := make([]int, 1<<16)
	for i := range items {
		items[i] = i
	}
	return items
}()

// A job runs a pipeline over items and returns a sum of what comes out.
type job func(ctx context.Context, items []int) (int, error)

type peer struct {
	name string
	run  job
}

// compare checks that each peer gives the same sum as ours, and then gives each
// of them b.N items in all, in runs of up to 65,536.
func compare(b *testing.B, ours job, peers ...peer) {
	want, err := ours(b.Context(), numbers[:1000])
	require.NoError(b, err)
	for _, p := range append([]peer{{"braid", ours}}, peers...) {
		got, err := p.run(b.Context(), numbers[:1000])
		require.NoError(b, err)
		require.Equal(b, want, got, p.name)
		b.Run(p.name, func(b *testing.B) {
			b.ReportAllocs()
			for left := b.N; left > 0; left -= len(numbers) {
				_, err := p.run(b.Context(), numbers[:min(left, len(numbers))])
				require.NoError(b, err)
			}
		})
	}
}

type (
	ints     = pipeline.Stream[int]
	rillInts = <-chan rill.Try[int]
)

func braid[T any](build func(ints) pipeline.Stream[T], value func(T) int) job {
	return func(ctx context.Context, items []int) (sum int, err error) {
		err = build(pipeline.FromSlice(items)).Each(ctx, func(_ context.Context, item T) error { sum += value(item); return nil })
		return sum, err
	}
}

func viaRill[T any](build func(rillInts) <-chan rill.Try[T], value func(T) int) peer {
	return peer{"rill", func(_ context.Context, items []int) (int, error) {
		return rillSum(build(rill.FromSlice(items, nil)), value)
	}}
}

// rillSum ranges over the channel, which is the cheapest way to consume it.
func rillSum[T any](in <-chan rill.Try[T], value func(T) int) (sum int, _ error) {
	for item := range in {
		if item.Error != nil {
			return 0, item.Error
		}
		sum += value(item.Value)
	}
	return sum, nil
}

func itself(n int) int                                { return n }
func length(batch []int) int                          { return len(batch) }
func double(n int) (int, error)                       { return 2 * n, nil }
func doubleCtx(_ context.Context, n int) (int, error) { return 2 * n, nil }
func most(n int) (bool, error)                        { return n%8 != 0, nil }
func mostCtx(_ context.Context, n int) (bool, error)  { return n%8 != 0, nil }

func threeStages(s ints) ints {
	return pipeline.Map(pipeline.Filter(pipeline.Map(s, doubleCtx), mostCtx), doubleCtx)
}

func threeRillStages(in rillInts) rillInts {
	return rill.Map(rill.Filter(rill.Map(in, 1, double), 1, most), 1, double)
}

func parallel(opts ...pipeline.Option) func(ints) ints {
	return func(s ints) ints { return pipeline.Map(s, doubleCtx, append(opts, pipeline.Workers(workers))...) }
}

func parallelRill(in rillInts) rillInts { return rill.Map(in, workers, double) }

func orderedRill(in rillInts) rillInts { return rill.OrderedMap(in, workers, double) }

// BenchmarkThreeStages passes one item per op through a sequential map, filter
// and map of trivial work.
func BenchmarkThreeStages(b *testing.B) {
	compare(b, braid(threeStages, itself), viaRill(threeRillStages, itself))
}

// BenchmarkParallelMap maps one item per op on 4 workers, with trivial work.
// conc uses a result pool when unordered and a stream when ordered. The large
// items are structs of 256 bytes.
func BenchmarkParallelMap(b *testing.B) {
	b.Run("unordered", func(b *testing.B) {
		compare(b, braid(parallel(pipeline.Unordered()), itself), viaRill(parallelRill, itself),
			peer{"conc", func(_ context.Context, items []int) (sum int, _ error) {
				p := pool.NewWithResults[int]().WithMaxGoroutines(workers)
				for _, n := range items {
					p.Go(func() int { return 2 * n })
				}
				for _, n := range p.Wait() {
					sum += n
				}
				return sum, nil
			}})
	})
	b.Run("ordered", func(b *testing.B) {
		compare(b, braid(parallel(), itself), viaRill(orderedRill, itself),
			peer{"conc", func(_ context.Context, items []int) (sum int, _ error) {
				s := stream.New().WithMaxGoroutines(workers)
				for _, n := range items {
					s.Go(func() stream.Callback { return func() { sum += 2 * n } })
				}
				s.Wait()
				return sum, nil
			}})
	})
	b.Run("large-items", func(b *testing.B) {
		parallelOver(b, func(n int) [32]int { return [32]int{n} }, func(v [32]int) int { return v[0] })
	})
	b.Run("pointer-items", func(b *testing.B) {
		parallelOver(b, func(n int) *int { return &numbers[n] }, func(p *int) int { return *p })
	})
}

func parallelOver[T any](b *testing.B, wrap func(int) T, value func(T) int) {
	wrapped := make([]T, len(numbers))
	for i := range wrapped {
		wrapped[i] = wrap(i)
	}
	compare(b, func(ctx context.Context, items []int) (int, error) {
		return braid(func(ints) pipeline.Stream[T] {
			return pipeline.Map(pipeline.FromSlice(wrapped[:len(items)]), func(_ context.Context, v T) (T, error) { return v, nil }, pipeline.Workers(workers))
		}, value)(ctx, nil)
	}, peer{"rill", func(_ context.Context, items []int) (int, error) {
		return rillSum(rill.OrderedMap(rill.FromSlice(wrapped[:len(items)], nil), workers, func(v T) (T, error) { return v, nil }), value)
	}})
}

// BenchmarkRillOperator passes one item per op through each remaining operator
// that rill has too. Batches hold 100, merge has 4 inputs, tee and route have 2
// branches that join again, and flat-map makes 4 items of each.
func BenchmarkRillOperator(b *testing.B) {
	unchanged := func(s ints) ints { return s }
	b.Run("batch", func(b *testing.B) {
		compare(b, braid(func(s ints) pipeline.Stream[[]int] { return pipeline.Batch(s, 100, time.Second) }, length),
			viaRill(func(in rillInts) <-chan rill.Try[[]int] { return rill.Batch(in, 100, time.Second) }, length))
	})
	b.Run("merge", func(b *testing.B) {
		compare(b, func(ctx context.Context, items []int) (int, error) {
			var inputs []ints
			for part := range slices.Chunk(items, len(items)/4+1) {
				inputs = append(inputs, pipeline.FromSlice(part))
			}
			return braid(func(ints) ints { return pipeline.Merge(inputs...) }, itself)(ctx, nil)
		}, peer{"rill", func(_ context.Context, items []int) (int, error) {
			var inputs []rillInts
			for part := range slices.Chunk(items, len(items)/4+1) {
				inputs = append(inputs, rill.FromSlice(part, nil))
			}
			return rillSum(rill.Merge(inputs...), itself)
		}})
	})
	b.Run("tee", func(b *testing.B) {
		compare(b, braid(func(s ints) ints { return pipeline.Tee(s, unchanged, unchanged) }, itself),
			viaRill(func(in rillInts) rillInts { return rill.Merge(rill.Tee(in)) }, itself))
	})
	b.Run("route", func(b *testing.B) {
		compare(b, braid(func(s ints) ints { return pipeline.Route(s, func(n int) int { return n % 2 }, unchanged, unchanged) }, itself),
			viaRill(func(in rillInts) rillInts {
				return rill.Merge(rill.Split2(in, 1, func(n int) (bool, error) { return n%2 == 0, nil })) //nolint:staticcheck // deprecated, but has fewer hops than Tee and two filters
			}, itself))
	})
	b.Run("buffer", func(b *testing.B) {
		compare(b, braid(func(s ints) ints { return pipeline.Buffer(s, 128) }, itself),
			viaRill(func(in rillInts) rillInts { return rill.Buffer(in, 128) }, itself))
	})
	b.Run("flat-map", func(b *testing.B) {
		compare(b, braid(func(s ints) ints {
			return pipeline.FlatMap(s, func(_ context.Context, n int, emit func(int) error) (err error) {
				for i := 0; i < 4 && err == nil; i++ {
					err = emit(n)
				}
				return err
			}, pipeline.Workers(workers))
		}, itself), viaRill(func(in rillInts) rillInts {
			return rill.OrderedFlatMap(in, workers, func(n int) rillInts { return rill.FromSlice([]int{n, n, n, n}, nil) })
		}, itself))
	})
	b.Run("reduce", func(b *testing.B) {
		compare(b, braid(func(s ints) ints {
			return pipeline.Reduce(s, 0, func(_ context.Context, sum, n int) (int, error) { return sum + n, nil })
		}, itself), peer{"rill", func(_ context.Context, items []int) (int, error) {
			sum, _, err := rill.Reduce(rill.FromSlice(items, nil), 1, func(a, b int) (int, error) { return a + b, nil })
			return sum, err
		}})
	})
	b.Run("from-seq2", func(b *testing.B) {
		over := func(items []int) func(func(int, error) bool) {
			return func(yield func(int, error) bool) {
				for i := 0; i < len(items) && yield(items[i], nil); i++ {
				}
			}
		}
		compare(b, func(ctx context.Context, items []int) (int, error) {
			return braid(func(ints) ints { return pipeline.FromSeq2(over(items)) }, itself)(ctx, nil)
		}, peer{"rill", func(_ context.Context, items []int) (int, error) { return rillSum(rill.FromSeq2(over(items)), itself) }})
	})
	b.Run("to-chan", func(b *testing.B) {
		total := func(ch <-chan int) (sum int) {
			for n := range ch {
				sum += n
			}
			return sum
		}
		compare(b, func(ctx context.Context, items []int) (int, error) {
			ch, failure := make(chan int, 128), make(chan error, 1)
			go func() { failure <- pipeline.FromSlice(items).ToChan(ctx, ch); close(ch) }()
			return total(ch), <-failure
		}, peer{"rill", func(_ context.Context, items []int) (int, error) {
			ch, failures := rill.ToChans(rill.FromSlice(items, nil))
			return total(ch), <-failures
		}})
	})
}

// BenchmarkOtherSources repeats the unordered parallel map and the batch with
// items that come one at a time, from an iterator or from a channel with 128
// places. A slice, which the other benchmarks use, enters Braid's queues in bulk.
func BenchmarkOtherSources(b *testing.B) {
	feed := func(items []int) <-chan int {
		ch := make(chan int, 128)
		go func() {
			defer close(ch)
			for _, n := range items {
				ch <- n
			}
		}()
		return ch
	}
	run := func(name string, ours func([]int) ints, theirs func([]int) rillInts) {
		b.Run(name+"/parallel-map", func(b *testing.B) {
			compare(b, func(ctx context.Context, items []int) (int, error) {
				return braid(func(ints) ints { return parallel(pipeline.Unordered())(ours(items)) }, itself)(ctx, nil)
			}, peer{"rill", func(_ context.Context, items []int) (int, error) { return rillSum(parallelRill(theirs(items)), itself) }})
		})
		b.Run(name+"/batch", func(b *testing.B) {
			compare(b, func(ctx context.Context, items []int) (int, error) {
				return braid(func(ints) pipeline.Stream[[]int] { return pipeline.Batch(ours(items), 100, time.Second) }, length)(ctx, nil)
			}, peer{"rill", func(_ context.Context, items []int) (int, error) {
				return rillSum(rill.Batch(theirs(items), 100, time.Second), length)
			}})
		})
	}
	run("iterator", func(items []int) ints { return pipeline.FromSeq(slices.Values(items)) },
		func(items []int) rillInts { return rill.FromSeq(slices.Values(items), nil) })
	run("channel", func(items []int) ints { return pipeline.FromChan(feed(items)) },
		func(items []int) rillInts { return rill.FromChan(feed(items), nil) })
}

// BenchmarkEightItems declares and runs a whole pipeline over 8 items per op:
// three sequential stages, or one unordered stage with 4 workers.
func BenchmarkEightItems(b *testing.B) {
	run := func(name string, ours job, theirs peer) {
		for _, p := range []peer{{"braid", ours}, theirs} {
			b.Run(fmt.Sprint(name, "/", p.name), func(b *testing.B) {
				for b.Loop() {
					if _, err := p.run(b.Context(), numbers[:8]); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
	run("sequential", braid(threeStages, itself), viaRill(threeRillStages, itself))
	run("parallel", braid(parallel(pipeline.Unordered()), itself), viaRill(parallelRill, itself))
}

// BenchmarkLoneItem sends one item per op into an idle pipeline and waits for it
// to come out: through three sequential stages, or through one stage with 4
// workers. Both sides read a channel of plain values and write another. Braid
// waits for it in a select, so that it can be cancelled, and rill does not.
func BenchmarkLoneItem(b *testing.B) {
	roundTrips := func(name string, serve func(ctx context.Context, in <-chan int, out chan<- int) error) {
		b.Run(name, func(b *testing.B) {
			in, out, failure := make(chan int), make(chan int), make(chan error)
			go func() { failure <- serve(b.Context(), in, out) }()
			for b.Loop() {
				in <- 1
				<-out
			}
			close(in)
			require.NoError(b, <-failure)
		})
	}
	run := func(name string, ours func(ints) ints, theirs func(rillInts) rillInts) {
		roundTrips(name+"/braid", func(ctx context.Context, in <-chan int, out chan<- int) error {
			return ours(pipeline.FromChan(in)).Each(ctx, func(_ context.Context, n int) error { out <- n; return nil })
		})
		roundTrips(name+"/rill", func(_ context.Context, in <-chan int, out chan<- int) error {
			return rill.ForEach(theirs(rill.FromChan(in, nil)), 1, func(n int) error { out <- n; return nil })
		})
	}
	run("sequential", threeStages, threeRillStages)
	run("unordered", parallel(pipeline.Unordered()), parallelRill)
	run("ordered", parallel(), orderedRill)
}
