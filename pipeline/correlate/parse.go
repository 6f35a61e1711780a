package correlate

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A SyntaxError says what is wrong with the text of a filter, and where.
type SyntaxError struct {
	Line, Column int // from 1, in characters
	Problem      string
}

func (e *SyntaxError) Error() string {
	if e.Line > 1 {
		return fmt.Sprintf("correlate: line %d, column %d: %s", e.Line, e.Column, e.Problem)
	}
	return fmt.Sprintf("correlate: column %d: %s", e.Column, e.Problem)
}

// Parse compiles the text of a filter. Its errors are of type [*SyntaxError].
//
//	filter = expr { "||" expr }
//	expr   = atom ( {"+" atom} | {";" atom} | {"|" atom} )
//	atom   = [label ":"] ( input | "(" expr ")" )
//
// A name starts with a letter or an underscore, and may go on with digits, dots
// and hyphens too. The text may be 256 KiB long, and [Compile] has the other limits.
func Parse(filter string) (*Filter, error) {
	branches, bad := parse(filter)
	if bad != nil {
		return nil, bad.locate(filter)
	}
	f, bad := compile(branches)
	if bad != nil {
		return nil, bad.locate(filter)
	}
	return f, nil
}

// MustParse is [Parse] for a filter that is part of the program. It panics on an error.
func MustParse(filter string) *Filter {
	f, err := Parse(filter)
	if err != nil {
		panic(err)
	}
	return f
}

// A flaw is a problem with a filter, parsed or built.
type flaw struct {
	offset  int
	problem string
}

func (w word) flaw(format string, args ...any) *flaw {
	return &flaw{w.offset, fmt.Sprintf(format, args...)}
}

func (f *flaw) locate(text string) *SyntaxError {
	before := text[:f.offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &SyntaxError{1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(line), f.problem}
}

type parser struct {
	text  string
	token word // the next one; empty at the end
}

func parse(text string) ([]Pattern, *flaw) {
	if len(text) > maxText {
		return nil, word{offset: maxText}.flaw("the filter is longer than %d bytes", maxText)
	}
	p := parser{text: text}
	p.advance()
	var branches []Pattern
	for {
		branch, bad := p.expr(0)
		if bad != nil {
			return nil, bad
		}
		branches = append(branches, branch)
		if p.token.text == "" {
			return branches, nil
		}
		if !p.accept("||") {
			return nil, p.expected("an operator")
		}
	}
}

func (p *parser) expr(depth int) (Pattern, *flaw) {
	var op operator
	var operands []Pattern
	for {
		operand, bad := p.atom(depth)
		if bad != nil {
			return Pattern{}, bad
		}
		operands = append(operands, operand)
		symbol := p.token
		if !p.accept("+") && !p.accept(";") && !p.accept("|") {
			return combine(op, operands), nil
		}
		if len(operands) > 1 && symbol.text != string(op) {
			return Pattern{}, symbol.flaw("mixing %q and %q needs parentheses", string(op), symbol.text)
		}
		op = operator(symbol.text[0])
	}
}

func (p *parser) atom(depth int) (Pattern, *flaw) {
	ahead := *p
	if label := ahead.advance(); isName(label.text) && ahead.accept(":") {
		*p = ahead
		body, bad := p.unlabelled(depth)
		return body.labelled(label), bad
	}
	return p.unlabelled(depth)
}

func (p *parser) unlabelled(depth int) (Pattern, *flaw) {
	first := p.token
	switch {
	case isName(first.text):
		return Pattern{input: p.advance()}, nil
	case !p.accept("("):
		return Pattern{}, p.expected(`an input or "("`)
	case depth == maxDepth:
		return Pattern{}, tooDeep(first)
	}
	inner, bad := p.expr(depth + 1)
	switch {
	case bad != nil || p.accept(")"):
		return inner, bad
	case p.token.text == "||":
		return Pattern{}, p.token.flaw(`"||" cannot stand inside parentheses`)
	}
	return Pattern{}, p.expected(`an operator or ")"`)
}

func (p *parser) expected(what string) *flaw {
	if p.token.text == "" {
		return p.token.flaw("expected %s, found the end of the filter", what)
	}
	return p.token.flaw("expected %s, found %.40q", what, p.token.text)
}

func (p *parser) accept(symbol string) bool {
	if p.token.text != symbol {
		return false
	}
	p.advance()
	return true
}

// advance returns the next token and moves past it.
func (p *parser) advance() word {
	passed := p.token
	rest := strings.TrimLeftFunc(p.text[passed.offset+len(passed.text):], unicode.IsSpace)
	size := nameLength(rest)
	if strings.HasPrefix(rest, "||") {
		size = len("||")
	} else if size == 0 {
		_, size = utf8.DecodeRuneInString(rest)
	}
	p.token = word{rest[:size], len(p.text) - len(rest)}
	return passed
}

func isName(s string) bool { return s != "" && nameLength(s) == len(s) }

// nameLength returns the length of the name that s starts with, or zero.
func nameLength(s string) int {
	for i, r := range s {
		starts := r == '_' || unicode.IsLetter(r)
		continues := r == '.' || r == '-' || unicode.IsDigit(r) || unicode.IsMark(r)
		if !starts && (i == 0 || !continues) {
			return i
		}
	}
	return len(s)
}
