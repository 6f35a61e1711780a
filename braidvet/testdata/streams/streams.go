package streams

import (
	"context"
	"fmt"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/correlate"
	"github.com/braid/braid/pipeline/durable"
)

type ints = pipeline.Stream[int]

var (
	ctx    context.Context
	source = pipeline.FromSlice([]int{1})
)

func double(_ context.Context, n int) (int, error) { return 2 * n, nil }

func dropped(in *pipeline.Inbox[int, int], m *pipeline.Monitor) {
	pipeline.Map(source, double)                   // want "the stream from Map is never run"
	pipeline.Take(pipeline.Map(source, double), 1) // want "from Take"
	pipeline.Map[int, int](source, double)         // want "from Map"
	source.Named("numbers")                        // want "from Named"
	source.Observe(m)                              // want "from Observe"
	in.Stream()                                    // want "from Stream"
	correlate.Stage(correlate.Config[int, int]{})  // want "from Stage"
	go pipeline.Buffer(source, 1)                  // want "from Buffer"
	_ = pipeline.Distinct(source)                  // want "from Distinct"
	s := pipeline.Map(source, double)              // want "from Map"
	_ = s
}

func jobs(q *durable.Queue[int]) error {
	q.Stream()     // want "from Stream"
	q.UntilEmpty() // want "from UntilEmpty"
	return q.UntilEmpty().Drain(ctx)
}

func extendedTooLate() error {
	s := pipeline.FromSlice([]int{1})
	err := s.Drain(ctx)
	s = pipeline.Map(s, double) // want "never run"
	return err
}

func overwritten() error {
	s := pipeline.Map(source, double) // want "never run"
	s = pipeline.Take(source, 1)
	return s.Drain(ctx)
}

func onlyExtended(s ints) {
	for range 3 {
		s = pipeline.Map(s, double) // want "never run"
	}
}

func doubled(s ints) ints {
	out := pipeline.Map(s, double)
	out = out.Named("doubled")
	return out
}

func throughAHelper() {
	doubled(source) // want "the stream from doubled is never run"
}

type builder struct{ stream ints }

func (b *builder) add() ints {
	b.stream = pipeline.Map(b.stream, double)
	return b.stream
}

func ran() ints {
	s := pipeline.Map(source, double)
	_ = s.Drain(ctx)
	return s
}

func helpersWithEffects(b *builder) {
	b.add()
	ran()
}

func runOnOnePath(dry bool) error {
	s := pipeline.Map(source, double)
	for range 3 {
		s = pipeline.Map(s, double)
	}
	if dry {
		return nil
	}
	return s.Drain(ctx)
}

func drawn() { fmt.Println(pipeline.Map(source, double).Mermaid()) }

func leaves(all []ints, ch chan ints) (named ints) {
	all[0] = pipeline.Take(source, 1)
	ch <- pipeline.Take(source, 1)
	s := pipeline.Take(source, 1)
	go s.Drain(ctx)
	named = pipeline.Take(source, 1)
	return
}

func runByAnEarlierClosure() error {
	var s ints
	run := func() error { return s.Drain(ctx) }
	s = pipeline.Map(source, double)
	return run()
}

func builtInAClosure() error {
	s := source
	func() { s = pipeline.Map(s, double) }()
	return s.Drain(ctx)
}

func neverRanged() error {
	_, err := source.All(ctx) // want "the iterator from All is discarded"
	return err()
}
