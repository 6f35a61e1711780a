package correlate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/braid/braid/pipeline"
)

const defaultMaxKeys = 1 << 20

// A Config describes a [Stage] with keys of type K and results of type O.
// Filter, OnMatch and OnPartial are required. The two functions are called one
// at a time, and an error from either fails the run.
type Config[K comparable, O any] struct {
	Filter *Filter

	// Aborted lists the labels that every key starts with aborted.
	Aborted []string

	// OnMatch is the transformer.
	OnMatch func(ctx context.Context, m *Match[K], emit func(O) error) error

	// OnPartial is called once for each branch that is given up while it holds
	// events. [Match.Outcome] says why. Use [Discard] if they are of no interest.
	OnPartial func(ctx context.Context, m *Match[K], emit func(O) error) error

	// Within limits the time from a branch's first event to its match, and Gap
	// that from one step to the next. A step is an event that fills an empty
	// mention, so repeats extend neither. Both fire on a silent stream. Zero
	// means no limit.
	//
	// An event counts from when its source hands it over, however long it then
	// waits for the stage. While the stage is so far behind that the sources have
	// to wait too, the clock all but stops.
	Within, Gap time.Duration

	// MaxKeys caps the keys that have state: an event, or aborts other than
	// Aborted. Zero means 1,048,576. One key more evicts the key that has been
	// silent longest. If that holds only aborts, OnPartial is called with no events.
	MaxKeys int
}

func (c *Config[K, O]) timed() bool { return c.Within > 0 || c.Gap > 0 }

// Discard is an OnPartial that drops partial matches.
func Discard[K comparable, O any](context.Context, *Match[K], func(O) error) error { return nil }

// Stage runs a correlator for each key, and returns what c's functions emit.
//
// Each source keeps its order, but sources run concurrently, so a sequence sees
// their events in the order in which they happen to arrive.
//
// When the sources have ended, what is left goes to OnPartial. So it does whenever
// a loop around the stage runs dry, even if its seeds may bring more. An aborted
// run reports nothing more; to stop without loss, use [pipeline.Until].
//
// Stage panics unless every input of the filter has exactly one source, every
// name of the sources and of Aborted is in the filter, the required fields are
// set and no limit is negative.
func Stage[K comparable, O any](c Config[K, O], sources ...Source[K]) pipeline.Stream[O] {
	require(c.Filter != nil && len(c.Filter.nodes) > 0, "Stage: no Filter")
	require(c.OnMatch != nil, "Stage: nil OnMatch")
	require(c.OnPartial != nil, "Stage: nil OnPartial; use Discard to drop partial matches")
	require(c.Within >= 0 && c.Gap >= 0 && c.MaxKeys >= 0, "Stage: negative Within, Gap or MaxKeys")

	// Beyond this, which takes tens of gigabytes, an order could not number its members.
	c.MaxKeys = min(cmp.Or(c.MaxKeys, defaultMaxKeys), math.MaxInt32/2/len(c.Filter.roots)-2)

	initial := NewMachine(c.Filter, func(*Trigger[any]) {})
	for _, label := range c.Aborted {
		initial.Abort(label)
	}
	bySlot := assign(c.Filter, sources)
	return pipeline.Process(merge(c.Filter, c.timed(), sources), func() pipeline.Processor[arrival[K], O] {
		return newKeyed(c, initial.cells, bySlot)
	}).Named("Correlate")
}

// assign returns the source of each slot.
func assign[K comparable](f *Filter, sources []Source[K]) []Source[K] {
	bySlot := make([]Source[K], f.leaves)
	for _, source := range sources {
		for _, name := range source.inputs() {
			for _, at := range f.input(name).mentions {
				require(bySlot[at.slot] == nil, fmt.Sprintf("Stage: input %q has two sources", name))
				bySlot[at.slot] = source
			}
		}
	}
	for _, name := range f.inputs.list {
		require(bySlot[f.input(name).mentions[0].slot] != nil, fmt.Sprintf("Stage: input %q has no source", name))
	}
	return bySlot
}

func merge[K comparable](f *Filter, timed bool, sources []Source[K]) pipeline.Stream[arrival[K]] {
	streams := make([]pipeline.Stream[arrival[K]], len(sources))
	for i, source := range sources {
		streams[i] = source.arrivals(f, timed)
	}
	if len(streams) == 1 {
		return streams[0]
	}
	return pipeline.Merge(streams...)
}
