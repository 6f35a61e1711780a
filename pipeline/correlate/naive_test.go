package correlate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/braid/braid/pipeline/correlate"
)

// A term is a node of the naive interpreter, which stores only events and abort
// flags, and works out everything else by recursion each time. Events are
// positive and ascending.
type term struct {
	op           byte // '+', ';', '|', or 0 for a leaf
	input, label string
	operands     []*term
	parent       *term

	event   int
	aborted bool
}

func (t *term) off() bool {
	for above := t; above != nil; above = above.parent {
		if above.aborted {
			return true
		}
	}
	return t.op != 0 && len(t.live()) == 0
}

func (t *term) live() []*term { return slices.DeleteFunc(slices.Clone(t.operands), (*term).off) }

func (t *term) pending() bool { return !t.done() }

func (t *term) done() bool {
	switch {
	case t.off():
		return false
	case t.op == 0:
		return t.event != 0
	case t.op == '|':
		return slices.ContainsFunc(t.live(), (*term).done)
	}
	return !slices.ContainsFunc(t.live(), (*term).pending)
}

// offer reports whether an empty leaf was filled.
func (t *term) offer(input string, event int) (stepped bool) {
	if t.input == input && !t.off() {
		stepped, t.event = t.event == 0, event
	}
	for _, operand := range t.live() {
		if t.op != ';' {
			stepped = operand.offer(input, event) || stepped
		} else if operand.pending() {
			return operand.offer(input, event)
		}
	}
	return stepped
}

func (t *term) value() bool {
	if t.off() {
		return t.parent != nil && t.parent.op != '|' && t.parent.value()
	}
	return t.done()
}

func (t *term) empty() {
	for _, t := range terms(t) {
		t.event = 0
	}
}

func (t *term) holds() bool {
	return slices.ContainsFunc(terms(t), func(t *term) bool { return t.event != 0 })
}

// terms returns the roots and their descendants in written order.
func terms(roots ...*term) (all []*term) {
	for _, t := range roots {
		all = append(append(all, t), terms(t.operands...)...)
	}
	return all
}

func (t *term) pattern() correlate.Pattern {
	var operands []correlate.Pattern
	for _, operand := range t.operands {
		operands = append(operands, operand.pattern())
	}
	p := map[byte]correlate.Pattern{
		0: correlate.On(t.input), '+': correlate.All(operands...), ';': correlate.Seq(operands...), '|': correlate.Any(operands...),
	}[t.op]
	if t.label != "" {
		return p.As(t.label)
	}
	return p
}

// naive is the branches of a filter.
type naive []*term

var alphabet = []string{"a", "b", "c", "d"}

// randomNaive returns the same filter, empty, whenever it is given the same seed.
func randomNaive(seed uint64) (n naive) {
	rng, labels := rand.New(rand.NewPCG(seed, 0)), 0
	var grow func(parent *term, depth int) *term
	grow = func(parent *term, depth int) *term {
		t := &term{parent: parent}
		if rng.IntN(2) == 0 {
			labels++
			t.label = fmt.Sprint("l", labels)
		}
		if rng.IntN(4) <= depth {
			t.input = alphabet[rng.IntN(len(alphabet))]
			return t
		}
		t.op = "+;|"[rng.IntN(3)]
		width := 1 + rng.IntN(3)
		if width == 1 {
			t.op = '+' // only parentheses, as in x:(y:a)
		}
		for range width {
			t.operands = append(t.operands, grow(t, depth+1))
		}
		return t
	}
	for range 1 + rng.IntN(3) {
		n = append(n, grow(nil, 0))
	}
	return n
}

// compile goes through the builder, the formatter and the parser.
func (n naive) compile() (*correlate.Filter, error) {
	var branches []correlate.Pattern
	for _, branch := range n {
		branches = append(branches, branch.pattern())
	}
	built, err := correlate.Compile(branches...)
	if err != nil {
		return nil, err
	}
	return correlate.Parse(built.String())
}

// A view is all that a transformer can see.
type view struct {
	labels []string
	events map[string][]int
}

func viewOf(f *correlate.Filter, is func(string) bool, events func(string) []int) view {
	v := view{events: map[string][]int{}}
	for _, label := range f.Labels() {
		if is(label) {
			v.labels = append(v.labels, label)
		}
	}
	for _, input := range f.Inputs() {
		if held := events(input); len(held) > 0 {
			v.events[input] = held
		}
	}
	return v
}

func (n naive) view(f *correlate.Filter) view {
	return viewOf(f, func(label string) bool {
		return slices.ContainsFunc(terms(n...), func(t *term) bool { return t.label == label && t.value() })
	}, func(input string) (events []int) {
		for _, t := range terms(n...) {
			if t.input == input && t.event != 0 {
				events = append(events, t.event)
			}
		}
		slices.Sort(events)
		return slices.Compact(events)
	})
}

// switches are the actions of a transformer.
type switches interface {
	Abort(label string)
	Revive(label string)
	Toggle(label string)
}

// react makes up to three random switches, which depend on nothing but v.
func (v view) react(f *correlate.Filter, s switches) {
	var seed uint64
	for _, events := range v.events {
		seed += uint64(events[0])
	}
	rng, labels := rand.New(rand.NewPCG(seed, 1)), f.Labels()
	for range min(rng.IntN(4), len(labels)) {
		[]func(string){s.Abort, s.Revive, s.Revive, s.Toggle}[rng.IntN(4)](labels[rng.IntN(len(labels))])
	}
}

func (n naive) find(label string) *term {
	all := terms(n...)
	return all[slices.IndexFunc(all, func(t *term) bool { return t.label == label })]
}

func (n naive) Abort(label string) {
	n.find(label).aborted = true
	n.find(label).empty()
}

func (n naive) Revive(label string) { n.find(label).aborted = false }

func (n naive) Toggle(label string) {
	if n.find(label).aborted {
		n.Revive(label)
	} else {
		n.Abort(label)
	}
}

// settle tidies the sequences and runs rounds until no branch is done.
func (n naive) settle(f *correlate.Filter, transform func(triggered naive, v view)) {
	for {
		for _, t := range terms(n...) {
			if current := slices.IndexFunc(t.live(), (*term).pending); t.op == ';' && current >= 0 {
				for _, later := range t.live()[current+1:] {
					later.empty()
				}
			}
		}
		triggered := slices.DeleteFunc(slices.Clone(n), (*term).pending)
		if len(triggered) == 0 {
			return
		}
		v := triggered.view(f)
		for _, branch := range triggered {
			branch.empty()
		}
		transform(triggered, v)
		v.react(f, n)
	}
}
