package extract

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/braid/braid/crawler/internal/robots"
)

// A scanner takes one page's tokens to the parts that collect from them.
type scanner struct {
	task

	title      prose
	language   string
	directives robots.Directives
	refresh    refresh
	excess     error
	links      links
	reader     reader // only if the task is reading

	feed     feed
	z        *html.Tokenizer
	tag      tag
	nesting  nesting
	rawText  atom.Atom // the open element whose content is not markup, if any
	sawTitle bool
}

// A task says what one pass over a page collects.
type task struct {
	agent      string
	reading    bool // this pass collects the text
	indexing   bool // this pass or another does
	checking   bool
	xhtml      bool
	spareMenu  int  // see [reader.runawayMenu]
	unfiltered bool // the tokenizer sees all markup, even if not reading
}

// hugeTag is the size past which a tag may have thousands of attributes. The
// tokenizer would clear a map of that size for every later tag, so it is
// replaced after such a one.
const hugeTag = 8 << 10

func (s *scanner) reset(t task) {
	s.links.reset(t.reading || t.checking)
	s.reader.reset(&s.links, t.spareMenu)
	*s = scanner{
		task: t, title: s.title[:0], links: s.links, reader: s.reader, tag: s.tag,
		nesting: nesting{open: s.nesting.open[:0], reader: &s.reader, partial: !t.reading},
	}
}

// scan collects from body, which is valid UTF-8.
func (s *scanner) scan(body []byte, t task) {
	s.reset(t)
	if t.reading {
		s.reader.text.grow(min(len(body), maxTextBytes)) // growing by steps would leave five times as much garbage
	}
	s.tokenize(body)
	if !t.reading {
		return
	}
	if t.spareMenu = s.reader.runawayMenu(s.nesting.open); t.spareMenu != 0 && s.spareMenu == 0 {
		s.scan(body, t)
		return
	}
	s.nesting.closeFrom(0)
	if s.reader.breakWord(); s.reader.full {
		s.excess = errTooMuchText
	}
}

