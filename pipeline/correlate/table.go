package correlate

import (
	"slices"
	"time"

	"github.com/braid/braid/pipeline"
)

// A table stores the states of many keys as rows of a few flat slices. A row is
// either in use by a key or in the initial state.
type table[K comparable] struct {
	filter  *Filter
	initial []cell

	index[K]
	cells []cell
	slots []slot[any]
	free  []int32
	byUse indexList // the rows of keys, next to be evicted first

	receipts []pipeline.Receipt // like slots, but nil until an event is tracked
	evicted  evictions[K]

	within, gap timers // for Config.Within and Config.Gap

	fetched int // keeps the compiler from dropping the loads of prefetch
}

func newTable[K comparable](f *Filter, initial []cell, within, gap time.Duration) table[K] {
	return table[K]{filter: f, initial: initial, index: newIndex[K](), byUse: newIndexList(), within: newTimers(within), gap: newTimers(gap)}
}

func (t *table[K]) len() int { return len(t.keys) - len(t.free) }

func (t *table[K]) state(row int) ([]cell, []slot[any]) {
	nodes, leaves := len(t.initial), t.filter.leaves
	return t.cells[row*nodes:][:nodes], t.slots[row*leaves:][:leaves]
}

// timer numbers the timers by row and branch, and owner is its inverse.
func (t *table[K]) timer(row, branch int) int { return row*len(t.filter.roots) + branch }

func (t *table[K]) owner(timer int) (row, branch int) {
	return timer / len(t.filter.roots), timer % len(t.filter.roots)
}

// receiptsOf returns a row's receipts, by slot.
func (t *table[K]) receiptsOf(row int) []pipeline.Receipt {
	if missing := len(t.slots) - len(t.receipts); missing > 0 {
		t.receipts = append(t.receipts, make([]pipeline.Receipt, missing)...)
	}
	return t.receipts[row*t.filter.leaves:][:t.filter.leaves]
}

func (t *table[K]) receipt(row, slot int) pipeline.Receipt {
	if t.receipts == nil {
		return pipeline.Receipt{}
	}
	return t.receiptsOf(row)[slot]
}

// nextTimer returns the earliest timer of either kind, or none.
func (t *table[K]) nextTimer() (timer int, due clockTime, why Outcome) {
	if timer = t.within.first(); timer != none {
		due = t.within.due[timer]
	}
	if gap := t.gap.first(); gap != none && (timer == none || t.gap.due[gap].before(due)) {
		return gap, t.gap.due[gap], Stalled
	}
	return timer, due, Expired
}

// firstLimit returns the outcome that a running timer is heading for.
func (t *table[K]) firstLimit(timer int) Outcome {
	if t.within.length == 0 || t.gap.length > 0 && t.gap.due[timer].before(t.within.due[timer]) {
		return Stalled
	}
	return Expired
}

// spareRow returns the row that the next admit will use. An event for a new key is
// tried there, so that one which leaves no state does not touch the index.
func (t *table[K]) spareRow() int {
	if len(t.free) == 0 {
		t.free = append(t.free, int32(len(t.keys)))
		t.extend()
		t.cells = append(t.cells, t.initial...)
		t.slots = append(t.slots, make([]slot[any], t.filter.leaves)...)
		t.byUse.extend(len(t.keys))
		t.within.extend(t.timer(len(t.keys), 0))
		t.gap.extend(t.timer(len(t.keys), 0))
	}
	return int(t.free[len(t.free)-1])
}

// admit gives the spare row to a key.
func (t *table[K]) admit(key hashed[K]) int {
	row := t.spareRow()
	t.free = t.free[:len(t.free)-1]
	t.insert(key, row)
	t.byUse.moveToBack(row)
	return row
}

func (t *table[K]) isInitial(row int) bool {
	cells, _ := t.state(row)
	return slices.Equal(cells, t.initial)
}

func (t *table[K]) releaseIfIdle(row int) {
	if t.isInitial(row) {
		t.release(row)
	}
}

// release frees a row that holds no event.
func (t *table[K]) release(row int) {
	cells, _ := t.state(row)
	copy(cells, t.initial)
	t.remove(row)
	t.byUse.remove(row)
	t.free = append(t.free, int32(row))
}

// smallTable is the number of rows that are worth neither giving back nor prefetching.
const smallTable = 1 << 14

func (t *table[K]) isSparse() bool { return len(t.keys) > smallTable && t.len() < len(t.keys)/8 }

// shrink gives back the memory of a burst of keys, and renumbers the rows. The
// releases that made the table sparse pay for the copy. It forgets the evictions,
// since there is now room for their partners.
func (t *table[K]) shrink() {
	old := *t
	*t = newTable[K](t.filter, t.initial, t.within.length, t.gap.length)
	moved := make([]int32, len(old.keys))
	for from := range old.byUse.all() {
		to := t.admit(old.keys[from])
		moved[from] = int32(to)
		cells, slots := t.state(to)
		oldCells, oldSlots := old.state(from)
		copy(cells, oldCells)
		copy(slots, oldSlots)
		if old.receipts != nil {
			copy(t.receiptsOf(to), old.receiptsOf(from))
		}
	}
	carry := func(to, from *timers) {
		for timer := range from.running.all() {
			row, branch := t.owner(timer)
			to.set(t.timer(int(moved[row]), branch), from.due[timer], from.lagOf(timer))
		}
	}
	carry(&t.within, &old.within)
	carry(&t.gap, &old.gap)
}
