package correlate

import (
	"context"

	"github.com/braid/braid/pipeline"
)

// keyed is the correlators of one run of a Stage. It has a single machine, and
// points that at the row of whichever key is to move. It reads no clock:
// [arrivalTime] and [eventTime] tell it the time.
type keyed[K comparable, O any] struct {
	config  Config[K, O]
	sources []Source[K] // by slot
	table   table[K]
	machine *Machine[any]
	row     int // that the machine points at
	match   Match[K]
	now     reading

	// aside shows a Replaced or Late event. It has a state of its own, so nothing
	// that OnPartial does to it reaches the key.
	aside        *Machine[any]
	asideReceipt pipeline.Receipt

	unflushed int // events since the last flush

	stopped func() bool // whether an Until has stopped a source
	muted   bool        // the round in progress is not to be reported

	// What the transformer needs of the call in progress, and its answer.
	ctx     context.Context
	emit    func(O, pipeline.Receipt) error
	publish func(O) error // k.emitWithReceipt, bound once
	err     error
}

func newKeyed[K comparable, O any](c Config[K, O], initial []cell, sources []Source[K], stopped func() bool) *keyed[K, O] {
	k := &keyed[K, O]{config: c, sources: sources, stopped: stopped, table: newTable[K](c.Filter, initial, c.Within, c.Gap)}
	k.machine, k.aside = NewMachine(c.Filter, k.transform), NewMachine(c.Filter, k.transform)
	k.publish = k.emitWithReceipt
	if c.timed() {
		k.machine.watcher = k
	}
	return k
}

// begin starts a call from the pipeline.
func (k *keyed[K, O]) begin(ctx context.Context, emit func(O, pipeline.Receipt) error) {
	k.ctx, k.emit = ctx, emit
}

// finish ends it.
func (k *keyed[K, O]) finish() error {
	if k.table.isSparse() {
		k.table.shrink()
		k.machine.cells, k.machine.slots = nil, nil // they would keep the old rows alive
	}
	return k.err
}

// offer gives an event to the correlator of its key.
func (k *keyed[K, O]) offer(a *arrival[K], r pipeline.Receipt) {
	k.unflushed = min(k.unflushed+1, k.config.MaxKeys)
	t := &k.table
	row := t.find(a.hashed)
	known := row != none
	if known {
		k.point(row, a.key)
		k.reportReplaced(a)
	} else {
		row = t.spare()
		k.point(row, a.key)
	}
	k.keepReceipt(a.input, r)
	k.machine.offer(a.input, a.event)
	k.releaseReceipts()
	switch idle := t.isInitial(row); {
	case known && idle:
		t.release(row)
	case known:
		t.used.moveToBack(row)
	case !idle:
		k.admit(a)
	}
}

// admit keeps the state that an event for a new key has left in the spare row.
func (k *keyed[K, O]) admit(a *arrival[K]) {
	t := &k.table
	if row := t.admit(a.hashed); t.evicted.awaited(a.key, a.input) {
		t.used.moveToFront(row)
	}
	if t.len() > k.config.MaxKeys {
		k.evict(t.used.front())
	}
}

// reportReplaced reports the events that a is about to displace from every
// mention that holds them.
func (k *keyed[K, O]) reportReplaced(a *arrival[K]) {
	m, mentions := k.machine, a.input.mentions
	for i := range mentions {
		if old := &m.slots[mentions[i].slot]; old.serial != 0 && m.displaces(mentions, i) {
			k.reportAlone(Replaced, a, old.event, k.table.receipt(k.row, mentions[i].slot))
		}
	}
}

// reportAlone shows OnPartial one event with the key and input of a. The caller keeps r.
func (k *keyed[K, O]) reportAlone(why Outcome, a *arrival[K], event any, r pipeline.Receipt) {
	at := &a.input.mentions[0]
	k.aside.slots[at.slot] = slot[any]{event, 1}
	k.match.Key, k.asideReceipt = a.key, r
	k.report(k.aside, at.branch, why)
}

// advance moves the time on, and gives up what is due by then.
func (k *keyed[K, O]) advance(to reading) {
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

func (k *keyed[K, O]) expire(timer int, why Outcome) {
	row, branch := k.table.owner(timer)
	k.point(row, k.table.keys[row].key)
	k.giveUp(branch, why)
	k.table.releaseIfIdle(row)
}

// flush gives up every partial match. Keys keep their aborts, since in a loop
// more events may follow. Only those used since the last flush can hold events.
// They are at the back of the order, unless so many came that it is the whole.
func (k *keyed[K, O]) flush() {
	for row := range k.table.used.last(k.unflushed) {
		k.point(row, k.table.keys[row].key)
		k.giveUpAll(Ended)
		k.table.releaseIfIdle(row)
	}
	k.unflushed, k.table.evicted = 0, evictions[K]{}
}

func (k *keyed[K, O]) evict(row int) {
	k.point(row, k.table.keys[row].key)
	k.table.evicted.remember(k.match.Key, missingSlots(k.machine), k.config.MaxKeys)
	if !k.giveUpAll(Evicted) {
		k.giveUp(0, Evicted) // an empty branch stands for the aborts that are lost
	}
	k.table.release(row)
}

// giveUpAll reports whether the current row had any partial match to give up.
func (k *keyed[K, O]) giveUpAll(why Outcome) (found bool) {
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
func (k *keyed[K, O]) giveUp(branch int, why Outcome) {
	k.muted = k.leaveForReplay(branch)
	k.report(k.machine, branch, why)
	k.muted = false
	k.machine.settle()
	k.releaseReceipts()
}

// report runs a round for a branch that has not matched.
func (k *keyed[K, O]) report(m *Machine[any], branch int, why Outcome) {
	if k.err == nil {
		k.err = k.ctx.Err() // the pipeline looks only between calls, and this one may report every key
	}
	k.match.Outcome = why
	m.markDue(branch)
	m.round()
	k.match.Outcome = Matched
}

func (k *keyed[K, O]) point(row int, key K) {
	k.row, k.match.Key = row, key
	k.machine.cells, k.machine.slots = k.table.state(row)
}

func (k *keyed[K, O]) transform(t *Trigger[any]) {
	k.match.trigger = t
	switch {
	case k.err != nil || k.muted:
	case k.match.Outcome == Matched:
		k.err = k.config.OnMatch(k.ctx, &k.match, k.publish)
	default:
		k.err = k.config.OnPartial(k.ctx, &k.match, k.publish)
	}
}

// stepped implements watcher.
func (k *keyed[K, O]) stepped(branch int) {
	timer := k.table.timer(k.row, branch)
	k.table.within.start(timer, k.now)
	k.table.gap.restart(timer, k.now)
}

// emptied implements watcher.
func (k *keyed[K, O]) emptied(branch int) {
	timer := k.table.timer(k.row, branch)
	k.table.within.stop(timer)
	k.table.gap.stop(timer)
}
