package correlate

import (
	"context"
	"time"

	"github.com/braid/braid/pipeline"
)

// keyed is one run of a Stage. It has a single machine, and points that at the
// row of whichever key is to move.
type keyed[K comparable, O any] struct {
	config  Config[K, O]
	sources []Source[K] // by slot
	table   table[K]
	machine *Machine[any]
	row     int // that the machine points at
	match   Match[K]

	clock  clock
	alarms int     // calls of Expire since the last event or expiry
	rang   instant // the first of them

	unflushed int // events since the last Flush

	// What the machine's transformer needs of the call in progress, and its answer.
	ctx  context.Context
	emit func(O) error
	err  error
}

var _ pipeline.Previewer[arrival[int]] = (*keyed[int, int])(nil)

func newKeyed[K comparable, O any](c Config[K, O], initial []cell, sources []Source[K]) *keyed[K, O] {
	k := &keyed[K, O]{config: c, sources: sources, table: newTable[K](c.Filter, initial, c.Within, c.Gap), clock: newClock()}
	k.machine = NewMachine(c.Filter, k.transform)
	k.match.trigger = &k.machine.trigger
	if c.timed() {
		k.machine.watcher = k
	}
	return k
}

// Preview implements [pipeline.Previewer].
func (k *keyed[K, O]) Preview(queued []arrival[K]) {
	if k.config.timed() && len(queued) >= fullQueue {
		k.clock.pause(queued[len(queued)-1].at)
	}
	k.table.prefetch(queued, k.sources)
}

// Item implements [pipeline.Processor].
func (k *keyed[K, O]) Item(ctx context.Context, a arrival[K], emit func(O) error) error {
	k.ctx, k.emit = ctx, emit
	k.unflushed = min(k.unflushed+1, k.config.MaxKeys)
	if k.config.timed() {
		k.expire(a.at)
	}
	t := &k.table
	if row := t.find(a.hashed); row != none {
		k.point(row, a.key)
		k.machine.offer(a.input, a.event)
		if !k.releaseIfIdle(row) {
			t.used.moveToBack(row)
		}
		return k.finish()
	}
	k.point(t.spare(), a.key)
	k.machine.offer(a.input, a.event)
	if !t.isInitial(k.row) {
		t.admit(a.hashed)
		if t.len() > k.config.MaxKeys {
			k.evict(t.used.front())
		}
	}
	return k.finish()
}

// Deadline implements [pipeline.Processor].
func (k *keyed[K, O]) Deadline() time.Time {
	if _, due, _ := k.table.nextTimer(); due != never {
		return k.clock.when(due)
	}
	return time.Time{}
}

// Expire implements [pipeline.Processor]. It must not expire a match whose
// partner is still queued, so it leaves the deadline standing and is called again.
// Between two calls the pipeline delivers an event or reads its queue. A third
// with no event therefore shows that the queue was empty after the first.
func (k *keyed[K, O]) Expire(ctx context.Context, now time.Time, emit func(O) error) error {
	k.ctx, k.emit = ctx, emit
	switch k.alarms++; k.alarms {
	case 1:
		k.rang = now.Sub(origin)
	case 3:
		k.expire(k.rang)
	}
	return k.finish()
}

// Flush implements [pipeline.Processor]. Keys keep their aborts, since in a loop
// more events may follow. Only those used since the last Flush can hold events.
func (k *keyed[K, O]) Flush(ctx context.Context, emit func(O) error) error {
	k.ctx, k.emit = ctx, emit
	k.expire(time.Since(origin))
	for row := range k.table.used.last(k.unflushed) {
		k.giveUpAll(row, Ended)
		k.releaseIfIdle(row)
	}
	k.unflushed = 0
	return k.finish()
}

// finish ends a call from the pipeline.
func (k *keyed[K, O]) finish() error {
	if k.table.isSparse() {
		k.table.shrink()
		k.machine.cells, k.machine.slots = nil, nil // they would keep the old rows alive
	}
	return k.err
}

func (k *keyed[K, O]) point(row int, key K) {
	k.row, k.match.Key = row, key
	k.machine.cells, k.machine.slots = k.table.state(row)
}

func (k *keyed[K, O]) releaseIfIdle(row int) bool {
	idle := k.table.isInitial(row)
	if idle {
		k.table.release(row)
	}
	return idle
}

func (k *keyed[K, O]) transform(*Trigger[any]) {
	switch {
	case k.err != nil:
	case k.match.Outcome == Matched:
		k.err = k.config.OnMatch(k.ctx, &k.match, k.emit)
	default:
		k.err = k.config.OnPartial(k.ctx, &k.match, k.emit)
	}
}

// stepped implements watcher.
func (k *keyed[K, O]) stepped(branch int) {
	timer := k.table.timer(k.row, branch)
	k.table.within.start(timer, k.clock.now)
	k.table.gap.restart(timer, k.clock.now)
}

// emptied implements watcher.
func (k *keyed[K, O]) emptied(branch int) {
	timer := k.table.timer(k.row, branch)
	k.table.within.stop(timer)
	k.table.gap.stop(timer)
}

// expire gives up what was due at an instant, before which no event is queued.
func (k *keyed[K, O]) expire(at instant) {
	k.clock.advance(at)
	k.alarms = 0
	for t := &k.table; k.err == nil; {
		timer, due, why := t.nextTimer()
		if due > k.clock.now {
			return
		}
		row, branch := t.owner(timer)
		k.point(row, t.keys[row].key)
		k.giveUp(branch, why)
		k.releaseIfIdle(row)
	}
}

func (k *keyed[K, O]) evict(row int) {
	if !k.giveUpAll(row, Evicted) {
		k.giveUp(0, Evicted) // an empty branch stands for the aborts that are lost
	}
	k.table.release(row)
}

// giveUpAll reports whether the row had any partial match to give up.
func (k *keyed[K, O]) giveUpAll(row int, why Outcome) (found bool) {
	k.point(row, k.table.keys[row].key)
	for branch, root := range k.config.Filter.roots {
		if k.machine.holds(root) {
			found = true
			k.giveUp(branch, why)
		}
	}
	return found
}

// giveUp runs a round for a branch that has not matched, and then any that
// OnPartial's aborts make due.
func (k *keyed[K, O]) giveUp(branch int, why Outcome) {
	if k.err == nil {
		k.err = k.ctx.Err() // the pipeline looks only between calls, and this one may report every key
	}
	k.match.Outcome = why
	k.machine.markDue(branch)
	k.machine.round()
	k.match.Outcome = Matched
	k.machine.settle()
}
