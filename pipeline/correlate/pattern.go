package correlate

import (
	"slices"
	"strings"
)

// A Pattern is a part of a filter, built in Go. It is immutable, and [Compile]
// checks it.
type Pattern struct {
	op       operator
	input    word
	label    *word
	operands []Pattern
}

// An operator is its symbol in the filter language.
type operator byte

const (
	opInput operator = 0
	opAll   operator = '+'
	opSeq   operator = ';'
	opAny   operator = '|'
)

// A word is a token of the filter language.
type word struct {
	text   string
	offset int // in bytes, if it was parsed
}

// On matches an event of the named input.
func On(input string) Pattern { return Pattern{input: word{text: input}} }

// All matches when each operand has, in any order. It is the operator +.
func All(operands ...Pattern) Pattern { return combine(opAll, operands) }

// Seq matches its steps one after another. It is the operator ;.
func Seq(steps ...Pattern) Pattern { return combine(opSeq, steps) }

// Any matches when one of the alternatives has. It is the operator |.
func Any(alternatives ...Pattern) Pattern { return combine(opAny, alternatives) }

func combine(op operator, operands []Pattern) Pattern {
	if len(operands) == 1 {
		return operands[0]
	}
	return Pattern{op: op, operands: slices.Clone(operands)}
}

// As returns p with a label.
func (p Pattern) As(label string) Pattern { return p.labelled(word{text: label}) }

func (p Pattern) labelled(label word) Pattern {
	if p.label != nil {
		// Each label needs a node to carry its abort flag.
		p = Pattern{op: opAll, operands: []Pattern{p}}
	}
	p.label = &label
	return p
}

// parenthesized reports whether the text of p needs parentheses.
func (p Pattern) parenthesized(isBranch bool) bool {
	return p.op != opInput && (!isBranch || p.label != nil)
}

func (p Pattern) format(b *strings.Builder, isBranch bool) {
	if p.label != nil {
		b.WriteString(p.label.text + ":")
	}
	if p.parenthesized(isBranch) {
		b.WriteByte('(')
		defer b.WriteByte(')')
	}
	b.WriteString(p.input.text)
	for i, operand := range p.operands {
		if i > 0 {
			b.WriteString(" " + string(p.op) + " ")
		}
		operand.format(b, false)
	}
}
