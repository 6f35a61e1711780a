package extract

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// A role is what an element means for a page's text.
type role uint8

const (
	_ role = iota

	// The text of a hidden element is left out.
	hidden

	// The text of these is left out only if they are properly closed. Otherwise they
	// may have taken in the rest of the page, which a browser still shows.
	navigation
	footer
	fallback

	title     // a heading, or a term that is defined
	scope     // sections that begin within it end with it
	labelled  // has an id, which a heading at its start may take
	permalink // a link from a title to its own page
	ruby
	reading // the pronunciation in a ruby annotation
)

func (r role) isBoilerplate() bool { return r == navigation || r == footer }

// concealment returns the role of an element whose text is left out, or else 0.
// It also reports whether the element holds the page's main content.
func concealment(t *tag) (r role, main bool) {
	if t.traits.any(foreign) {
		switch t.name {
		case atom.Title, atom.Desc, svgMetadata, atom.Script, atom.Style, atom.Annotation, atom.AnnotationXml:
			return hidden, false
		}
		return 0, false
	}
	switch t.name {
	case atom.Audio, atom.Video, atom.Datalist, atom.Noframes, atom.Rp:
		return hidden, false
	case atom.Dialog:
		if !t.has("open") {
			return hidden, false
		}
	case atom.Canvas:
		r = fallback
	case atom.Object:
		if t.has("data") {
			r = fallback
		}
	case atom.Nav:
		r = navigation
	case atom.Footer:
		r = footer
	case atom.Main:
		main = true
	}
	var aria []byte
	for _, a := range t.attributes {
		switch string(a.name) {
		case "hidden":
			if !bytes.EqualFold(a.value, []byte("until-found")) {
				return hidden, false
			}
		case "role":
			aria = a.value
		case "class", "id": // as pages were marked before HTML had these elements, and DocBook's still are
			if t.name == atom.Div && hasToken(a.value, "footer", "navheader", "navfooter") {
				r = footer
			}
		}
	}
	switch {
	case aria == nil:
	case hasToken(aria, "main"):
		return 0, true
	case hasToken(aria, selectedRole):
		return 0, main
	case hasToken(aria, "navigation", "doc-toc", "doc-pagelist"):
		r = navigation
	case hasToken(aria, "contentinfo"):
		r = footer
	}
	return r, main
}
