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

	inputs   names
	mentions [][]int // the leaves of each input
	labels   names
	labelled []int // the node of each label
}

// A node is an operator or a leaf, which is one mention of an input.
type node struct {
	op     operator
	isStep bool // its parent is a sequence
	branch int
	parent int // or none
	end    int // the first node that is not a descendant

	// gate is the nearest node, this one included, that can shut events out
	// because it has a label or is a step. outerGate is the nearest above this one.
	gate, outerGate int

	slot, endSlot int // the range of its leaves' slots
}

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

// input returns the number of an input that must exist.
func (f *Filter) input(name string) int {
	i, ok := f.inputs.find(name)
	if !ok {
		panic(f.inputs.unknown("input", name))
	}
	return i
}

// label returns the node of a label that must exist.
func (f *Filter) label(name string) int {
	i, ok := f.labels.find(name)
	if !ok {
		panic(f.labels.unknown("label", name))
	}
	return f.labelled[i]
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
	n := node{op: p.op, branch: len(f.roots) - 1, parent: parent, outerGate: none, slot: f.leaves}
	if parent != none {
		n.isStep, n.outerGate = f.nodes[parent].op == opSeq, f.nodes[parent].gate
	}
	if n.gate = n.outerGate; n.isStep || p.label != nil {
		n.gate = at
	}
	f.nodes = append(f.nodes, n)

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
	if _, taken := f.labels.find(label.text); taken {
		return label.flaw("duplicate label %q", label.text)
	}
	if len(f.labelled) == maxLabels {
		return label.flaw("more than %d labels", maxLabels)
	}
	f.labels.add(label.text)
	f.labelled = append(f.labelled, at)
	return checkName(label, &f.inputs)
}

func (f *Filter) addLeaf(input word, at int) *flaw {
	if f.leaves++; f.leaves > maxLeaves {
		return input.flaw("more than %d mentions of inputs", maxLeaves)
	}
	i := f.inputs.add(input.text)
	if i == len(f.mentions) {
		f.mentions = append(f.mentions, nil)
	}
	f.mentions[i] = append(f.mentions[i], at)
	return checkName(input, &f.labels)
}

func checkName(name word, otherKind *names) *flaw {
	if !isName(name.text) {
		return name.flaw("%q is not a name", name.text)
	}
	if _, taken := otherKind.find(name.text); taken {
		return name.flaw("%q is both a label and an input", name.text)
	}
	return nil
}

func tooDeep(at word) *flaw { return at.flaw("nested more than %d deep", maxDepth) }
