package correlate

import (
	"cmp"
	"slices"
)

// A Trigger shows a transformer the branches that have just matched, as they
// were before any of its own aborts. It panics if used after the transformer has
// returned, or with a name that the filter does not have.
type Trigger[E any] struct{ machine *Machine[E] }

// Is reports whether the labelled part has matched, in a branch that has.
//
// An aborted part is true if it is an operand of a + or ; that is true, and
// otherwise false. So a true label does not promise an event.
func (t *Trigger[E]) Is(label string) bool {
	m := t.current()
	n := m.filter.label(label)
	return m.isDue[m.nodes[n].branch] && m.matched(n)
}

// Event returns the newest event of the input in the branches that have matched,
// and false if they hold none.
func (t *Trigger[E]) Event(input string) (E, bool) {
	m := t.current()
	var newest slot[E]
	mentions := m.filter.input(input).mentions
	for i := range mentions {
		if at := &mentions[i]; m.isDue[at.branch] && m.slots[at.slot].serial > newest.serial {
			newest = m.slots[at.slot]
		}
	}
	return newest.event, newest.serial != 0
}

// Events is Event for an input that is mentioned several times, as in "a ; a".
// It returns a new slice of the distinct events, oldest first.
func (t *Trigger[E]) Events(input string) []E {
	m := t.current()
	var held []slot[E]
	for _, at := range m.filter.input(input).mentions {
		if m.isDue[at.branch] && m.slots[at.slot].serial != 0 {
			held = append(held, m.slots[at.slot])
		}
	}
	slices.SortFunc(held, func(a, b slot[E]) int { return cmp.Compare(a.serial, b.serial) })
	var events []E
	for _, s := range slices.CompactFunc(held, func(a, b slot[E]) bool { return a.serial == b.serial }) {
		events = append(events, s.event)
	}
	return events
}

// Abort empties the labelled part and switches it off until it is revived. Like
// Revive and Toggle, it takes effect when the transformer returns.
func (t *Trigger[E]) Abort(label string) { t.current().requestSwitch(label, abort) }

// Revive switches an aborted part on again. Reviving a step of a sequence empties
// the later steps.
func (t *Trigger[E]) Revive(label string) { t.current().requestSwitch(label, revive) }

// Toggle revives the label if it is itself aborted, and otherwise aborts it.
func (t *Trigger[E]) Toggle(label string) { t.current().requestSwitch(label, toggle) }

func (t *Trigger[E]) current() *Machine[E] {
	require(t.machine.transforming, "a match was used after its transformer returned")
	return t.machine
}
