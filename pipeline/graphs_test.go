package pipeline_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/braid/braid/pipeline"
)

// An item of a random graph has a value in its low bits, which stages change,
// and above them the number of the input that it was made from.
const valueBits = 10

func input(number int) int    { return number<<valueBits | number }
func origin(n int) int        { return n >> valueBits }
func value(n int) int         { return n & (1<<valueBits - 1) }
func withValue(n, to int) int { return n - value(n) + to }

// A part is a piece of pipeline beside its sequential model.
type part struct {
	build     func(ints) ints
	model     func([]int) []int
	reordered bool // the model gives the right items, but not their order
}

// A generator makes random parts, all of whose functions call trip.
type generator struct {
	*rand.Rand
	zips  bool // the items are not tracked, and no stop will leave a Zip with unpaired ones
	trip  func(ctx context.Context, n int) error
	track func(ints) ints // adds a Track of its own; nil if the items are not tracked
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
	round := func(ctx context.Context, n int) (int, error) { return n - value(n)%k, g.trip(ctx, n) }
	rounded := eachTo(func(n int) []int { return []int{n - value(n)%k} })
	kept := func(in []int) []int { return slices.DeleteFunc(slices.Clone(in), func(n int) bool { return n%k == 1 }) }
	kinds := 12
	if depth > 0 {
		kinds = 18
	}
	switch kind := g.IntN(kinds); {
	case kind == 0:
		return part{func(s ints) ints { return pipeline.Map(s, round, opts...) }, rounded, reordered}
	case kind == 1:
		return part{func(s ints) ints { return pipeline.MapByKey(s, func(n int) int { return n % 3 }, round, opts...) }, rounded, reordered}
	case kind == 2:
		return part{func(s ints) ints {
			return pipeline.Filter(s, func(ctx context.Context, n int) (bool, error) { return n%k != 1, g.trip(ctx, n) }, opts...)
		}, kept, reordered}
	case kind == 3:
		spread := func(n int) []int { return []int{n, withValue(n, value(n)/2)}[:n%3] }
		return part{func(s ints) ints {
			return flatten(pipeline.Map(s, func(ctx context.Context, n int) ([]int, error) { return spread(n), g.trip(ctx, n) }), opts...)
		}, eachTo(spread), reordered}
	case kind == 4:
		wait := time.Duration(g.IntN(3)) * time.Millisecond
		return part{func(s ints) ints { return flatten(pipeline.Batch(s, k, wait), opts...) }, slices.Clone[[]int], reordered}
	case kind == 5:
		step := time.Duration(k) * time.Millisecond
		return part{func(s ints) ints { return flatten(pipeline.TimeWindows(s, step, step)) }, slices.Clone[[]int], false}
	case kind == 6 && !inLoop && g.zips:
		return part{func(s ints) ints {
			zipped := pipeline.Zip(pipeline.Through(s, relay), pipeline.Take(producing(), 1<<30))
			return pipeline.Map(zipped, func(_ context.Context, p pipeline.Pair[int, int]) (int, error) { return p.First, nil })
		}, slices.Clone[[]int], false}
	case kind == 6 && !inLoop && g.track != nil:
		return part{g.track, slices.Clone[[]int], false}
	case kind <= 7:
		return part{func(s ints) ints { return pipeline.Buffer(s, k) }, slices.Clone[[]int], false}
	case kind == 8:
		limits := pipeline.Batching[int]{Size: k, Wait: time.Duration(g.IntN(3)) * time.Millisecond, MaxWeight: 12}
		limits.Weight = func(n int) int64 { return int64(n % 15) }
		return part{func(s ints) ints {
			return flatten(pipeline.BatchBy(s, func(n int) int { return n % 4 }, limits), opts...)
		}, slices.Clone[[]int], true}
	case kind == 9:
		return part{func(s ints) ints {
			return pipeline.Map(s, func(ctx context.Context, n int) (int, error) {
				if err := g.trip(ctx, n); err != nil || n%k != 1 {
					return n, err
				}
				return 0, pipeline.ErrSkip
			}, opts...)
		}, kept, reordered}
	case kind == 10:
		return part{func(s ints) ints { return pipeline.Map(s, failingAtFirst(round), opts...) }, rounded, reordered}
	case kind == 11:
		return part{func(s ints) ints {
			return pipeline.FlatMap(s, func(ctx context.Context, n int, emit func(int) error) error {
				_, err := failingAtFirst(func(ctx context.Context, n int) (int, error) { return n, g.trip(ctx, n) })(ctx, n)
				if err == nil && emit(n) == nil {
					_ = emit(n) // hides the error, as careless code does
				}
				return err
			}, opts...)
		}, eachTo(func(n int) []int { return []int{n, n} }), reordered}
	case kind == 12:
		body := g.chain(depth-1, true)
		next := func(n int) []int { return []int{withValue(n, value(n)/32)}[:min(value(n), 1)] }
		return part{func(s ints) ints { return pipeline.Loop(s, body.build, next) }, func(in []int) (out []int) {
			for len(in) > 0 {
				results := body.model(in)
				out, in = append(out, results...), eachTo(next)(results)
			}
			return out
		}, true}
	}
	a, b := g.chain(depth-1, inLoop), g.chain(depth-1, inLoop)
	both := func(in []int) []int { return append(a.model(in), b.model(in)...) }
	switch g.IntN(3) {
	case 0:
		return part{func(s ints) ints { return pipeline.Tee(s, a.build, b.build) }, both, true}
	case 1:
		return part{func(s ints) ints { return pipeline.Merge(a.build(s), b.build(s)) }, both, true}
	}
	return part{func(s ints) ints { return pipeline.Route(s, func(n int) int { return n % 2 }, a.build, b.build) }, func(in []int) []int {
		var halves [2][]int
		for _, n := range in {
			halves[n%2] = append(halves[n%2], n)
		}
		return append(a.model(halves[0]), b.model(halves[1])...)
	}, true}
}

var errBusy = errors.New("busy")

// failingAtFirst makes some calls of f succeed only after a pause of Retry.
func failingAtFirst(f pipeline.Func[int, int]) pipeline.Func[int, int] {
	var tried sync.Map
	return pipeline.Retry(func(ctx context.Context, n int) (int, error) {
		if n%7 == 3 {
			if _, again := tried.LoadOrStore(n, true); !again {
				return 0, errBusy
			}
		}
		return f(ctx, n)
	}, pipeline.Backoff{Attempts: 2, First: time.Millisecond, If: func(err error) bool { return errors.Is(err, errBusy) }})
}
