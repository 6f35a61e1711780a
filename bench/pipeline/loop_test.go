package pipeline_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/destel/rill"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// BenchmarkGraph visits every node of a graph per op, through an unordered stage
// with 4 workers. Loop runs on a tree with 4 children a node. Walk runs on the
// same tree with one more edge from each node to a scattered other. rill has no
// loops, so it is given a hand-written coordinator that owns an unbounded queue and
// counts the nodes in flight. That keeps the nodes seen in a Go map, whereas Walk has
// a hash set of its own, which is part of its lead.
func BenchmarkGraph(b *testing.B) {
	for _, size := range []int{100_000, 1_000_000} {
		edges := make([]int, 5*size)
		for n := range size {
			for i := range 4 {
				edges[5*n+i] = 4*n + i + 1
			}
			edges[5*n+4] = int(uint64(n) * 2654435761 % uint64(size))
		}
		children := func(n int) []int { return edges[5*n:][:max(0, min(4, size-4*n-1))] }
		neighbours := func(n int) []int {
			if len(children(n)) == 4 {
				return edges[5*n:][:5]
			}
			if len(children(n)) > 0 {
				return children(n)
			}
			return edges[5*n+4:][:1]
		}
		root := pipeline.FromSlice([]int{0})
		body := func(s ints) ints {
			return pipeline.Map(s, func(_ context.Context, n int) (int, error) { return n, nil }, pipeline.Workers(workers), pipeline.Unordered())
		}
		visit := func(name string, ours ints, next func(int) []int, once bool) {
			b.Run(fmt.Sprintf("%s-%dk/braid", name, size/1000), func(b *testing.B) {
				for b.Loop() {
					visited := 0
					require.NoError(b, ours.Each(b.Context(), func(context.Context, int) error { visited++; return nil }))
					require.Equal(b, size, visited)
				}
			})
			b.Run(fmt.Sprintf("%s-%dk/rill", name, size/1000), func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, size, coordinate(next, once))
				}
			})
		}
		visit("loop", pipeline.Loop(root, body, children), children, false)
		visit("walk", pipeline.Walk(root, body, neighbours), neighbours, true)
	}
}

func coordinate(next func(int) []int, once bool) (visited int) {
	in := make(chan rill.Try[int], 128)
	defer close(in)
	results := rill.Map(in, workers, func(n int) (int, error) { return n, nil })
	queue, seen, inFlight := []int{0}, map[int]struct{}{0: {}}, 0
	for len(queue) > 0 || inFlight > 0 {
		// Only this goroutine sends, so it can fill the buffer without a select.
		for ; len(queue) > 0 && len(in) < cap(in); inFlight++ {
			in <- rill.Try[int]{Value: queue[0]}
			queue = queue[1:]
		}
		result := <-results
		inFlight--
		visited++
		for _, n := range next(result.Value) {
			if once {
				if _, ok := seen[n]; ok {
					continue
				}
				seen[n] = struct{}{}
			}
			queue = append(queue, n)
		}
	}
	return visited
}
