package extract

import (
	"bytes"
	"slices"
	"unicode"

	"golang.org/x/net/html/atom"
)

// A reader collects a page's text and sections. It takes in all text, and takes
// back that of an element which turns out to be concealed when it closes.
type reader struct {
	text    prose
	outline outline
	links   *links
	full    bool // the text has reached maxTextBytes

	// Ruby readings wait for the end of their block, so that they part no word.
	readings prose
	placed   int // how much of readings has gone into text
	rubyEnd  int // where in text the last ruby ended; one that starts there continues its reading

	menus   int // how many <div> elements marked as navigation have closed
	menuEnd int // where in text the last one was
	spare   int // the number of one whose text is to stay, or 0
}

// A position is how much has been collected at some point of a page.
type position struct{ text, readings, placed, sections, references, linkText int32 }

func (r *reader) reset(links *links, spare int) {
	r.outline.reset()
	*r = reader{text: r.text[:0], readings: r.readings[:0], outline: r.outline, links: links, spare: spare}
}

func (r *reader) position() position {
	return position{
		text: int32(len(r.text)), readings: int32(len(r.readings)), placed: int32(r.placed),
		sections: int32(len(r.outline.sections)), references: int32(len(r.links.references)), linkText: int32(len(r.links.text)),
	}
}

// write takes in text, and reports whether it had more than white space.
func (r *reader) write(text []byte) (words bool) {
	if r.full {
		return false
	}
	before := len(r.text)
	r.full = !r.text.write(text, maxTextBytes-len(r.readings)+r.placed)
	if added := r.text[before:]; len(added) == 0 || string(added) == " " {
		return false
	}
	r.outline.passText()
	return true
}

// breakWord marks the edge of a block.
func (r *reader) breakWord() {
	if r.text.space(); len(r.readings) > r.placed {
		r.text.add(r.readings[r.placed:])
		r.text.space()
		r.placed = len(r.readings)
	}
}

// enter gives e, which t has just opened in n, its role.
func (r *reader) enter(t *tag, e *element, n *nesting) {
	role, main := concealment(t)
	if main {
		for i := range n.open {
			if n.open[i].role.isBoilerplate() {
				n.open[i].role = 0
			}
		}
	}
	if n.overflowed {
		role = 0
	}
	if t.traits.any(breaksWord) {
		r.breakWord()
	}
	e.role, e.start = role, r.position()
	switch {
	case role != 0, t.traits.any(foreign):
	case t.name == atom.Ruby:
		e.role = ruby
		if len(r.text) != r.rubyEnd {
			r.readings.space()
		}
	case t.name == atom.Rt:
		e.role = reading
	default:
		e.role = r.outline.enter(t, len(r.text), n)
	}
}

// leave is called when an element with a role closes.
func (r *reader) leave(e *element, properly bool) {
	switch e.role {
	case hidden:
		r.takeBack(e.start)
	case navigation, footer, fallback:
		if e.role == navigation && e.name == atom.Div {
			r.menus, r.menuEnd = r.menus+1, int(e.start.text)
			properly = properly && r.menus != r.spare
		}
		if properly {
			r.takeBack(e.start)
		}
	case permalink:
		if !bytes.ContainsFunc(r.text[e.start.text:], func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }) {
			r.takeBack(e.start)
		}
	case ruby:
		r.rubyEnd = len(r.text)
	case reading:
		r.deferReading(e.start)
	default:
		r.outline.leave(e, len(r.text))
	}
}

// maxWaitingReadings bounds what each edge of a block copies, and may copy again
// if it turns out to be hidden.
const maxWaitingReadings = 1 << 10

// deferReading moves the text from start on to the readings.
func (r *reader) deferReading(start position) {
	if len(r.readings) > maxTextBytes {
		return
	}
	r.readings.add(r.text[start.text:])
	r.text = r.text[:start.text]
	r.outline.takeBack(int(start.sections))
	r.links.conceal(start)
	if len(r.readings)-r.placed > maxWaitingReadings {
		r.breakWord()
	}
}

func (r *reader) takeBack(to position) {
	r.text, r.readings, r.placed = r.text[:to.text], r.readings[:to.readings], int(to.placed)
	r.outline.takeBack(int(to.sections))
	r.links.conceal(to)
}

// runawayMenu returns the number of a navigation <div> that seems to have taken
// its parent's end tag for its own, and with it the rest of the page, or else 0.
// unclosed are the elements that are open at the page's end.
func (r *reader) runawayMenu(unclosed []element) int {
	if len(r.text.trimmed()) <= r.menuEnd && slices.ContainsFunc(unclosed, func(e element) bool { return e.name == atom.Div }) {
		return r.menus
	}
	return 0
}
