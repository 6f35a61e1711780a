package extract

import (
	"slices"

	"golang.org/x/net/html/atom"
)

// maxDepth bounds the search for an open element. It is also where browsers stop
// nesting.
const maxDepth = 512

// An element is one that has been opened and not yet closed.
type element struct {
	name        atom.Atom
	traits      traits
	inParagraph bool // a block would close a <p>: this one, or one around it
	inert       bool // it is a template, or is in one

	role  role     // for the reader, which is told when an element with a role closes
	start position // if it has a role
}

// nesting is the HTML standard's stack of open elements, without the tree. It
// knows which tags close which elements. Where the standard moves content out of
// an element, the element loses its role. Where it opens one again, as after
// <p><b><p>, nesting does not. So it may show text that a browser hides, but not
// the reverse.
type nesting struct {
	open   []element
	reader *reader
	// A partial nesting keeps elements only from the outermost <svg>, <math> or
	// <template> on.
	partial bool

	inForm, inLink bool // a start tag has come, and no end tag since
	overflowed     bool // the page passed maxDepth, and what is open is no longer known
}

// top returns the innermost open element, or the zero one.
func (n *nesting) top() element {
	if len(n.open) == 0 {
		return element{}
	}
	return n.open[len(n.open)-1]
}

func (n *nesting) topTraits() traits {
	if len(n.open) == 0 {
		return 0
	}
	return n.open[len(n.open)-1].traits
}

func (n *nesting) inert() bool { return len(n.open) > 0 && n.open[len(n.open)-1].inert }

// inForeign reports whether a start tag would make an element of SVG or MathML.
func (n *nesting) inForeign() bool { return n.topTraits()&(foreign|integration) == foreign }

// push opens an element, and returns it.
func (n *nesting) push(name atom.Atom, t traits) *element {
	if len(n.open) == maxDepth {
		n.open, n.overflowed = n.open[:0], true
	}
	e := element{name: name, traits: t, inParagraph: name == atom.P}
	if len(n.open) > 0 {
		parent := &n.open[len(n.open)-1]
		e.inert = parent.inert
		e.inParagraph = e.inParagraph || parent.inParagraph && !t.any(boundary) && name != atom.Button
	}
	n.open = append(n.open, e)
	return &n.open[len(n.open)-1]
}

// closeFrom closes the element at depth and all within it.
func (n *nesting) closeFrom(depth int) {
	for len(n.open) > depth {
		n.pop(false)
	}
}

// closeByEndTag is closeFrom for an element whose own end tag has come.
func (n *nesting) closeByEndTag(depth int) {
	n.closeFrom(depth + 1)
	n.pop(true)
}

func (n *nesting) pop(byEndTag bool) {
	last := len(n.open) - 1
	n.dismiss(&n.open[last], byEndTag)
	n.open = n.open[:last]
}

// dismiss ends an element's role.
func (n *nesting) dismiss(e *element, byEndTag bool) {
	if e.role != 0 {
		n.reader.leave(e, byEndTag || e.traits.any(optionalEnd))
		e.role = 0
	}
}

// find returns the depth of the innermost element with this name, unless one with
// a trait of barrier lies within it. Otherwise it returns -1.
func (n *nesting) find(name atom.Atom, barrier traits) int {
	for i := len(n.open) - 1; i >= 0; i-- {
		if e := &n.open[i]; e.name == name {
			return i
		} else if e.traits.any(barrier) {
			break
		}
	}
	return -1
}

// innermost returns the depth of the innermost element that matches, or -1.
func (n *nesting) innermost(matches func(*element) bool) int {
	i := len(n.open) - 1
	for i >= 0 && !matches(&n.open[i]) {
		i--
	}
	return i
}

// closeInScope closes the named element, and reports whether one was in scope.
func (n *nesting) closeInScope(name atom.Atom) bool {
	i := n.find(name, boundary)
	if i >= 0 {
		n.closeFrom(i)
	}
	return i >= 0
}

