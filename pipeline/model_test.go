package pipeline_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

var graphs = flag.Int("graphs", 400, "how many random graphs to compare with the model")

// A part is a piece of pipeline beside its sequential model.
type part struct {
	build     func(ints) ints
	model     func([]int) []int
	reordered bool // the model gives the right items, but not their order
}

// A generator makes random parts, all of whose functions call trip.
type generator struct {
	*rand.Rand
	stops bool // the run will be stopped, which leaves a Zip with unpaired items
	trip  func(ctx context.Context, n int) error
}

func (g generator) options() (opts []pipeline.Option, reordered bool) {
	if g.IntN(3) == 0 {
		return nil, false
	}
	workers := 1 + g.IntN(5)
	opts = append(opts, pipeline.Workers(workers))
	if g.IntN(2) == 0 {
		opts = append(opts, pipeline.Capacity(workers+g.IntN(4)))
	}
	if reordered = g.IntN(3) == 0; reordered {
		opts = append(opts, pipeline.Unordered())
	}
	return opts, reordered
}

func eachTo(f func(int) []int) func([]int) []int {
	return func(in []int) (out []int) {
		for _, n := range in {
			out = append(out, f(n)...)
		}
		return out
	}
}

// chain makes parts in a row. Items never grow in them, so that loops end.
func (g generator) chain(depth int, inLoop bool) part {
	all := part{build: unchanged, model: slices.Clone[[]int]}
	for range 1 + g.IntN(3) {
		before, next := all, g.part(depth, inLoop)
		all = part{
			func(s ints) ints { return next.build(before.build(s)) },
			func(in []int) []int { return next.model(before.model(in)) },
			before.reordered || next.reordered,
		}
	}
	return all
}

func (g generator) part(depth int, inLoop bool) part {
	opts, reordered := g.options()
	k := 2 + g.IntN(5)
	round := func(ctx context.Context, n int) (int, error) { return n - n%k, g.trip(ctx, n) }
	rounded := eachTo(func(n int) []int { return []int{n - n%k} })
	kinds := 8
	if depth > 0 {
		kinds = 12
	}
	switch kind := g.IntN(kinds); {
	case kind == 0:
		return part{func(s ints) ints { return pipeline.Map(s, round, opts...) }, rounded, reordered}
	case kind == 1:
		return part{func(s ints) ints { return pipeline.MapByKey(s, func(n int) int { return n % 3 }, round, opts...) }, rounded, reordered}
	case kind == 2:
		return part{func(s ints) ints {
			return pipeline.Filter(s, func(ctx context.Context, n int) (bool, error) { return n%k != 1, g.trip(ctx, n) }, opts...)
		}, func(in []int) []int { return slices.DeleteFunc(slices.Clone(in), func(n int) bool { return n%k == 1 }) }, reordered}
	case kind == 3:
		spread := func(n int) []int { return []int{n, n / 2}[:n%3] }
		return part{func(s ints) ints {
			return flatten(pipeline.Map(s, func(ctx context.Context, n int) ([]int, error) { return spread(n), g.trip(ctx, n) }), opts...)
		}, eachTo(spread), reordered}
	case kind == 4:
		wait := time.Duration(g.IntN(3)) * time.Millisecond
		return part{func(s ints) ints { return flatten(pipeline.Batch(s, k, wait), opts...) }, slices.Clone[[]int], reordered}
	case kind == 5:
		step := time.Duration(k) * time.Millisecond
		return part{func(s ints) ints { return flatten(pipeline.TimeWindows(s, step, step)) }, slices.Clone[[]int], false}
	case kind == 6 && !inLoop && !g.stops:
		return part{func(s ints) ints {
			zipped := pipeline.Zip(pipeline.Through(s, relay), pipeline.Take(producing(), 1<<30))
			return pipeline.Map(zipped, func(_ context.Context, p pipeline.Pair[int, int]) (int, error) { return p.First, nil })
		}, slices.Clone[[]int], false}
	case kind <= 7:
		return part{func(s ints) ints { return pipeline.Buffer(s, k) }, slices.Clone[[]int], false}
	case kind == 8:
		body, next := g.chain(depth-1, true), func(n int) []int { return []int{n / 16}[:min(n, 1)] }
		return part{func(s ints) ints { return pipeline.Loop(s, body.build, next) }, func(in []int) (out []int) {
			for len(in) > 0 {
				results := body.model(in)
				out, in = append(out, results...), eachTo(next)(results)
			}
			return out
		}, true}
	}
	a, b := g.chain(depth-1, inLoop), g.chain(depth-1, inLoop)
	if g.IntN(2) == 0 {
		return part{func(s ints) ints { return pipeline.Tee(s, a.build, b.build) },
			func(in []int) []int { return append(a.model(in), b.model(in)...) }, true}
	}
	return part{func(s ints) ints { return pipeline.Route(s, func(n int) int { return n % 2 }, a.build, b.build) }, func(in []int) []int {
		var halves [2][]int
		for _, n := range in {
			halves[n%2] = append(halves[n%2], n)
		}
		return append(a.model(halves[0]), b.model(halves[1])...)
	}, true}
}

func TestRandomGraphsAgreeWithASequentialModel(t *testing.T) {
	for seed := range uint64(*graphs) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { checkRandomGraph(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func checkRandomGraph(t *testing.T, rng *rand.Rand) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := make(chan struct{})
	fault, faultAt, slowEvery := rng.IntN(6), 1+rng.Int64N(300), 2+rng.IntN(50)
	var calls, running atomic.Int64
	p := generator{rng, fault == 2, func(ctx context.Context, n int) error {
		running.Add(1)
		defer running.Add(-1)
		if calls.Add(1) == faultAt {
			switch fault {
			case 0:
				return errBoom
			case 1:
				cancel()
			case 2:
				close(stop)
			}
		}
		if n%slowEvery == 1 {
			return pause(ctx, time.Millisecond)
		}
		return nil
	}}.chain(rng.IntN(3), false)

	taken := 0
	stream := pipeline.Until(p.build(pipeline.Take(endless(&taken), 1+rng.IntN(400))), stop)
	if rng.IntN(2) == 0 {
		stream = stream.Observe(new(pipeline.Monitor))
	}
	got, err := stream.Collect(ctx)
	require.Zero(t, running.Load())

	want, tripped := p.model(upTo(taken)), calls.Load() >= faultAt
	switch {
	case tripped && fault == 0:
		require.ErrorIs(t, err, errBoom)
	case tripped && fault == 1:
		require.Equal(t, context.Canceled, err)
	default:
		require.NoError(t, err)
		if !tripped || fault != 2 || !p.reordered { // a stop drops the follow-ups of a loop
			require.Len(t, got, len(want))
		}
	}
	if !p.reordered {
		require.True(t, slices.Equal(want[:len(got)], got), "want a prefix of %v, got %v", want, got)
	}
	left := map[int]int{}
	for _, n := range want {
		left[n]++
	}
	for _, n := range got {
		left[n]--
		require.GreaterOrEqual(t, left[n], 0, "%d came too often", n)
	}
}
