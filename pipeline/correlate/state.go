package correlate

// A state is how far one correlator has come through its filter. Every node
// counts down the operands that it still needs, so an event costs the depth of
// its leaves and not the size of the filter.
//
// Invariants: an aborted node and its descendants are empty, and an empty node is
// not done. Except between a switch and the next tidy, a sequence holds nothing
// after its current step.
type state[E any] struct {
	nodes []node
	cells []cell    // by node
	slots []slot[E] // by leaf
}

type cell struct {
	need    int16 // operands missing, or for a leaf its event; below zero in a choice that several have won
	whole   int16 // need when empty; at least 1
	turn    int16 // of a step: the need of its sequence while it is the current one
	aborted bool
	hollow  bool // all its operands are off
}

func (c *cell) done() bool { return c.need <= 0 }

// off leaves out the labels around the node, which accepts looks at.
func (c *cell) off() bool { return c.aborted || c.hollow }

type slot[E any] struct {
	event  E
	serial uint64 // greater for a newer event; zero for none
}

func newState[E any](f *Filter) state[E] {
	s := state[E]{f.nodes, make([]cell, len(f.nodes)), make([]slot[E], f.leaves)}
	for n := len(s.nodes) - 1; n >= 0; n-- {
		s.cells[n] = cell{need: 1, whole: 1}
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
		cells[i].need = cells[i].whole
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

// setAborted switches n off or on, and reports whether a sequence may need tidying.
func (s *state[E]) setAborted(n int, aborted bool) (untidy bool) {
	if s.cells[n].aborted == aborted {
		return false
	}
	if s.cells[n].aborted = aborted; aborted {
		s.empty(n)
	}
	for n = s.nodes[n].parent; n != none; n = s.nodes[n].parent {
		untidy = untidy || s.nodes[n].op == opSeq
		s.recount(n)
	}
	return untidy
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
	if c.whole, c.hollow = live, live == 0; c.hollow || s.nodes[n].op == opAny {
		c.whole = 1
	}
	c.need = c.whole - done
	if s.nodes[n].op != opSeq {
		return
	}
	for i := n + 1; i < end; i = s.nodes[i].end {
		if s.cells[i].turn = live; !s.cells[i].off() {
			live--
		}
	}
}

// tidy empties the steps of a sequence that follow its current one. No node
// around it changes, since such a sequence is not done either way.
func (s *state[E]) tidy(sequence int) {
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
