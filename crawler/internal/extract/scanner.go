package extract

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/braid/braid/crawler/internal/robots"
)

// A scanner collects the parts of one page from its tokens.
//
// The tokenizer's TagName and TagAttr allocate on every call, so the scanner
// works from Raw wherever that says the same.
type scanner struct {
	agent string
	mode  Mode
	xhtml bool

	title, text prose
	links       links
	directives  robots.Directives
	excess      error

	feed                 feed
	z                    *html.Tokenizer
	sawTitle, sawRefresh bool

	rawText   atom.Atom // the open element whose content is not markup, if any
	templates int       // open <template> elements
	foreign   int       // open <svg> and <math> elements
}

func (s *scanner) reset(agent string, mode Mode, xhtml bool) {
	s.links.reset()
	*s = scanner{agent: agent, mode: mode, xhtml: xhtml, title: s.title[:0], text: s.text[:0], links: s.links}
}

// hugeTag is the size past which a tag may have thousands of attributes. The
// tokenizer would clear a map of that size for every later tag, so it is
// replaced after such a one.
const hugeTag = 8 << 10

func (s *scanner) scan(body []byte) {
	s.feed = feed{rest: body, sparse: s.mode == LinksOnly}
	s.startTokenizer()
	defer func() { s.z, s.feed = nil, feed{} }()
	for worn := false; ; {
		switch kind := s.z.Next(); kind {
		case html.ErrorToken:
			return
		case html.TextToken:
			s.characters(s.z.Raw())
			continue
		case html.StartTagToken, html.SelfClosingTagToken:
			worn = worn || len(s.z.Raw()) > hugeTag
			s.startTag(s.z.Raw(), kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			s.endTag(s.z.Raw())
		}
		if s.rawText != 0 {
			continue
		}
		unread := len(s.z.Buffered())
		if worn {
			s.feed.rest, worn = body[len(body)-len(s.feed.rest)-unread:], false
			s.startTokenizer()
		} else if unread == 0 && s.wantsOnlyLinks() {
			s.feed.skipInert()
		}
	}
}

func (s *scanner) startTokenizer() {
	// No token outgrows the page, so SetMaxBuf would add nothing but a way to fail.
	s.z = html.NewTokenizer(&s.feed)
	s.allowCDATA()
}

// wantsOnlyLinks reports whether text and end tags mean nothing at this point.
func (s *scanner) wantsOnlyLinks() bool {
	return s.mode == LinksOnly && s.templates == 0 && s.foreign == 0
}

func (s *scanner) allowCDATA() { s.z.AllowCDATA(s.foreign > 0 || s.xhtml) }

func (s *scanner) characters(raw []byte) {
	if s.templates > 0 {
		return
	}
	switch s.rawText {
	case 0, atom.Textarea, atom.Xmp, atom.Plaintext:
		if s.mode == LinksOnly {
			return
		}
		if data, ok := bytes.CutPrefix(raw, []byte("<![CDATA[")); ok && s.rawText == 0 {
			raw = bytes.TrimSuffix(data, []byte("]]>")) // Text would decode its references
		} else if bytes.IndexByte(raw, '&') >= 0 {
			raw = s.z.Text()
		}
		if !s.text.write(raw, maxTextBytes) {
			s.mode, s.excess = LinksOnly, errTooMuchText
		}
	case atom.Title:
		if !s.sawTitle && s.foreign == 0 {
			if !s.title.write(s.z.Text(), maxTitleBytes) {
				s.excess = errTitleTooLong
			}
			s.sawTitle = true
		}
	}
}

func (s *scanner) startTag(raw []byte, selfClosing bool) {
	tag := tagName(raw[len("<"):])
	s.breakWordAt(tag)
	// In HTML proper, "/>" closes nothing.
	empty := selfClosing && (s.foreign > 0 || s.xhtml || tag == atom.Svg || tag == atom.Math)
	switch tag {
	case atom.Noscript, atom.Noframes:
		s.z.NextIsNotRawText()
	case atom.Script, atom.Style, atom.Title, atom.Iframe, atom.Noembed, atom.Textarea, atom.Xmp, atom.Plaintext:
		if empty {
			s.z.NextIsNotRawText()
		} else {
			s.rawText = tag
		}
	case atom.Template:
		if !empty {
			s.templates++
		}
	case atom.Svg, atom.Math:
		if !empty {
			s.foreign++
			s.allowCDATA()
		}
	}
	if s.templates == 0 {
		s.attributes(tag, raw)
	}
}

func (s *scanner) endTag(raw []byte) {
	s.rawText = 0
	if s.wantsOnlyLinks() {
		return
	}
	tag := tagName(raw[len("</"):])
	s.breakWordAt(tag)
	switch tag {
	case atom.Template:
		s.templates = max(s.templates-1, 0)
	case atom.Svg, atom.Math:
		s.foreign = max(s.foreign-1, 0)
		s.allowCDATA()
	}
}

func (s *scanner) breakWordAt(tag atom.Atom) {
	if s.mode == Full && s.templates == 0 && breaksWord(tag) {
		s.text.space()
	}
}

// attributes reads the links and directives in the current start tag.
func (s *scanner) attributes(tag atom.Atom, raw []byte) {
	switch tag {
	case atom.A, atom.Area:
		if href, ok := plainHref(raw); ok {
			s.links.add(href)
		} else if href, ok := s.attribute("href"); ok {
			s.links.add(href)
		}
	case atom.Frame, atom.Iframe:
		if src, _ := s.attribute("src"); len(src) > 0 {
			s.links.add(src)
		}
	case atom.Base:
		if href, ok := s.attribute("href"); ok && s.links.base == nil {
			s.links.base = append([]byte{}, href...)
		}
	case atom.Link:
		if s.links.canonical == nil && mentionsCanonical(raw) {
			attrs := s.z.Token().Attr
			if slices.Contains(strings.Fields(strings.ToLower(value(attrs, "rel"))), "canonical") {
				s.links.canonical = []byte(value(attrs, "href"))
			}
		}
	case atom.Meta:
		s.meta(s.z.Token().Attr)
	}
}

func (s *scanner) meta(attrs []html.Attribute) {
	name, content := strings.TrimSpace(value(attrs, "name")), value(attrs, "content")
	if strings.EqualFold(name, "robots") || name != "" && strings.EqualFold(name, s.agent) {
		s.directives.Add(content, s.agent)
	}
	if strings.EqualFold(value(attrs, "http-equiv"), "refresh") && !s.sawRefresh {
		if target := refreshTarget(content); target != "" {
			s.links.add([]byte(target))
			s.sawRefresh = true
		}
	}
}

// attribute reads the current tag's attributes up to the named one, which
// older SVG writes with the prefix "xlink:".
func (s *scanner) attribute(name string) ([]byte, bool) {
	for more := true; more; {
		var key, val []byte
		if key, val, more = s.z.TagAttr(); string(bytes.TrimPrefix(key, []byte("xlink:"))) == name {
			return val, true
		}
	}
	return nil, false
}

func value(attrs []html.Attribute, name string) string {
	for _, attr := range attrs {
		if attr.Key == name {
			return attr.Val
		}
	}
	return ""
}
