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

	epoch time.Time     // zero if there are no deadlines
	now   time.Duration // since epoch

	// What the machine's transformer needs of the call in progress, and its answer.
	ctx  context.Context
	emit func(O) error
	err  error
}

var _ pipeline.Previewer[arrival[int]] = (*keyed[int, int])(nil)

func newKeyed[K comparable, O any](c Config[K, O], initial []cell, sources []Source[K]) *keyed[K, O] {
	k := &keyed[K, O]{config: c, sources: sources, table: newTable[K](c.Filter, initial, c.Within, c.Gap)}
	k.machine = NewMachine(c.Filter, k.transform)
	k.match.trigger = &k.machine.trigger
	if c.Within > 0 || c.Gap > 0 {
		k.epoch, k.machine.watcher = time.Now(), k
	}
	return k
}

func (k *keyed[K, O]) timed() bool { return k.machine.watcher != nil }

// Item implements [pipeline.Processor].
func (k *keyed[K, O]) Item(ctx context.Context, a arrival[K], emit func(O) error) error {
	k.ctx, k.emit = ctx, emit
	if k.timed() {
		// A late event must not finish a match just because the alarm is later still.
		k.expire(time.Since(k.epoch))
	}
	t := &k.table
	if row := t.find(a.hashed); row != none {
		k.point(row, a.key)
		k.machine.offer(a.input, a.event)
		t.touch(k.row)
		return k.err
	}
	k.point(t.spare(), a.key)
	k.machine.offer(a.input, a.event)
	if !t.isInitial(k.row) {
		t.admit(a.hashed)
		if t.len() > k.config.MaxKeys {
			k.evict(t.used.front())
		}
	}
	return k.err
}

// Preview implements [pipeline.Previewer].
func (k *keyed[K, O]) Preview(arrivals []arrival[K]) { k.table.prefetch(arrivals, k.sources) }

// Deadline implements [pipeline.Processor].
func (k *keyed[K, O]) Deadline() time.Time {
	if k.timed() {
		if _, due, _ := k.nextTimer(); due != never {
			return k.epoch.Add(due)
		}
	}
	return time.Time{}
}

// Expire implements [pipeline.Processor].
func (k *keyed[K, O]) Expire(ctx context.Context, now time.Time, emit func(O) error) error {
	k.ctx, k.emit = ctx, emit
	k.expire(now.Sub(k.epoch))
	return k.err
}

// Flush implements [pipeline.Processor]. Keys keep their aborts, since in a loop
// more events may follow.
func (k *keyed[K, O]) Flush(ctx context.Context, emit func(O) error) error {
	k.ctx, k.emit = ctx, emit
	t := &k.table
	for left := t.len(); left > 0 && k.err == nil; left-- {
		k.giveUpAll(t.used.front(), Ended)
		t.touch(k.row)
	}
	return k.err
}

func (k *keyed[K, O]) point(row int, key K) {
	k.row, k.match.Key = row, key
	k.machine.cells, k.machine.slots = k.table.state(row)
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

func (k *keyed[K, O]) stepped(branch int) {
	t := &k.table
	timer := t.timer(k.row, branch)
	if t.within.length > 0 && !t.within.running.has(timer) {
		t.within.start(timer, k.now)
	}
	if t.gap.length > 0 {
		t.gap.start(timer, k.now)
	}
}

func (k *keyed[K, O]) emptied(branch int) {
	timer := k.table.timer(k.row, branch)
	k.table.within.stop(timer)
	k.table.gap.stop(timer)
}

func (k *keyed[K, O]) nextTimer() (timer int, due time.Duration, why Outcome) {
	timer, due = k.table.within.next()
	if stalled, at := k.table.gap.next(); at < due {
		return stalled, at, Stalled
	}
	return timer, due, Expired
}

func (k *keyed[K, O]) expire(now time.Duration) {
	t := &k.table
	for k.now = now; k.err == nil; {
		timer, due, why := k.nextTimer()
		if due > now {
			return
		}
		row, branch := t.owner(timer)
		k.point(row, t.keys[row].key)
		k.giveUp(branch, why)
		if t.isInitial(row) {
			t.release(row)
		}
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
