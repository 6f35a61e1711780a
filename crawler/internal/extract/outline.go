package extract

import (
	"bytes"
	"math"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/braid/braid/crawler/search"
)

const (
	// maxSections bounds what a page of nothing but headings takes.
	maxSections = 1 << 16
	// maxHeadingBytes is passed by long signatures, and by headings never closed.
	maxHeadingBytes = 200
	// termLevel puts a defined term below every heading.
	termLevel = 7
)

// A claim is how surely an id or name is the one that a heading is known by.
type claim int

const (
	noClaim   claim = iota
	before          // on an empty inline element before it
	within          // in it, after some of its text
	around          // on an element that it starts
	nameAhead       // on an <a name> just before it
	atStart         // in it, before its text
	own
)

// An outline finds a page's sections: its headings, and the terms that have an anchor.
type outline struct {
	sections []section
	unended  []int // indexes of sections, ascending
	inTitle  bool  // the last section's heading or term is open
	titled   bool  // and has text

	anchors []byte // back to back
	next    anchor // the best for a heading that comes before any more text
}

type section struct {
	level                  int
	anchor                 anchor
	start, headingEnd, end int // in the text
}

type anchor struct {
	start, end int // in outline.anchors
	claim      claim
}

func (o *outline) reset() {
	*o = outline{sections: o.sections[:0], unended: o.unended[:0], anchors: o.anchors[:0]}
}

func (o *outline) passText() { o.next.claim, o.titled = noClaim, true }

// enter takes in an element that starts at this offset of the text, and returns its role.
func (o *outline) enter(t *tag, offset int, n *nesting) role {
	switch {
	case o.inTitle:
		if o.offerInTitle(t); t.name == atom.A && bytes.IndexByte(t.value("href"), '#') >= 0 {
			return permalink
		}
		return 0
	case t.traits.any(heading):
		return o.begin(t, int(t.name.String()[1]-'0'), offset)
	case t.name == atom.Dt:
		// Terms with no definition between them share the next one.
		if list := n.find(atom.Dl, boundary); list >= 0 && !o.followsTerm(offset) {
			o.end(int(n.open[list].start.sections), offset)
		}
		if o.next.claim == around {
			o.next.claim = noClaim
		}
		return o.begin(t, termLevel, offset)
	}
	r := role(0)
	switch id := t.value("id"); {
	case t.name == atom.A && len(t.value("name")) > 0:
		o.next = o.keep(t.value("name"), nameAhead)
	case len(id) == 0:
	case t.traits.any(special):
		o.next, r = o.keep(id, around), labelled
	case o.next.claim <= before:
		o.next = o.keep(id, before)
	}
	switch t.name {
	case atom.Article, atom.Aside, atom.Dl, atom.Section:
		return scope
	}
	return r
}

func (o *outline) followsTerm(offset int) bool {
	last := len(o.sections) - 1
	return last >= 0 && o.sections[last].level == termLevel && offset <= o.sections[last].headingEnd+len(" ")
}

func (o *outline) keep(name []byte, c claim) anchor {
	o.anchors = append(o.anchors, name...)
	return anchor{len(o.anchors) - len(name), len(o.anchors), c}
}

func (o *outline) begin(t *tag, level, offset int) role {
	if len(o.sections) == maxSections {
		return 0
	}
	s := section{level: level, anchor: o.next, start: offset, headingEnd: offset, end: math.MaxInt}
	if id := t.value("id"); len(id) > 0 {
		s.anchor = o.keep(id, own)
	}
	o.unended, o.sections = append(o.unended, len(o.sections)), append(o.sections, s)
	o.inTitle, o.titled, o.next.claim = true, false, noClaim
	return title
}

func (o *outline) offerInTitle(t *tag) {
	name, c := t.value("id"), atStart
	if len(name) == 0 && t.name == atom.A {
		name = t.value("name")
	}
	if o.titled {
		c = within
	}
	if s := &o.sections[len(o.sections)-1]; len(name) > 0 && c > s.anchor.claim {
		s.anchor = o.keep(name, c)
	}
}

// leave takes in the end of an element to which enter gave a role.
func (o *outline) leave(e *element, offset int) {
	if o.next.claim == around {
		o.next.claim = noClaim
	}
	switch {
	case e.role == scope:
		o.end(int(e.start.sections), offset)
	case e.role == title && o.inTitle:
		s := &o.sections[len(o.sections)-1]
		if s.headingEnd, o.inTitle = offset, false; offset == s.start {
			o.next = s.anchor // an empty heading only marks the place of the next
		}
	}
}

// end ends the sections from this index on.
func (o *outline) end(from, offset int) {
	for last := len(o.unended) - 1; last >= 0 && o.unended[last] >= from; last-- {
		o.sections[o.unended[last]].end, o.unended = offset, o.unended[:last]
	}
}

// takeBack forgets all but the first n sections.
func (o *outline) takeBack(n int) {
	if n < len(o.sections) {
		o.end(n, 0)
		o.sections, o.inTitle = o.sections[:n], false
	}
}

// finish returns the sections of text. A heading ends those at its level and below.
func (o *outline) finish(text string) (sections []search.Section) {
	type parent struct{ index, level int }
	var parents []parent
	anchors := string(o.anchors)
	for _, s := range o.sections {
		if s.headingEnd = min(s.headingEnd, len(text)); s.start >= s.headingEnd || s.level == termLevel && s.anchor.claim == noClaim {
			continue
		}
		end := len(cut(text, max(s.end, s.headingEnd)))
		for len(parents) > 0 {
			p := parents[len(parents)-1]
			outer := &sections[p.index]
			if outer.End > s.start && (s.level == termLevel || s.level > p.level) {
				end = min(end, outer.End)
				break
			}
			outer.End, parents = min(outer.End, s.start), parents[:len(parents)-1]
		}
		section := search.Section{Heading: strings.TrimSpace(cut(text[s.start:s.headingEnd], maxHeadingBytes)), Start: s.start, End: end}
		if s.anchor.claim != noClaim {
			section.Anchor = anchors[s.anchor.start:s.anchor.end]
		}
		parents, sections = append(parents, parent{len(sections), s.level}), append(sections, section)
	}
	return sections
}
