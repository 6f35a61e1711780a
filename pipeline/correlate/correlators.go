package correlate

import (
	"context"

	"github.com/braid/braid/pipeline"
)

// correlators are those of all the keys in one run of a Stage. The state of each
// key is a row of the table. There is a single machine, which selectRow points at the
// row that is to change. Nothing here reads a clock: [arrivalTime] and [eventTime]
// call advance with the time.
type correlators[K comparable, O any] struct {
	config  Config[K, O]
	sources []Source[K] // by slot
	table   table[K]
	machine *Machine[any]
	row     int // that the machine points at
	match   Match[K]
	now     clockTime

	// loneEvent shows a Replaced or Late event. It has a state of its own, so nothing
	// that OnPartial does to it reaches the key.
	loneEvent   *Machine[any]
	loneReceipt pipeline.Receipt

	unflushed int // events since the last flush

	stopped func() bool // whether an Until has stopped a source
	muted   bool        // the branch being given up is left for a replay, so OnPartial is not called

	// The call from the pipeline that is in progress, and its first error.
	ctx     context.Context
	emit    func(O, pipeline.Receipt) error
	publish func(O) error // k.emitWithReceipt, bound once
	err     error
}

func newCorrelators[K comparable, O any](c Config[K, O], initial []cell, sources []Source[K], stopped func() bool) *correlators[K, O] {
	k := &correlators[K, O]{config: c, sources: sources, stopped: stopped, table: newTable[K](c.Filter, initial, c.Within, c.Gap)}
	k.machine, k.loneEvent = NewMachine(c.Filter, k.transform), NewMachine(c.Filter, k.transform)
	k.publish = k.emitWithReceipt
	if c.timed() {
		k.machine.watcher = k
	}
	return k
}

// beginCall starts a call from the pipeline, whose context and emit the transformer will use.
func (k *correlators[K, O]) beginCall(ctx context.Context, emit func(O, pipeline.Receipt) error) {
	k.ctx, k.emit = ctx, emit
}

// endCall returns the first error of the call, and gives back memory that is unused.
func (k *correlators[K, O]) endCall() error {
	if k.table.isSparse() {
		k.table.shrink()
		k.machine.cells, k.machine.slots = nil, nil // they would keep the old rows alive
	}
	return k.err
}

// offer gives an event to the correlator of its key.
func (k *correlators[K, O]) offer(a *arrival[K], r pipeline.Receipt) {
	k.unflushed = min(k.unflushed+1, k.config.MaxKeys)
	t := &k.table
	row := t.find(a.hashed)
	known := row != none
	if known {
		k.selectRow(row, a.key)
		k.reportReplaced(a)
	} else {
		row = t.spareRow()
		k.selectRow(row, a.key)
	}
	k.keepReceipt(a.input, r)
	k.machine.offer(a.input, a.event)
	k.releaseReceipts()
	switch idle := t.isInitial(row); {
	case known && idle:
		t.release(row)
	case known:
		t.byUse.moveToBack(row)
	case !idle:
		k.admit(a)
	}
}

// admit keeps the state that an event for a new key has left in the spare row, and
// evicts a key if there are now too many.
func (k *correlators[K, O]) admit(a *arrival[K]) {
	t := &k.table
	if row := t.admit(a.hashed); t.evicted.takeAwaited(a.key, a.input) {
		t.byUse.moveToFront(row)
	}
	if t.len() > k.config.MaxKeys {
		k.evict(t.byUse.front())
	}
}

// reportReplaced reports the events that a is about to displace from every
// mention that holds them.
func (k *correlators[K, O]) reportReplaced(a *arrival[K]) {
	m, mentions := k.machine, a.input.mentions
	for i := range mentions {
		if old := &m.slots[mentions[i].slot]; old.serial != 0 && m.displaces(mentions, i) {
			k.reportAlone(Replaced, a, old.event, k.table.receipt(k.row, mentions[i].slot))
		}
	}
}

