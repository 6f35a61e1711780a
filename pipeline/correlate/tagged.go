package correlate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/braid/braid/pipeline"
)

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

// At puts the source on event time, as [Input.At] does, and returns it. The stamps of
// ignored events move the clock too, so a heartbeat can keep it going while there is
// nothing to correlate.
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

// Events returns all the events in m of one of the source's inputs, oldest first.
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
