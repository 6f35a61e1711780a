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
// source. Tracked events are not correlated in such doubt, but left unfinished.
type eventTime[K comparable, O any] struct {
	*keyed[K, O]
	queue    *pipeline.InputQueue[stamped[K]]
	lateness time.Duration
	idle     time.Duration // how long a silence must be to end the wait for stragglers; zero for never
	merged   bool          // there are several sources

	newest   time.Time
	newestAt reading
	pending  reorderBuffer[K]
	heard    time.Time // with idle, when the latest event was taken
	inDoubt  bool      // a stop has left the order of the remaining events unknown
}

var _ pipeline.Previewer[stamped[int]] = (*eventTime[int, int])(nil)

func newEventTime[K comparable, O any](k *keyed[K, O], queue *pipeline.InputQueue[stamped[K]], idle time.Duration, merged bool) *eventTime[K, O] {
	lateness := min(k.config.Lateness, longest)
	return &eventTime[K, O]{keyed: k, queue: queue, lateness: lateness, idle: idle, merged: merged, newestAt: k.now.add(lateness)}
}

// Preview fetches for the events that the queued ones are likely to let through.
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
	if h.inDoubt = h.inDoubt || h.merged && h.stopped(); h.inDoubt && isTracked(r) {
		return nil
	}
	h.begin(ctx, emit)
	if h.idle > 0 && h.lateness > 0 {
		h.heard = time.Now()
	}
	ahead := s.stamp.Sub(h.newest)
	if ahead > 0 {
		// After a longer leap, too, every event is through and every deadline past.
		h.newest, h.newestAt, ahead = s.stamp, h.newestAt.add(min(ahead, 2*longest)), 0
	}
	switch at := h.newestAt.add(ahead); {
	case s.input == nil:
		r.Release()
	case ahead < -h.lateness || at.before(h.now):
		if h.reportAlone(Late, &s.arrival, s.event, r); h.err == nil {
			r.Release()
		}
	case h.lateness == 0:
		h.advance(at)
		h.offer(&s.arrival, r)
		return h.finish()
	default:
		h.pending.push(pendingEvent[K]{arrival: s.arrival, receipt: r, due: at, source: s.source})
	}
	clock := h.newestAt.add(-h.lateness)
	h.releaseUpTo(clock - 1) // an event stamped with the clock itself may yet come, and sort first
	h.advance(clock)
	return h.finish()
}

// releaseUpTo moves the clock to a reading, by way of the events up to it.
func (h *eventTime[K, O]) releaseUpTo(limit reading) {
	for h.err == nil {
		e, ok := h.pending.popUpTo(limit)
		if !ok {
			break
		}
		if h.inDoubt && isTracked(e.receipt) {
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
	h.inDoubt = h.stopped()
	h.releaseUpTo(h.newestAt)
}

func (h *eventTime[K, O]) Deadline() time.Time {
	if h.heard.IsZero() || h.now == h.newestAt && len(h.pending.inOrder()) == 0 {
		return time.Time{}
	}
	return h.heard.Add(h.idle)
}

// Expire stops waiting for stragglers, since every source has fallen silent.
func (h *eventTime[K, O]) Expire(ctx context.Context, now time.Time, emit func(O, pipeline.Receipt) error) error {
	for range h.queue.Waiting() {
		h.heard = now // the stage was slow, not the sources
		return nil
	}
	h.begin(ctx, emit)
	h.releaseAll()
	return h.finish()
}

func (h *eventTime[K, O]) Flush(ctx context.Context, emit func(O, pipeline.Receipt) error) error {
	h.begin(ctx, emit)
	h.releaseAll()
	h.flush()
	return h.finish()
}
