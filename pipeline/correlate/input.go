package correlate

import (
	"context"
	"time"

	"github.com/braid/braid/pipeline"
)

// An Input is a stream that feeds one input of a filter.
type Input[K comparable, T any] struct {
	name   string
	stream pipeline.Stream[T]
	key    func(T) K
	stamp  func(T) time.Time
}

// NewInput makes s the source of the named input. Events are correlated only with
// those of the same key; use [NoKey] to correlate them all. A nil key panics.
func NewInput[K comparable, T any](name string, s pipeline.Stream[T], key func(T) K) *Input[K, T] {
	require(key != nil, "NewInput: nil key function")
	return &Input[K, T]{name: name, stream: s, key: key}
}

// At puts the input on event time, and returns it. stamp says when an event
// happened. Call At before [Stage], on all of its sources or on none. A nil stamp panics.
func (in *Input[K, T]) At(stamp func(T) time.Time) *Input[K, T] {
	require(stamp != nil, "At: nil stamp function")
	in.stamp = stamp
	return in
}

// NoKey gives every event the same key.
func NoKey[T any](T) struct{} { return struct{}{} }

// Pattern returns the pattern that matches one event of this input, for [Compile].
func (in *Input[K, T]) Pattern() Pattern { return On(in.name) }

// Event returns the input's newest event in m, and false if m holds none.
func (in *Input[K, T]) Event(m *Match[K]) (T, bool) { return eventOf[T](m.trigger, in.name) }

// Events returns all the input's events in m, oldest first. There can be several if
// the filter mentions the input more than once, as in "a ; a".
func (in *Input[K, T]) Events(m *Match[K]) []T { return eventsOf[T](m.trigger, in.name) }

func (*Input[K, T]) prefetch(event any) { load[T](event) }

func (in *Input[K, T]) inputs() []string { return []string{in.name} }

func (in *Input[K, T]) arrivals(f *Filter, timed bool) pipeline.Stream[arrival[K]] {
	input := f.input(in.name)
	return pipeline.Map(in.stream, func(_ context.Context, event T) (arrival[K], error) {
		return arrive(in.key(event), input, event, timed), nil
	}).Named("Input(" + in.name + ")")
}

func (in *Input[K, T]) hasStamps() bool { return in.stamp != nil }

func (in *Input[K, T]) stampedArrivals(f *Filter, source int) pipeline.Stream[stamped[K]] {
	input, stamp := f.input(in.name), in.stamp
	return pipeline.Map(in.stream, func(_ context.Context, event T) (stamped[K], error) {
		return stamped[K]{arrive(in.key(event), input, event, false), stamp(event).Round(0), source}, nil
	}).Named("Input(" + in.name + ")")
}