func (s *scanner) tokenize(body []byte) {
	s.feed = feed{rest: body, sparse: !s.reading && !s.unfiltered, checking: s.checking}
	s.startTokenizer()
	defer func() {
		s.z, s.feed = nil, feed{}
		clear(s.tag.attributes[:cap(s.tag.attributes)])
	}()
	for worn := false; ; {
		switch kind := s.z.Next(); kind {
		case html.ErrorToken:
			return
		case html.TextToken:
			s.characters(s.z.Raw())
			continue
		case html.StartTagToken, html.SelfClosingTagToken:
			worn = worn || len(s.z.Raw()) > hugeTag
			s.startTag(kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			s.endTag(tagName(s.z.Raw()[len("</"):]))
		}
		s.allowCDATA()
		if s.rawText != 0 {
			continue
		}
		unread := len(s.z.Buffered())
		if worn {
			s.feed.rest, worn = body[len(body)-len(s.feed.rest)-unread:], false
			s.startTokenizer()
		} else if s.feed.sparse && unread == 0 && len(s.nesting.open) == 0 && !s.links.wantsText {
			s.feed.skipInert()
		}
	}
}

func (s *scanner) startTokenizer() {
	// No token outgrows the page, so SetMaxBuf would add nothing but a way to fail.
	s.z = html.NewTokenizer(&s.feed)
	s.allowCDATA()
}

func (s *scanner) allowCDATA() { s.z.AllowCDATA(s.xhtml || s.nesting.topTraits().any(foreign)) }

func (s *scanner) characters(raw []byte) {
	if s.nesting.inert() {
		return
	}
	container := s.rawText
	if s.nesting.inForeign() && s.nesting.top().name != atom.Title {
		container = s.nesting.top().name
	}
	switch container {
	case atom.Script, atom.Iframe, atom.Noembed:
	case atom.Style:
		if s.checking {
			s.links.addCSS(raw, "style")
		}
	case atom.Title:
		if !s.sawTitle && !s.title.write(s.z.Text(), maxTitleBytes) {
			s.excess = errTitleTooLong
		}
		s.sawTitle = true
	default:
		if s.reading || s.links.wantsText {
			s.words(raw)
		}
	}
}

func (s *scanner) words(raw []byte) {
	if data, ok := bytes.CutPrefix(raw, []byte("<![CDATA[")); ok && s.rawText == 0 {
		raw = bytes.TrimSuffix(data, []byte("]]>")) // Text would decode its references
	} else if bytes.IndexByte(raw, '&') >= 0 {
		raw = s.z.Text()
	}
	s.links.writeText(raw)
	if s.reading && s.reader.write(raw) {
		s.nesting.fosterParent()
	}
}

func (s *scanner) startTag(selfClosing bool) {
	t, n := &s.tag, &s.nesting
	t.name, t.attributes = tagName(s.z.Raw()[len("<"):]), t.attributes[:0]
	if t.traits = traitsOf(t.name); t.traits.any(leavesForeign) {
		n.leaveForeign()
	}
	opens := true
	if n.inForeign() {
		t.traits = foreignTraitsOf(t.name, n.topTraits().any(mathML))
	} else if t.name == atom.Svg || t.name == atom.Math {
		t.traits = foreignTraitsOf(t.name, t.name == atom.Math)
		n.fosterParent()
	} else if !n.partial || len(n.open) > 0 {
		opens = n.makeWay(t.name, t.traits)
	} else {
		opens = t.name == atom.Template
	}
	if s.needsAttributes(t) {
		t.readAttributes(s.z)
	}
	empty := selfClosing && (s.xhtml || t.traits.any(foreign)) // in HTML proper, "/>" closes nothing
	if isRawText(t.name) && !empty && !t.traits.any(foreign) {
		s.rawText = t.name
	} else {
		s.z.NextIsNotRawText() // as in <noscript>
	}

	inert := n.inert()
	var e *element
	if opens {
		e = n.push(t.name, t.traits)
		// A template with a shadow root is shown in its parent's place.
		e.inert = inert || t.name == atom.Template && !t.traits.any(foreign) && !t.has("shadowrootmode")
	}
	if !inert {
		s.enter(t, e)
	}
	if empty && (opens || t.name == atom.A) {
		s.endTag(t.name)
	}
}

func (s *scanner) needsAttributes(t *tag) bool {
	switch t.name {
	case atom.A, atom.Area, atom.Base, atom.Frame, atom.Iframe, atom.Link, atom.Meta, atom.Template:
		return true
	}
	return s.checking || s.reading && !t.traits.any(foreign)
}

// enter takes in an element outside any template. e is nil unless it is kept open.
func (s *scanner) enter(t *tag, e *element) {
	if t.traits.any(breaksWord) {
		s.links.writeText([]byte(" "))
	}
	switch {
	case !s.reading:
	case e != nil:
		s.reader.enter(t, e, &s.nesting)
	case t.traits.any(breaksWord):
		s.reader.breakWord()
	}
	switch t.name {
	case atom.Html, atom.Body:
		s.declareLanguage(t.value("lang"))
		s.declareLanguage(t.value("xml:lang"))
	case atom.Meta:
		s.meta(t)
	}
	if s.links.addFollowed(t); s.checking {
		s.links.addChecked(t)
	}
}

func (s *scanner) endTag(name atom.Atom) {
	s.rawText = 0
	traits, inert := traitsOf(name), s.nesting.inert()
	if !inert && name == atom.A {
		s.links.endText()
	}
	s.nesting.end(name, traits)
	if traits.any(breaksWord) && !inert {
		if s.links.writeText([]byte(" ")); s.reading {
			s.reader.breakWord()
		}
	}
}

func (s *scanner) meta(t *tag) {
	content := t.value("content")
	switch {
	case t.is("name", "robots") || s.agent != "" && t.is("name", s.agent):
		s.directives.Add(string(content), s.agent)
	case t.is("http-equiv", "content-language"):
		s.declareLanguage(content)
	case t.is("http-equiv", "refresh") && s.refresh.target == "":
		if s.refresh = parseRefresh(string(content)); s.refresh.target != "" {
			s.refresh.withoutScripts = s.nesting.find(atom.Noscript, 0) >= 0
			s.links.addRefresh([]byte(s.refresh.target))
		}
	}
}

// declareLanguage keeps the first language that a page names.
func (s *scanner) declareLanguage(declared []byte) {
	if s.reading && s.language == "" {
		s.language = languageTag(string(declared))
	}
}

// languageTag returns the first tag of a list in lower case, or "" if it is no tag.
func languageTag(list string) string {
	const maxLength = 35 // what RFC 5646 asks room for
	first, _, _ := strings.Cut(list, ",")
	first = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(first), "_", "-"))
	if len(first) > maxLength || endOfName([]byte(first), 0) < len(first) {
		return ""
	}
	return first
}
