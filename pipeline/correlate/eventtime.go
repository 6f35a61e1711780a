package correlate

import (
	"context"
	"time"

	"github.com/braid/braid/pipeline"
)

// eventTime is the [pipeline.Holder] of a stage whose events have stamps.
//
// It treats the merged sources as one. The merge lets an event pass only when no
// other source's next event is older, so at that moment the newest stamp of all is
// that of the event's own source.
//
// The clock stands at the newest stamp less Lateness, and an event from before
// the clock is late. The others wait in order until the clock passes them.
//
// After a stop, an unread event may belong before those that wait. It may also
// belong before any that the merge lets pass, which no longer waits for a stopped
// source. Tracked events are then not correlated, but left unfinished.
type eventTime[K comparable, O any] struct {
	*correlators[K, O]
	queue    *pipeline.InputQueue[stamped[K]]
	lateness time.Duration
	idle     time.Duration // how long a silence must be to end the wait for stragglers; zero for never
	merged   bool          // there are several sources

	newest       time.Time
	newestAt     clockTime
	pending      reorderBuffer[K]
	lastEventAt  time.Time // with idle, when the latest event was taken
	orderUnknown bool      // a stop has left the order of the remaining events unknown
}

var _ pipeline.Previewer[stamped[int]] = (*eventTime[int, int])(nil)

func newEventTime[K comparable, O any](k *correlators[K, O], queue *pipeline.InputQueue[stamped[K]], idle time.Duration, merged bool) *eventTime[K, O] {
	lateness := min(k.config.Lateness, maxLimit)
	return &eventTime[K, O]{correlators: k, queue: queue, lateness: lateness, idle: idle, merged: merged, newestAt: k.now.add(lateness)}
}

// Preview prefetches the state for the events that are likely to be correlated next:
// the oldest of those that wait, and then the queued ones.
func (h *eventTime[K, O]) Preview(queued []stamped[K]) {
	ahead := h.pending.inOrder()
	h.table.prefetch(len(queued), func(i int) uint32 {
		if i < len(ahead) {
			return ahead[i].hash
		}
		return queued[i-len(ahead)].hash
	}, h.sources)
}

func (h *eventTime[K, O]) Item(ctx context.Context, s stamped[K], r pipeline.Receipt, emit func(O, pipeline.Receipt) error) error {
	h.orderUnknown = h.orderUnknown || h.merged && h.stopped()
	if h.orderUnknown && isTracked(r) {
		return nil
	}
	h.beginCall(ctx, emit)
	if h.idle > 0 && h.lateness > 0 {
		h.lastEventAt = time.Now()
	}
	ahead := s.stamp.Sub(h.newest)
	if ahead > 0 {
		// Capping the leap changes nothing: it still passes every event and deadline.
		h.newest, h.newestAt, ahead = s.stamp, h.newestAt.add(min(ahead, 2*maxLimit)), 0
	}
	switch at := h.newestAt.add(ahead); {
	case s.input == nil:
		r.Release()
	case ahead < -h.lateness || at.before(h.now):
		h.reportAlone(Late, &s.arrival, s.event, r)
		if h.err == nil {
			r.Release()
		}
	case h.lateness == 0:
		h.advance(at)
		h.offer(&s.arrival, r)
		return h.endCall()
	default:
		h.pending.push(pendingEvent[K]{arrival: s.arrival, receipt: r, due: at, source: s.source})
	}
	clock := h.newestAt.add(-h.lateness)
	h.releaseUpTo(clock - 1) // an event stamped with the clock itself may yet come, and sort first
	h.advance(clock)
	return h.endCall()
}

// releaseUpTo moves the clock to limit, and correlates the waiting events up to it on the way.
func (h *eventTime[K, O]) releaseUpTo(limit clockTime) {
	for h.err == nil {
		e, ok := h.pending.popUpTo(limit)
		if !ok {
			break
		}
		if h.orderUnknown && isTracked(e.receipt) {
			continue
		}
		h.advance(e.due)
		h.offer(&e.arrival, e.receipt)
		if h.err == nil {
			h.err = h.ctx.Err()
		}
	}
	h.advance(limit)
}

// releaseAll stops waiting for stragglers.
func (h *eventTime[K, O]) releaseAll() {
	h.orderUnknown = h.stopped()
	h.releaseUpTo(h.newestAt)
}

func (h *eventTime[K, O]) Deadline() time.Time {
	if h.lastEventAt.IsZero() || h.now == h.newestAt && len(h.pending.inOrder()) == 0 {
		return time.Time{}
	}
	return h.lastEventAt.Add(h.idle)
}

// Expire stops waiting for stragglers, since every source has fallen silent.
func (h *eventTime[K, O]) Expire(ctx context.Context, now time.Time, emit func(O, pipeline.Receipt) error) error {
	for range h.queue.Waiting() {
		h.lastEventAt = now // the stage was slow, not the sources
		return nil
	}
	h.beginCall(ctx, emit)
	h.releaseAll()
	return h.endCall()
}

func (h *eventTime[K, O]) Flush(ctx context.Context, emit func(O, pipeline.Receipt) error) error {
	h.beginCall(ctx, emit)
	h.releaseAll()
	h.flush()
	return h.endCall()
}
