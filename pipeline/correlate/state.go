package correlate

// A state is how far one correlator has come through its filter. Every node
// counts down the operands that it still needs, so an event costs the depth of
// its leaves and not the size of the filter.
//
// Invariants: an aborted node and its descendants are empty, and an empty node is
// not done. Except between a switch and the next emptyLaterSteps, a sequence holds nothing
// after its current step.
type state[E any] struct {
	nodes []node
	cells []cell    // by node
	slots []slot[E] // by leaf
}

// A cell is the state of one node.
type cell struct {
	need      int16 // operands missing, or for a leaf its event; below zero in a choice that several have won
	emptyNeed int16 // need when empty; at least 1
	turn      int16 // of a step: the need of its sequence while it is the current one
	aborted   bool
	allOff    bool // every operand is off, so it counts as aborted
}

func (c *cell) done() bool { return c.need <= 0 }

// off reports whether the node counts as aborted. It does not look at the node's
// ancestors, as accepts does.
func (c *cell) off() bool { return c.aborted || c.allOff }

// A slot holds the event of one leaf.
type slot[E any] struct {
	event  E
	serial uint64 // greater for a newer event; zero for none
}

func newState[E any](f *Filter) state[E] {
	s := state[E]{f.nodes, make([]cell, len(f.nodes)), make([]slot[E], f.leaves)}
	for n := len(s.nodes) - 1; n >= 0; n-- {
		s.cells[n] = cell{need: 1, emptyNeed: 1}
		if s.nodes[n].op != opInput {
			s.recount(n)
		}
	}
	return s
}

// accepts reports whether an event would reach a leaf.
func (s *state[E]) accepts(at *mention) bool {
	for _, step := range at.steps {
		if s.cells[step.node].turn != s.cells[step.sequence].need {
			return false
		}
	}
	for _, n := range at.labels {
		if s.cells[n].aborted {
			return false
		}
	}
	return true
}

// advance counts an event in an empty leaf, and reports whether that finished its branch.
func (s *state[E]) advance(leaf int) bool {
	for n := leaf; n != none; n = s.nodes[n].parent {
		c := &s.cells[n]
		if c.need--; c.need != 0 {
			return false
		}
	}
	return true
}

// empty drops the events under n, and leaves its ancestors to be recounted.
func (s *state[E]) empty(n int) {
	at := &s.nodes[n]
	cells := s.cells[n:at.end]
	for i := range cells {
		cells[i].need = cells[i].emptyNeed
	}
	for i := at.slot; i < at.endSlot; i++ {
		s.slots[i] = slot[E]{}
	}
}

// holds reports whether there is an event under n.
func (s *state[E]) holds(n int) bool {
	for i := s.nodes[n].slot; i < s.nodes[n].endSlot; i++ {
		if s.slots[i].serial != 0 {
			return true
		}
	}
	return false
}

// setAborted switches n off or on, and reports whether that changed a part of a sequence.
func (s *state[E]) setAborted(n int, aborted bool) (inSequence bool) {
	if s.cells[n].aborted == aborted {
		return false
	}
	s.cells[n].aborted = aborted
	if aborted {
		s.empty(n)
	}
	for n = s.nodes[n].parent; n != none; n = s.nodes[n].parent {
		inSequence = inSequence || s.nodes[n].op == opSeq
		s.recount(n)
	}
	return inSequence
}

// recount derives the cell of the operator n from those of its operands.
func (s *state[E]) recount(n int) {
	var live, done int16
	end := s.nodes[n].end
	for i := n + 1; i < end; i = s.nodes[i].end {
		if !s.cells[i].off() {
			live++
		}
		if s.cells[i].done() {
			done++
		}
	}
	c := &s.cells[n]
	c.emptyNeed, c.allOff = live, live == 0
	if c.allOff || s.nodes[n].op == opAny {
		c.emptyNeed = 1
	}
	c.need = c.emptyNeed - done
	if s.nodes[n].op != opSeq {
		return
	}
	for i := n + 1; i < end; i = s.nodes[i].end {
		s.cells[i].turn = live
		if !s.cells[i].off() {
			live--
		}
	}
}

// emptyLaterSteps empties the steps of a sequence that follow its current one. No node
// around it changes, since such a sequence is not done either way.
func (s *state[E]) emptyLaterSteps(sequence int) {
	passed := false
	for i := sequence + 1; i < s.nodes[sequence].end; i = s.nodes[i].end {
		if c := &s.cells[i]; passed {
			s.empty(i)
		} else if !c.off() && !c.done() {
			passed = true
			s.cells[sequence].need = c.turn
		}
	}
}

// matched is the value of a label on n. A done + or ; has only done and off
// operands, and the off ones take its value.
func (s *state[E]) matched(n int) bool {
	for !s.cells[n].done() {
		if n = s.nodes[n].parent; n == none || s.nodes[n].op == opAny {
			return false
		}
	}
	return true
}
