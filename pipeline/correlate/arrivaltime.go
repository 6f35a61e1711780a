package correlate

import (
	"context"
	"time"

	"github.com/braid/braid/pipeline"
)

// arrivalTime is the [pipeline.Holder] of a stage whose events have no stamps.
//
// A deadline passes when the clock shows it and every event from before has been
// taken. Under a backlog that could be any time later, so a sweep gives up the
// partial matches that are overdue by the system's clock.
type arrivalTime[K comparable, O any] struct {
	*correlators[K, O]
	queue  *pipeline.InputQueue[arrival[K]]
	clock  arrivalClock
	sweeps []sweep // one for each kind of deadline that is set
}

var _ pipeline.Previewer[arrival[int]] = (*arrivalTime[int, int])(nil)

func newArrivalTime[K comparable, O any](k *correlators[K, O], queue *pipeline.InputQueue[arrival[K]]) *arrivalTime[K, O] {
	start := time.Since(origin)
	h := &arrivalTime[K, O]{correlators: k, queue: queue, clock: newArrivalClock(start)}
	k.now = h.clock.read(start)
	for _, t := range []*timers{&k.table.within, &k.table.gap} {
		if t.length > 0 {
			h.sweeps = append(h.sweeps, newSweep(t, start))
		}
	}
	return h
}

func (h *arrivalTime[K, O]) Preview(queued []arrival[K]) {
	h.table.prefetch(len(queued), func(i int) uint32 { return queued[i].hash }, h.sources)
}

func (h *arrivalTime[K, O]) Item(ctx context.Context, a arrival[K], r pipeline.Receipt, emit func(O, pipeline.Receipt) error) error {
	h.beginCall(ctx, emit)
	if len(h.sweeps) > 0 {
		h.advance(h.clock.read(a.at))
		if until, filled := h.queue.Filled(); filled {
			h.clock.pause(a.at, until.Sub(origin))
		}
		for i := range h.sweeps {
			h.sweeps[i].take(a.at, h.now)
		}
	}
	h.offer(&a, r)
	return h.endCall()
}

func (h *arrivalTime[K, O]) Deadline() time.Time {
	timer, due, _ := h.table.nextTimer()
	if timer == none {
		return time.Time{}
	}
	at := h.clock.when(due)
	for i := range h.sweeps {
		if next, ok := h.sweeps[i].next(); ok {
			at = min(at, next)
		}
	}
	return origin.Add(at)
}

func (h *arrivalTime[K, O]) Expire(ctx context.Context, now time.Time, emit func(O, pipeline.Receipt) error) error {
	h.beginCall(ctx, emit)
	takenUpTo := now.Sub(origin) // every event from before this has been taken from the queue
	for a := range h.queue.Waiting() {
		takenUpTo = min(takenUpTo, a.at)
		break
	}
	h.advance(h.clock.read(takenUpTo))
	for i := range h.sweeps {
		h.sweep(&h.sweeps[i], now.Sub(origin))
	}
	return h.endCall()
}

func (h *arrivalTime[K, O]) Flush(ctx context.Context, emit func(O, pipeline.Receipt) error) error {
	h.beginCall(ctx, emit)
	h.advance(h.clock.read(time.Since(origin)))
	h.flush()
	return h.endCall()
}