// closeWhile closes the innermost element for as long as it matches.
func (n *nesting) closeWhile(matches func(*element) bool) {
	for len(n.open) > 0 && matches(&n.open[len(n.open)-1]) {
		n.pop(false)
	}
}

func mayEndSilently(e *element) bool { return e.traits&(optionalEnd|tablePart) == optionalEnd }

// leaveForeign closes SVG and MathML elements, up to one that holds HTML.
func (n *nesting) leaveForeign() {
	for n.inForeign() {
		n.pop(false)
	}
}

// makeWay closes what the start tag of an HTML element closes, and reports
// whether that element then opens.
func (n *nesting) makeWay(name atom.Atom, t traits) (opens bool) {
	if t.any(tablePart) {
		return n.makeWayInTable(name) && !t.any(void)
	}
	switch name {
	case atom.Script, atom.Style, atom.Template: // these may stand anywhere
		return true
	case atom.Li, atom.Dd, atom.Dt:
		n.closeItem(name)
	case atom.A:
		if n.inLink {
			n.endFormatting(name)
		}
		n.inLink = true
	case atom.Nobr:
		n.endFormatting(name)
	case atom.Button:
		n.closeInScope(name)
	case atom.Input, atom.Select:
		if n.closeInScope(atom.Select) {
			return false
		}
	case atom.Option, atom.Optgroup, atom.Hr:
		inSelect := n.find(atom.Select, boundary) >= 0
		n.closeWhile(func(e *element) bool {
			return e.name == atom.Option || inSelect && mayEndSilently(e) && (e.name != atom.Optgroup || name != atom.Option)
		})
	case atom.Rb, atom.Rp, atom.Rt, atom.Rtc:
		if n.find(atom.Ruby, boundary) >= 0 {
			n.closeWhile(mayEndSilently)
		}
	case atom.Form:
		nested := n.inForm
		if n.inForm = true; nested || n.outsideCells() {
			return false
		}
	case atom.Table:
		if n.outsideCells() {
			n.closeFrom(n.table())
		}
	}
	if t.any(block) && len(n.open) > 0 && n.open[len(n.open)-1].inParagraph {
		n.closeInScope(atom.P)
	}
	if t.any(heading) && n.topTraits().any(heading) {
		n.pop(false)
	}
	n.fosterParent()
	return !t.any(void)
}

// closeItem closes the list item, term or definition that a new one follows.
func (n *nesting) closeItem(name atom.Atom) {
	i := n.innermost(func(e *element) bool {
		return e.traits.any(special) && e.name != atom.Address && e.name != atom.Div && e.name != atom.P
	})
	if i < 0 {
		return
	}
	if open := n.open[i].name; open == name || name != atom.Li && (open == atom.Dd || open == atom.Dt) {
		n.closeFrom(i)
	}
}

// table returns the depth of the innermost table, or -1.
func (n *nesting) table() int {
	i := n.innermost(func(e *element) bool { return e.name == atom.Table || e.name == atom.Template })
	if i < 0 || n.open[i].name != atom.Table {
		return -1
	}
	return i
}

// makeWayInTable leaves the parent of a part of a table innermost, and opens it if
// the page did not. It reports whether there is a table.
func (n *nesting) makeWayInTable(name atom.Atom) bool {
	depth := n.table() + 1
	if depth == 0 {
		return false
	}
	var parents []atom.Atom
	switch name {
	case atom.Td, atom.Th:
		parents = []atom.Atom{atom.Tbody, atom.Tr}
	case atom.Tr:
		parents = []atom.Atom{atom.Tbody}
	}
	for _, parent := range parents {
		if depth >= len(n.open) || !n.open[depth].holdsCells() {
			n.closeFrom(depth)
			n.push(parent, traitsOf(parent))
		}
		depth++
	}
	n.closeFrom(depth)
	return true
}

// holdsCells reports whether e is a row or a group of rows.
func (e *element) holdsCells() bool { return e.traits&(tablePart|boundary) == tablePart }

// outsideCells reports whether a table is open, but none of its cells.
func (n *nesting) outsideCells() bool {
	table := n.table()
	return table >= 0 && !slices.ContainsFunc(n.open[table+1:], func(e element) bool { return e.traits.any(tablePart) && !e.holdsCells() })
}

