package correlate

import (
	"context"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"time"

	"github.com/braid/braid/pipeline"
)

// A Source brings a [Stage] events with keys of type K. It is an [*Input] or a [*Tagged].
type Source[K comparable] interface {
	inputs() []string
	prefetch(event any)
	hasStamps() bool
	arrivals(f *Filter, timed bool) pipeline.Stream[arrival[K]]
	stampedArrivals(f *Filter, source int) pipeline.Stream[stamped[K]]
}

// An arrival is an event of any source. Only that source knows its type.
type arrival[K comparable] struct {
	hashed[K]
	input *input
	event any
	at    instant // when the source handed it over, if the stage has deadlines on arrival time
}

var seed = maphash.MakeSeed()

func arrive[K comparable](key K, in *input, event any, timed bool) arrival[K] {
	a := arrival[K]{hashed: hashed[K]{key, uint32(maphash.Comparable(seed, key))}, input: in, event: event}
	if timed {
		a.at = time.Since(origin)
	}
	return a
}

// A stamped is an arrival on event time. That of an ignored event has no input.
type stamped[K comparable] struct {
	arrival[K]
	stamp  time.Time // without a monotonic reading, which only some stamps might have
	source int       // its place among the stage's sources
}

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

// Pattern returns [On] of the input's name.
func (in *Input[K, T]) Pattern() Pattern { return On(in.name) }

// Event returns the input's newest event in m, and false if m holds none.
func (in *Input[K, T]) Event(m *Match[K]) (T, bool) { return eventOf[T](m.trigger, in.name) }

// Events returns all the input's events in m, as [Trigger.Events] does.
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

// A Tagged is one stream, such as a log, that feeds several inputs. Unlike
// separate streams, it keeps the order between them.
type Tagged[K comparable, T any] struct {
	names  []string
	stream pipeline.Stream[T]
	tag    func(T) (K, string)
	stamp  func(T) time.Time
}

// NewTagged makes s the source of the named inputs. tag returns an event's key
// and its input, or "" for an event to ignore. Any other name fails the run.
// A nil tag panics.
func NewTagged[K comparable, T any](inputs []string, s pipeline.Stream[T], tag func(T) (key K, input string)) *Tagged[K, T] {
	require(tag != nil, "NewTagged: nil tag function")
	return &Tagged[K, T]{names: slices.Clone(inputs), stream: s, tag: tag}
}

// At is [Input.At]. The stamps of ignored events move the clock too, so a
// heartbeat can keep it going while there is nothing to correlate.
func (t *Tagged[K, T]) At(stamp func(T) time.Time) *Tagged[K, T] {
	require(stamp != nil, "At: nil stamp function")
	t.stamp = stamp
	return t
}

// Event returns the newest event in m of one of the source's inputs, and false
// if m holds none.
func (t *Tagged[K, T]) Event(m *Match[K], input string) (T, bool) {
	return eventOf[T](m.trigger, input)
}

// Events returns all the input's events in m, as [Trigger.Events] does.
func (t *Tagged[K, T]) Events(m *Match[K], input string) []T {
	return eventsOf[T](m.trigger, input)
}

func (*Tagged[K, T]) prefetch(event any) { load[T](event) }

func (t *Tagged[K, T]) inputs() []string { return t.names }

func (t *Tagged[K, T]) hasStamps() bool { return t.stamp != nil }

// classifier returns a function that makes an event's arrival, which has no input
// if the event is to be ignored.
func (t *Tagged[K, T]) classifier(f *Filter, timed bool) func(T) (arrival[K], error) {
	var fed names[*input]
	for _, name := range t.names {
		*fed.add(name) = f.input(name)
	}
	return func(event T) (arrival[K], error) {
		key, name := t.tag(event)
		if name == "" {
			return arrival[K]{}, nil
		}
		input := fed.find(name)
		if input == nil {
			return arrival[K]{}, fmt.Errorf("correlate: unknown input %q; the source has %q", name, t.names)
		}
		return arrive(key, *input, event, timed), nil
	}
}

func (t *Tagged[K, T]) arrivals(f *Filter, timed bool) pipeline.Stream[arrival[K]] {
	classify := t.classifier(f, timed)
	all := pipeline.Map(t.stream, func(_ context.Context, event T) (arrival[K], error) { return classify(event) }).Named("Tagged")
	return pipeline.Filter(all, func(_ context.Context, a arrival[K]) (bool, error) { return a.input != nil, nil }).Named("NotIgnored")
}

func (t *Tagged[K, T]) stampedArrivals(f *Filter, source int) pipeline.Stream[stamped[K]] {
	classify, stamp := t.classifier(f, false), t.stamp
	return pipeline.Map(t.stream, func(_ context.Context, event T) (stamped[K], error) {
		a, err := classify(event)
		return stamped[K]{a, stamp(event).Round(0), source}, err
	}).Named("Tagged")
}

func eventOf[T any](t *Trigger[any], input string) (T, bool) {
	boxed, held := t.Event(input)
	return unbox[T](boxed, input), held
}

func eventsOf[T any](t *Trigger[any], input string) (events []T) {
	for _, boxed := range t.Events(input) {
		events = append(events, unbox[T](boxed, input))
	}
	return events
}

func unbox[T any](boxed any, input string) T {
	event, ok := boxed.(T)
	if !ok && boxed != nil { // nil is no event, or a nil of an interface type
		panic(fmt.Sprintf("correlate: input %q holds %T, not %v", input, boxed, reflect.TypeFor[T]()))
	}
	return event
}
