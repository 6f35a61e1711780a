package correlate

import (
	"fmt"
	"hash/maphash"
	"reflect"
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
