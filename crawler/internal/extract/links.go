package extract

import (
	"bytes"

	"golang.org/x/net/html/atom"

	"github.com/braid/braid/crawler/store"
)

// maxLinkText is how many bytes of a link's text are kept.
const maxLinkText = 100

// links holds a page's references as written. They are resolved at the end,
// because a <base> also governs the links before it.
type links struct {
	base, canonical []byte // nil if the page has none
	references      []reference
	full            bool // some were left out
	refresh         int  // the index of the reference to which the page refreshes, or -1
	anchors         store.Anchors

	hrefs []byte // back to back
	texts []byte // likewise

	withText  bool
	wantsText bool  // the open link's text has room for more
	link      int   // the index of that link
	text      prose // its text so far
	alt       prose // or, if it has none, that of its images
}

// A reference is a URL in a page.
type reference struct {
	href, text span
	element    string
	shown      bool // a reader sees it, outside navigation and footers
	isText     bool // its text is part of the page's
}

type span struct{ start, end int32 }

func (l *links) reset(withText bool) {
	*l = links{
		references: l.references[:0], refresh: -1, anchors: l.anchors[:0], hrefs: l.hrefs[:0], texts: l.texts[:0],
		withText: withText, text: l.text[:0], alt: l.alt[:0],
	}
}

func appendSpan(buffer *[]byte, value []byte) span {
	*buffer = append(*buffer, value...)
	return span{int32(len(*buffer) - len(value)), int32(len(*buffer))}
}

// add notes a reference, with the text that stands for it, and reports whether
// there was room.
func (l *links) add(href []byte, element string, alt []byte) bool {
	if len(l.references) == maxReferences {
		l.full = true
		return false
	}
	r := reference{href: appendSpan(&l.hrefs, href), element: element}
	if l.withText && len(alt) > 0 {
		var buffer [maxLinkText]byte
		text := prose(buffer[:0])
		text.write(alt, maxLinkText)
		r.text = appendSpan(&l.texts, text.trimmed())
	}
	l.references = append(l.references, r)
	return true
}

func (l *links) addRefresh(target []byte) {
	l.refresh = len(l.references)
	l.add(target, "meta", nil)
}

// addFollowed takes in the links of t that every crawl follows.
func (l *links) addFollowed(t *tag) {
	switch t.name {
	case atom.A:
		l.endText()
		if href, ok := t.href(); ok && l.add(href, "a", nil) {
			l.link, l.wantsText = len(l.references)-1, l.withText
			l.references[l.link].shown = true
		}
	case atom.Area:
		if href, ok := t.href(); ok {
			l.add(href, "area", t.value("alt"))
		}
	case atom.Frame, atom.Iframe:
		if src := t.value("src"); len(src) > 0 {
			l.add(src, t.name.String(), t.value("title"))
		}
	case atom.Img:
		if l.wantsText {
			l.alt.space()
			l.alt.write(t.value("alt"), maxLinkText)
		}
	case atom.Base:
		if href, ok := t.href(); ok && l.base == nil {
			l.base = append([]byte{}, href...)
		}
	case atom.Link:
		if l.canonical == nil && hasToken(t.value("rel"), "canonical") {
			l.canonical = append([]byte{}, t.value("href")...)
		}
	}
}

// writeText adds to the text of the open link, if there is one.
func (l *links) writeText(text []byte) {
	if l.wantsText && !l.text.write(text, maxLinkText) {
		l.endText()
	}
}

// endText ends the open link, if there is one.
func (l *links) endText() {
	if !l.wantsText {
		return
	}
	r, text := &l.references[l.link], l.text.trimmed()
	if r.isText = len(text) > 0; !r.isText {
		text = l.alt.trimmed()
	}
	r.text = appendSpan(&l.texts, text)
	l.wantsText, l.text, l.alt = false, l.text[:0], l.alt[:0]
}

// conceal notes that what came after start is not part of the page's text.
func (l *links) conceal(start position) {
	for i := int(start.references); i < len(l.references); i++ {
		l.references[i].shown = false
	}
	if l.wantsText && l.link < int(start.references) {
		l.text = l.text[:start.linkText]
	}
}

// shownBytes returns the length of the links' texts that a reader sees.
func (l *links) shownBytes() (n int) {
	l.endText()
	for _, r := range l.references {
		if r.shown && r.isText {
			n += int(r.text.end - r.text.start)
		}
	}
	return n
}

// fragmentOf returns the part of href from its "#" on.
func fragmentOf(href []byte) []byte {
	if i := bytes.IndexByte(href, '#'); i >= 0 {
		return href[i:]
	}
	return nil
}
