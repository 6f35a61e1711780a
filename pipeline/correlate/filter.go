package correlate

import (
	"errors"
	"slices"
	"strings"
)

const (
	maxText   = 256 << 10
	maxLeaves = 4096
	maxLabels = 4096
	maxDepth  = 64
)

// A Filter is a compiled pattern. It is immutable, and any number of machines
// and stages may share it.
type Filter struct {
	text      string
	nodes     []node // each followed by its descendants
	roots     []int  // by branch
	sequences []int
	leaves    int

	inputs names[input]
	labels names[int] // the node of each
}

// A node is an operator or a leaf.
type node struct {
	op       operator
	labelled bool
	branch   int
	parent   int // or none
	end      int // the first node that is not a descendant

	slot, endSlot int // the range of its leaves' slots
}

// An input has a mention for each place where the filter names it.
type input struct{ mentions []mention }

// A mention is what an event needs to know of a leaf, in one place.
type mention struct {
	leaf, slot, branch int
	labels             []int  // the labelled nodes at and above the leaf
	steps              []step // the steps at and above it
}

// A step is a node that is an operand of a sequence.
type step struct{ node, sequence int }

// none stands for no node, row or timer.
const none = -1

// Compile makes a filter of patterns, which are its branches as if joined by ||.
// Names are as for [Parse]. Labels must be unique and differ from inputs. A filter
// may have 4,096 mentions of inputs, 4,096 labels and 64 levels of parentheses.
func Compile(branches ...Pattern) (*Filter, error) {
	if len(branches) == 0 {
		return nil, errors.New("correlate: a filter needs a branch")
	}
	f, bad := compile(branches)
	if bad != nil {
		return nil, errors.New("correlate: " + bad.problem)
	}
	return f, nil
}

// String returns the filter in the form that [Parse] reads.
func (f *Filter) String() string { return f.text }

// Inputs returns the names of the inputs, in order of first mention.
func (f *Filter) Inputs() []string { return slices.Clone(f.inputs.list) }

// Labels returns the labels, in written order.
func (f *Filter) Labels() []string { return slices.Clone(f.labels.list) }

// input returns an input that must exist.
func (f *Filter) input(name string) *input {
	in := f.inputs.find(name)
	if in == nil {
		panic(f.inputs.unknown("input", name))
	}
	return in
}

// label returns the node of a label that must exist.
func (f *Filter) label(name string) int {
	n := f.labels.find(name)
	if n == nil {
		panic(f.labels.unknown("label", name))
	}
	return *n
}

func compile(branches []Pattern) (*Filter, *flaw) {
	f := &Filter{}
	var text strings.Builder
	for i, branch := range branches {
		f.roots = append(f.roots, len(f.nodes))
		if bad := f.add(branch, none, 0); bad != nil {
			return nil, bad
		}
		if i > 0 {
			text.WriteString(" || ")
		}
		branch.format(&text, true)
	}
	f.text = text.String()
	return f, nil
}

// add appends the nodes of p to the last branch.
func (f *Filter) add(p Pattern, parent, depth int) *flaw {
	if p.parenthesized(parent == none) {
		if depth++; depth > maxDepth {
			return tooDeep(word{}) // p was built in Go, or the parser would have refused it
		}
	}
	at := len(f.nodes)
	f.nodes = append(f.nodes, node{op: p.op, labelled: p.label != nil, branch: len(f.roots) - 1, parent: parent, slot: f.leaves})
	if p.label != nil {
		if bad := f.addLabel(*p.label, at); bad != nil {
			return bad
		}
	}
	switch {
	case p.op == opInput:
		if bad := f.addLeaf(p.input, at); bad != nil {
			return bad
		}
	case len(p.operands) == 0:
		return word{}.flaw("%q has no operands", string(p.op))
	case p.op == opSeq:
		f.sequences = append(f.sequences, at)
	}
	for _, operand := range p.operands {
		if bad := f.add(operand, at, depth); bad != nil {
			return bad
		}
	}
	f.nodes[at].end, f.nodes[at].endSlot = len(f.nodes), f.leaves
	return nil
}

func (f *Filter) addLabel(label word, at int) *flaw {
	if f.labels.find(label.text) != nil {
		return label.flaw("duplicate label %q", label.text)
	}
	if len(f.labels.list) == maxLabels {
		return label.flaw("more than %d labels", maxLabels)
	}
	*f.labels.add(label.text) = at
	return f.checkName(label)
}

func (f *Filter) addLeaf(name word, at int) *flaw {
	if f.leaves++; f.leaves > maxLeaves {
		return name.flaw("more than %d mentions of inputs", maxLeaves)
	}
	m := mention{leaf: at, slot: f.nodes[at].slot, branch: f.nodes[at].branch}
	for n := at; n != none; n = f.nodes[n].parent {
		if f.nodes[n].labelled {
			m.labels = append(m.labels, n)
		}
		if parent := f.nodes[n].parent; parent != none && f.nodes[parent].op == opSeq {
			m.steps = append(m.steps, step{n, parent})
		}
	}
	in := f.inputs.add(name.text)
	in.mentions = append(in.mentions, m)
	return f.checkName(name)
}

// checkName is called once the name has been added.
func (f *Filter) checkName(name word) *flaw {
	if !isName(name.text) {
		return name.flaw("%q is not a name", name.text)
	}
	if f.inputs.find(name.text) != nil && f.labels.find(name.text) != nil {
		return name.flaw("%q is both a label and an input", name.text)
	}
	return nil
}

func tooDeep(at word) *flaw { return at.flaw("nested more than %d deep", maxDepth) }
