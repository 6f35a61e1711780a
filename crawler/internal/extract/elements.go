package extract

import (
	"hash/maphash"

	"golang.org/x/net/html/atom"
)

// traits are what the HTML standard says of an element's name.
type traits uint16

const (
	void        traits = 1 << iota // has no content
	special                        // the end tag of an inline element around it does not close it
	block                          // closes a paragraph
	boundary                       // end tags inside it reach nothing outside
	formatting                     // its end tag may come inside a block that began after it
	optionalEnd                    // may be left for another tag to close
	heading
	tablePart
	leavesForeign // ends the SVG or MathML in which it appears
	breaksWord    // a browser sets it apart from the text around it

	foreign // is in SVG or MathML
	mathML
	integration // is foreign, and holds HTML
)

func (t traits) any(of traits) bool { return t&of != 0 }

// traitsOf returns the traits of an HTML element. One that is unknown is inline.
func traitsOf(name atom.Atom) traits {
	const box = special | block | breaksWord
	switch name {
	case atom.A:
		return formatting
	case atom.B, atom.Big, atom.Code, atom.Em, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return formatting | leavesForeign
	case atom.Font:
		return formatting
	case atom.Span, atom.Sub, atom.Sup, atom.Var, atom.Ruby:
		return leavesForeign
	case atom.Blockquote, atom.Center, atom.Div, atom.Dl, atom.Listing, atom.Menu, atom.Ol, atom.Pre, atom.Ul:
		return box | leavesForeign
	case atom.Address, atom.Article, atom.Aside, atom.Details, atom.Dir, atom.Fieldset, atom.Figcaption, atom.Figure,
		atom.Footer, atom.Form, atom.Header, atom.Hgroup, atom.Main, atom.Nav, atom.Plaintext, atom.Search,
		atom.Section, atom.Summary, atom.Xmp:
		return box
	case atom.Dialog:
		return block | breaksWord
	case atom.P, atom.Li, atom.Dd, atom.Dt:
		return box | optionalEnd | leavesForeign
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return box | heading | leavesForeign
	case atom.Table:
		return box | boundary | leavesForeign
	case atom.Td, atom.Th, atom.Caption:
		return special | breaksWord | tablePart | optionalEnd | boundary
	case atom.Tr, atom.Tbody, atom.Thead, atom.Tfoot:
		return special | breaksWord | tablePart | optionalEnd
	case atom.Col, atom.Colgroup:
		return void | tablePart
	case atom.Applet, atom.Marquee, atom.Object, atom.Select:
		return special | boundary | breaksWord
	case atom.Template:
		return special | boundary
	case atom.Button, atom.Iframe, atom.Noframes, atom.Textarea:
		return special | breaksWord
	case atom.Noembed, atom.Noscript, atom.Script, atom.Style, atom.Title:
		return special
	case atom.Option, atom.Optgroup:
		return optionalEnd | breaksWord
	case atom.Rb, atom.Rp, atom.Rt, atom.Rtc:
		return optionalEnd
	case atom.Audio, atom.Canvas, atom.Legend, atom.Math, atom.Svg, atom.Video:
		return breaksWord
	case atom.Hr:
		return void | block | breaksWord | leavesForeign
	case atom.Br, atom.Embed, atom.Img:
		return void | breaksWord | leavesForeign
	case atom.Image, atom.Input:
		return void | breaksWord
	case atom.Body, atom.Head, atom.Meta: // nothing depends on where the first two end
		return void | leavesForeign
	case atom.Area, atom.Base, atom.Basefont, atom.Bgsound, atom.Frame, atom.Frameset, atom.Html, atom.Keygen, atom.Link,
		atom.Param, atom.Source, atom.Track, atom.Wbr:
		return void
	}
	return 0
}

// foreignTraitsOf returns the traits of an element in MathML, or else in SVG.
func foreignTraitsOf(name atom.Atom, inMath bool) traits {
	const holdsHTML = integration | special | boundary
	t := foreign
	if inMath {
		t |= mathML
	}
	switch name {
	case atom.Foreignobject, atom.Desc, atom.Title:
		if !inMath {
			t |= holdsHTML
		}
	case atom.Mi, atom.Mo, atom.Mn, atom.Ms, atom.Mtext:
		if inMath {
			t |= holdsHTML
		}
	case atom.Svg, atom.Math, svgText:
		t |= breaksWord
	}
	return t
}

// isRawText reports whether the content of an HTML element is not markup.
func isRawText(name atom.Atom) bool {
	switch name {
	case atom.Script, atom.Style, atom.Title, atom.Iframe, atom.Noembed, atom.Textarea, atom.Xmp, atom.Plaintext:
		return true
	}
	return false
}

var nameSeed = maphash.MakeSeed()

// Names that package atom lacks.
var (
	svgFeImage  = tagName([]byte("feimage"))
	svgMetadata = tagName([]byte("metadata"))
	svgText     = tagName([]byte("text"))
	svgUse      = tagName([]byte("use"))
)

// tagName returns the element whose name starts raw. For a name that package atom
// lacks it returns a hash, which is no atom.
func tagName(raw []byte) atom.Atom {
	var buffer [32]byte
	name := buffer[:0]
	for _, c := range raw[:min(len(raw), len(buffer))] {
		if c == '>' || c == '/' || isSpace(c) {
			break
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		name = append(name, c)
	}
	if known := atom.Lookup(name); known != 0 {
		return known
	}
	return atom.Atom(maphash.Bytes(nameSeed, name)) | 1<<31
}

// isSpace reports whether c is ASCII white space.
func isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f')
}
