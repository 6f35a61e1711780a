package correlate

// A Machine finds a filter's matches among events of type E, with no keys or
// deadlines. It moves only when called, and runs its transformer, the function
// given to [NewMachine], on the caller's goroutine. It is not safe for
// concurrent use. Taking an event does not allocate.
type Machine[E any] struct {
	filter *Filter
	state[E]
	transform func(*Trigger[E])
	trigger   Trigger[E]
	watcher   watcher // or nil
	serial    uint64  // of the latest event

	// A round is one call of the transformer, for the branches that are due: those that
	// have matched or are given up. It reads the state itself and not a copy, so
	// emptying the branches and its own switches wait until it has returned.
	transforming bool
	due          []int  // the branches of this round, or of the next
	isDue        []bool // by branch
	switches     []labelSwitch
}

// A watcher is told when a branch begins, continues and ends a partial match.
type watcher interface {
	branchStepped(branch int) // an empty leaf was filled
	branchEmptied(branch int)
}

// A labelSwitch is a call of Abort, Revive or Toggle.
type labelSwitch struct {
	node   int
	action action
}

type action int

const (
	abort action = iota
	revive
	toggle
)

// NewMachine returns a machine that calls transform whenever f matches. It
// panics if either is nil.
func NewMachine[E any](f *Filter, transform func(*Trigger[E])) *Machine[E] {
	require(f != nil && len(f.nodes) > 0, "NewMachine: no filter")
	require(transform != nil, "NewMachine: nil transformer")
	m := &Machine[E]{
		filter:    f,
		state:     newState[E](f),
		transform: transform,
		due:       make([]int, 0, len(f.roots)),
		isDue:     make([]bool, len(f.roots)),
		switches:  make([]labelSwitch, 0, 2*len(f.labels.list)),
	}
	m.trigger.machine = m
	return m
}

// Offer gives the machine an event, which replaces an earlier one of that input
// unless a finished step of a sequence holds it. The transformer runs once for
// all the branches that the event finishes, and again if its aborts finish more.
//
// Offer ignores an input that the filter does not name. It panics if called by
// the transformer.
func (m *Machine[E]) Offer(input string, event E) {
	require(!m.transforming, "Offer called by the transformer")
	if in := m.filter.inputs.find(input); in != nil {
		m.offer(in, event)
	}
}

// Abort empties the labelled part of the filter and switches it off. If the rest
// of its branch was waiting only for that part, the transformer runs at once.
func (m *Machine[E]) Abort(label string) { m.requestSwitch(label, abort) }

// Revive undoes an Abort of the same label, if there was one. Reviving a step of
// a sequence empties the later steps.
func (m *Machine[E]) Revive(label string) { m.requestSwitch(label, revive) }

// requestSwitch applies an action at once, or after the round if one is in progress.
func (m *Machine[E]) requestSwitch(label string, a action) {
	m.switches = append(m.switches, labelSwitch{m.filter.label(label), a})
	if !m.transforming {
		m.applySwitches()
		m.runDueRounds()
	}
}

func (m *Machine[E]) offer(in *input, event E) {
	m.serial++
	m.fill(in.mentions, event)
	m.runDueRounds()
}

// fill puts an event into each mention that accepts it. It recurses so as to ask all
// of them before it fills any, or one event could take two steps of a sequence.
func (m *Machine[E]) fill(mentions []mention, event E) {
	at := &mentions[0]
	accepted := m.accepts(at)
	if len(mentions) > 1 {
		m.fill(mentions[1:], event)
	}
	if !accepted {
		return
	}
	m.slots[at.slot] = slot[E]{event, m.serial}
	switch {
	case m.cells[at.leaf].done(): // a repeat
	case m.advance(at.leaf):
		m.markDue(at.branch)
	case m.watcher != nil:
		m.watcher.branchStepped(at.branch)
	}
}

// displaces reports whether a new event would replace the one in mentions[i] in every
// mention that holds it. So that each is reported once, i must be the first of those.
func (m *Machine[E]) displaces(mentions []mention, i int) bool {
	serial := m.slots[mentions[i].slot].serial
	for j := range mentions {
		if at := &mentions[j]; m.slots[at.slot].serial == serial && (j < i || !m.accepts(at)) {
			return false
		}
	}
	return true
}

func (m *Machine[E]) markDue(branch int) {
	if !m.isDue[branch] {
		m.isDue[branch] = true
		m.due = append(m.due, branch)
	}
}

// runDueRounds calls the transformer until no branch is due. That comes to an end,
// because each round empties a branch and none adds an event.
func (m *Machine[E]) runDueRounds() {
	for len(m.due) > 0 {
		m.round()
	}
}

func (m *Machine[E]) round() {
	m.transforming = true
	defer m.endRound() // a panic leaves the machine usable
	m.transform(&m.trigger)
}

func (m *Machine[E]) endRound() {
	m.transforming = false
	for _, branch := range m.due {
		m.isDue[branch] = false
		m.empty(m.filter.roots[branch])
		if m.watcher != nil {
			m.watcher.branchEmptied(branch)
		}
	}
	m.due = m.due[:0]
	if len(m.switches) > 0 {
		m.applySwitches()
	}
}

// applySwitches judges sequences and branches only after the last switch, so an
// abort that is undone in the same round finishes nothing.
func (m *Machine[E]) applySwitches() {
	inSequence := false
	for _, s := range m.switches {
		aborted := s.action == abort || s.action == toggle && !m.cells[s.node].aborted
		inSequence = m.setAborted(s.node, aborted) || inSequence
	}
	if inSequence {
		for _, sequence := range m.filter.sequences {
			m.emptyLaterSteps(sequence)
		}
	}
	for _, s := range m.switches {
		branch := m.nodes[s.node].branch
		if root := m.filter.roots[branch]; m.cells[root].done() {
			m.markDue(branch)
		} else if m.watcher != nil && !m.holds(root) {
			m.watcher.branchEmptied(branch)
		}
	}
	m.switches = m.switches[:0]
}

func require(ok bool, problem string) {
	if !ok {
		panic("correlate: " + problem)
	}
}
