package correlate

import (
	"math"
	"slices"
	"time"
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
	used  order // the rows of keys, longest silent first

	within, gap timers

	fetched int // keeps the compiler from dropping the loads of prefetch
}

// timers are the deadlines of one kind, numbered by row and branch. All have the
// same length, so the order of starting is that of expiry and no heap is needed.
type timers struct {
	length  time.Duration // zero if there are none of this kind
	running order
	due     []time.Duration // on the stage's clock
}

const never = time.Duration(math.MaxInt64)

func (t *timers) extend(n int) {
	if t.length > 0 {
		t.running.extend(n)
		t.due = append(t.due, make([]time.Duration, n-len(t.due))...)
	}
}

func (t *timers) set(timer int, due time.Duration) {
	t.running.moveToBack(timer)
	t.due[timer] = due
}

func (t *timers) start(timer int, now time.Duration) { t.set(timer, now+min(t.length, never-now)) }

func (t *timers) stop(timer int) {
	if t.length > 0 {
		t.running.remove(timer)
	}
}

// next returns the earliest timer and when it is due, which may be never.
func (t *timers) next() (int, time.Duration) {
	if timer := t.running.front(); timer != none {
		return timer, t.due[timer]
	}
	return none, never
}

func newTable[K comparable](f *Filter, initial []cell, within, gap time.Duration) table[K] {
	t := table[K]{filter: f, initial: initial, index: newIndex[K](), within: timers{length: within}, gap: timers{length: gap}}
	t.used.extend(0)
	t.within.running.extend(0)
	t.gap.running.extend(0)
	return t
}

func (t *table[K]) len() int { return len(t.keys) - len(t.free) }

func (t *table[K]) state(row int) ([]cell, []slot[any]) {
	nodes, leaves := len(t.initial), t.filter.leaves
	return t.cells[row*nodes:][:nodes], t.slots[row*leaves:][:leaves]
}

func (t *table[K]) timer(row, branch int) int { return row*len(t.filter.roots) + branch }

func (t *table[K]) owner(timer int) (row, branch int) {
	return timer / len(t.filter.roots), timer % len(t.filter.roots)
}

// spare returns the row that the next admit will use. An event for a new key is
// tried there, so that one which leaves no state does not touch the index.
func (t *table[K]) spare() int {
	if len(t.free) == 0 {
		t.free = append(t.free, int32(len(t.keys)))
		t.extend()
		t.cells = append(t.cells, t.initial...)
		t.slots = append(t.slots, make([]slot[any], t.filter.leaves)...)
		t.used.extend(len(t.keys))
		t.within.extend(t.timer(len(t.keys), 0))
		t.gap.extend(t.timer(len(t.keys), 0))
	}
	return int(t.free[len(t.free)-1])
}

func (t *table[K]) admit(key hashed[K]) int {
	row := t.spare()
	t.free = t.free[:len(t.free)-1]
	t.insert(key, row)
	t.used.moveToBack(row)
	return row
}

func (t *table[K]) isInitial(row int) bool {
	cells, _ := t.state(row)
	return slices.Equal(cells, t.initial)
}

// touch makes a row the latest used, or releases it if it is back in the initial state.
func (t *table[K]) touch(row int) {
	if t.isInitial(row) {
		t.release(row)
	} else {
		t.used.moveToBack(row)
	}
}

// release frees a row that holds no event. It may renumber the others.
func (t *table[K]) release(row int) {
	cells, _ := t.state(row)
	copy(cells, t.initial)
	t.remove(row)
	t.used.remove(row)
	t.free = append(t.free, int32(row))
	if len(t.keys) > smallTable && t.len() < len(t.keys)/8 {
		t.shrink()
	}
}

// smallTable is the number of rows that are worth neither giving back nor prefetching.
const smallTable = 1 << 14

// shrink gives back the memory of a burst of keys. The releases that lead up
// to it pay for the copy.
func (t *table[K]) shrink() {
	old := *t
	*t = newTable[K](t.filter, t.initial, t.within.length, t.gap.length)
	moved := make([]int32, len(old.keys))
	for from := range old.used.all() {
		to := t.admit(old.keys[from])
		moved[from] = int32(to)
		cells, slots := t.state(to)
		oldCells, oldSlots := old.state(from)
		copy(cells, oldCells)
		copy(slots, oldSlots)
	}
	carry := func(to, from *timers) {
		for timer := range from.running.all() {
			row, branch := t.owner(timer)
			to.set(t.timer(int(moved[row]), branch), from.due[timer])
		}
	}
	carry(&t.within, &old.within)
	carry(&t.gap, &old.gap)
}