// reportAlone shows OnPartial one event with the key and input of a. The caller keeps r.
func (k *correlators[K, O]) reportAlone(why Outcome, a *arrival[K], event any, r pipeline.Receipt) {
	at := &a.input.mentions[0]
	k.loneEvent.slots[at.slot] = slot[any]{event, 1}
	k.match.Key, k.loneReceipt = a.key, r
	k.report(k.loneEvent, at.branch, why)
}

// advance moves the time on, and gives up what is due by then.
func (k *correlators[K, O]) advance(to clockTime) {
	if k.now.before(to) {
		k.now = to
	}
	for k.err == nil {
		timer, due, why := k.table.nextTimer()
		if timer == none || k.now.before(due) {
			return
		}
		k.expire(timer, why)
	}
}

// expire gives up the branch that a timer belongs to.
func (k *correlators[K, O]) expire(timer int, why Outcome) {
	row, branch := k.table.owner(timer)
	k.selectRow(row, k.table.keys[row].key)
	k.giveUp(branch, why)
	k.table.releaseIfIdle(row)
}

// flush gives up every partial match. Keys keep their aborts, since in a loop
// more events may follow. Only keys that have had an event since the last flush can
// hold one, and those are among the last k.unflushed to be used.
func (k *correlators[K, O]) flush() {
	for row := range k.table.byUse.last(k.unflushed) {
		k.selectRow(row, k.table.keys[row].key)
		k.giveUpAll(Ended)
		k.table.releaseIfIdle(row)
	}
	k.unflushed, k.table.evicted = 0, evictions[K]{}
}

func (k *correlators[K, O]) evict(row int) {
	k.selectRow(row, k.table.keys[row].key)
	k.table.evicted.remember(k.match.Key, missingSlots(k.machine), k.config.MaxKeys)
	if !k.giveUpAll(Evicted) {
		k.giveUp(0, Evicted) // an empty branch stands for the aborts that are lost
	}
	k.table.release(row)
}

// giveUpAll reports whether the current row had any partial match to give up.
func (k *correlators[K, O]) giveUpAll(why Outcome) (found bool) {
	for branch, root := range k.config.Filter.roots {
		if k.machine.holds(root) {
			found = true
			k.giveUp(branch, why)
		}
	}
	return found
}

// giveUp reports a branch of the current row, and then runs the rounds that
// OnPartial's aborts make due.
func (k *correlators[K, O]) giveUp(branch int, why Outcome) {
	k.muted = k.leaveForReplay(branch)
	k.report(k.machine, branch, why)
	k.muted = false
	k.machine.runDueRounds()
	k.releaseReceipts()
}

// report runs a round for a branch that has not matched.
func (k *correlators[K, O]) report(m *Machine[any], branch int, why Outcome) {
	if k.err == nil {
		k.err = k.ctx.Err() // one call may report every key, and the pipeline checks only between calls
	}
	k.match.Outcome = why
	m.markDue(branch)
	m.round()
	k.match.Outcome = Matched
}

// selectRow points the machine at a key's state.
func (k *correlators[K, O]) selectRow(row int, key K) {
	k.row, k.match.Key = row, key
	k.machine.cells, k.machine.slots = k.table.state(row)
}

// transform is the machines' transformer, and calls OnMatch or OnPartial.
func (k *correlators[K, O]) transform(t *Trigger[any]) {
	k.match.trigger = t
	switch {
	case k.err != nil || k.muted:
	case k.match.Outcome == Matched:
		k.err = k.config.OnMatch(k.ctx, &k.match, k.publish)
	default:
		k.err = k.config.OnPartial(k.ctx, &k.match, k.publish)
	}
}

// branchStepped implements watcher.
func (k *correlators[K, O]) branchStepped(branch int) {
	timer := k.table.timer(k.row, branch)
	k.table.within.start(timer, k.now)
	k.table.gap.restart(timer, k.now)
}

// branchEmptied implements watcher.
func (k *correlators[K, O]) branchEmptied(branch int) {
	timer := k.table.timer(k.row, branch)
	k.table.within.stop(timer)
	k.table.gap.stop(timer)
}