// betweenCells reports whether the innermost element is a table or its rows.
func (n *nesting) betweenCells() bool {
	last := len(n.open) - 1
	return last >= 0 && (n.open[last].name == atom.Table || n.open[last].holdsCells())
}

// fosterParent allows for content between the cells of a table, which a browser
// shows before the table.
func (n *nesting) fosterParent() {
	if n.betweenCells() {
		for i := max(n.table(), 0); i < len(n.open); i++ {
			n.open[i].role = 0
		}
	}
}

// end closes what an end tag closes.
func (n *nesting) end(name atom.Atom, t traits) {
	if n.topTraits().any(foreign) && n.endForeign(name, t) {
		return
	}
	depth := -1
	switch last := len(n.open) - 1; {
	case t.any(formatting):
		n.endFormatting(name)
	case name == atom.Form:
		n.endForm()
	case last >= 0 && n.open[last].name == name:
		depth = last
	case t.any(void):
	case name == atom.Template:
		depth = n.find(name, 0)
	case name == atom.Table || t.any(tablePart):
		if depth = n.find(name, 0); depth < n.table() || n.table() < 0 {
			depth = -1
		}
	case t.any(heading):
		if i := n.innermost(func(e *element) bool { return e.traits.any(heading | boundary) }); i >= 0 && n.open[i].traits.any(heading) {
			depth = i
		}
	case name == atom.P:
		if n.top().inParagraph {
			depth = n.find(name, boundary)
		}
	case name == atom.Li:
		if depth = n.find(name, boundary); depth < max(n.find(atom.Ul, boundary), n.find(atom.Ol, boundary)) {
			depth = -1
		}
	case t.any(block|boundary) || name == atom.Button:
		depth = n.find(name, boundary)
	default:
		depth = n.find(name, special)
	}
	if depth >= 0 {
		n.closeByEndTag(depth)
	}
}

// endForeign takes an end tag in SVG or MathML, and reports whether it closes an
// element there. If the elements around them are not kept, any that HTML knows is
// taken to be among those.
func (n *nesting) endForeign(name atom.Atom, t traits) bool {
	i := n.innermost(func(e *element) bool { return e.name == name || !e.traits.any(foreign) })
	if i >= 0 && n.open[i].traits.any(foreign) {
		n.closeByEndTag(i)
		return true
	}
	if name == atom.P || name == atom.Br || n.partial && t != 0 && !t.any(void) {
		n.leaveForeign()
	}
	return false
}

// endFormatting is the outcome of the standard's adoption agency algorithm: blocks
// that began inside the element stay open, and inline elements do not.
func (n *nesting) endFormatting(name atom.Atom) {
	n.inLink = n.inLink && name != atom.A
	depth, last := n.find(name, boundary), len(n.open)-1
	switch {
	case depth >= 0 && depth == last:
		n.pop(true)
	case depth >= 0:
		n.closeWhile(func(e *element) bool { return e != &n.open[depth] && !e.traits.any(special) })
		if len(n.open) == depth+1 {
			n.pop(true)
			return
		}
		blocks := slices.DeleteFunc(n.open[depth:], func(e element) bool { return !e.traits.any(special) })
		n.open = n.open[:depth+len(blocks)]
	default: // a browser may have opened it again, anywhere in scope
		inBlock := false
		for i := last; i >= 0 && !n.open[i].traits.any(boundary); i-- {
			switch e := &n.open[i]; {
			case e.traits.any(special):
				inBlock = true
			case inBlock:
				e.role = 0
			default:
				n.dismiss(e, false)
			}
		}
	}
}

// endForm closes a form, and leaves open what is inside it.
func (n *nesting) endForm() {
	n.inForm = false
	if depth := n.find(atom.Form, boundary); depth >= 0 {
		if n.closeWhile(mayEndSilently); depth == len(n.open)-1 {
			n.pop(true)
		} else {
			n.open = slices.Delete(n.open, depth, depth+1)
		}
	}
}
