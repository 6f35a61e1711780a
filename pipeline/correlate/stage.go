package correlate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/braid/braid/pipeline"
)

const defaultMaxKeys = 1 << 20

// A Config describes a [Stage] with keys of type K and results of type O.
// Filter, OnMatch and OnPartial are required. The two functions are called one
// at a time, and an error from either fails the run.
type Config[K comparable, O any] struct {
	// Filter is the pattern to find, from [Parse], [MustParse] or [Compile].
	Filter *Filter

	// Aborted lists the labels that every key starts with aborted.
	Aborted []string

	// OnMatch is called each time the filter matches for a key. It reads the
	// events through their sources, as with [Input.Event], and emits any number
	// of results.
	OnMatch func(ctx context.Context, m *Match[K], emit func(O) error) error

	// OnPartial is called once for each branch that is given up while it holds
	// events, and for each event that is replaced or late. [Match.Outcome] says
	// why. Use [Discard] if they are of no interest.
	OnPartial func(ctx context.Context, m *Match[K], emit func(O) error) error

	// Within limits the time from a branch's first event to its match, and Gap
	// that from one step to the next. A step is an event that fills an empty
	// mention, so repeats extend neither. Zero means no limit.
	//
	// On arrival time, an event counts from when its source hands it over, and
	// both limits fire on a silent stream. A backlog makes them fire late: within
	// three times the limit, if the stage has taken the event by then and its
	// partner is not in the stage's queue.
	// On event time, which [Input.At] chooses, only stamps move the clock.
	Within, Gap time.Duration

	// Lateness is how far out of order the stamps of a source may be. Events wait
	// that long, by the stamps, and are then correlated in order. One that is older
	// than its source's newest stamp less Lateness goes to OnPartial as [Late].
	Lateness time.Duration

	// Idle is how long, by the system's clock, a stage on event time waits for a
	// silent source. It then goes on without that source until its next event, and
	// if all are silent, up to the newest stamp. Events that the clock has passed
	// meanwhile are [Late]. Zero means to wait for ever, as a replay should.
	Idle time.Duration

	// MaxKeys caps the keys that have state: an event, or aborts other than
	// Aborted. Zero means 1,048,576. One key more evicts the key that has been
	// silent longest. If that holds only aborts, OnPartial is called with no events.
	// The partners of evicted events go first, so that an overflow does not spread.
	MaxKeys int
}

func (c *Config[K, O]) timed() bool { return c.Within > 0 || c.Gap > 0 }

// Discard is an OnPartial that drops partial matches.
func Discard[K comparable, O any](context.Context, *Match[K], func(O) error) error { return nil }

// Stage looks for c.Filter among the events of the sources, separately for each key,
// and returns a stream of what c.OnMatch and c.OnPartial emit. Make the sources
// with [NewInput] or [NewTagged].
//
// On arrival time each source keeps its order, but sources run concurrently, so a
// sequence sees their events in the order in which they happen to arrive. On event
// time the sources are merged by stamp, as by [pipeline.MergeSorted], and one that
// is ahead waits. Of equal stamps, that of the earlier source goes first.
//
// When the sources have ended, what is left goes to OnPartial. So it does whenever
// a loop around the stage runs dry, even if its seeds may bring more. An aborted
// run reports nothing more; to stop without loss, use [pipeline.Until].
//
// An event is unfinished, for [pipeline.Track] and [pipeline.Checkpoint], while a
// correlator holds it and until the results made from it are finished. Once
// Until has stopped a source, such a tracked event that does not match stays
// unfinished, for the next run to replay, and OnPartial is not called for a branch
// that holds no other kind. On event time, so do those that an unread event could
// still precede.
//
// Stage panics unless every input of the filter has exactly one source, every
// name of the sources and of Aborted is in the filter, the required fields are
// set and no limit is negative. Either all sources have stamps or none has, and
// Lateness and Idle need them.
func Stage[K comparable, O any](c Config[K, O], sources ...Source[K]) pipeline.Stream[O] {
	require(c.Filter != nil && len(c.Filter.nodes) > 0, "Stage: no Filter")
	require(c.OnMatch != nil, "Stage: nil OnMatch")
	require(c.OnPartial != nil, "Stage: nil OnPartial; use Discard to drop partial matches")
	require(c.Within >= 0 && c.Gap >= 0 && c.MaxKeys >= 0, "Stage: negative Within, Gap or MaxKeys")
	require(c.Lateness >= 0 && c.Idle >= 0, "Stage: negative Lateness or Idle")

	// Rows and timers are numbered in an int32. This many keys take tens of gigabytes.
	c.MaxKeys = min(cmp.Or(c.MaxKeys, defaultMaxKeys), math.MaxInt32/2/len(c.Filter.roots)-2)

	initial := NewMachine(c.Filter, func(*Trigger[any]) {})
	for _, label := range c.Aborted {
		initial.Abort(label)
	}
	bySlot := sourcesBySlot(c.Filter, sources)
	start := func(stopped func() bool) *correlators[K, O] { return newCorrelators(c, initial.cells, bySlot, stopped) }
	if slices.ContainsFunc(sources, Source[K].hasStamps) {
		return onEventTime(c, sources, start).Named("Correlate")
	}
	return onArrivalTime(c, sources, start).Named("Correlate")
}

func onArrivalTime[K comparable, O any](c Config[K, O], sources []Source[K], start func(stopped func() bool) *correlators[K, O]) pipeline.Stream[O] {
	require(c.Lateness == 0 && c.Idle == 0, "Stage: Lateness and Idle need sources with At")
	var streams []pipeline.Stream[arrival[K]]
	for _, source := range sources {
		streams = append(streams, source.arrivals(c.Filter, c.timed()))
	}
	return pipeline.HoldMerged(streams, func(queue *pipeline.InputQueue[arrival[K]]) pipeline.Holder[arrival[K], O] {
		return newArrivalTime(start(queue.Stopped), queue)
	})
}

func onEventTime[K comparable, O any](c Config[K, O], sources []Source[K], start func(stopped func() bool) *correlators[K, O]) pipeline.Stream[O] {
	var streams []pipeline.Stream[stamped[K]]
	for i, source := range sources {
		require(source.hasStamps(), fmt.Sprintf("Stage: the source of %q lacks At, which another has", source.inputs()))
		streams = append(streams, source.stampedArrivals(c.Filter, i))
	}
	idle := min(c.Idle, maxLimit)
	if len(streams) > 1 {
		byStamp := func(a, b stamped[K]) int { return a.stamp.Compare(b.stamp) }
		streams = []pipeline.Stream[stamped[K]]{pipeline.MergeSorted(byStamp, idle, streams...)}
		idle *= 2 // the first half of a silence may be only the merge waiting for one source
	}
	return pipeline.HoldMerged(streams, func(queue *pipeline.InputQueue[stamped[K]]) pipeline.Holder[stamped[K], O] {
		return newEventTime(start(queue.Stopped), queue, idle, len(sources) > 1)
	})
}

// sourcesBySlot returns the source of each slot. It panics unless each has exactly one.
func sourcesBySlot[K comparable](f *Filter, sources []Source[K]) []Source[K] {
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
