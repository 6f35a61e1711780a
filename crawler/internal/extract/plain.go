package extract

import "bytes"

// scanPlain takes in the markup of a sparse feed for as long as it can mean only one
// thing: text without references, and tags as plain as </a> or <a href="x" id="y">.
// It must be called between tokens, and leaves the rest to the tokenizer.
func (s *scanner) scanPlain() {
	for f := &s.feed; len(s.nesting.open) == 0; {
		if !s.links.wantsText {
			f.skipInert()
		} else if end := bytes.IndexByte(f.rest, '<'); end < 0 || !isLiteral(f.rest[:end]) || !startsTag(f.rest[end:]) {
			return
		} else if end > 0 {
			s.links.writeText(f.rest[:end])
			f.rest = f.rest[end:]
		}
		if !s.scanPlainTag() {
			return
		}
		s.allowCDATA()
	}
}

// scanPlainTag takes in the next tag, and reports whether it was plain.
func (s *scanner) scanPlainTag() bool {
	markup, t := s.feed.rest, &s.tag
	if !startsTag(markup) {
		return false
	}
	start := len("<")
	if markup[start] == '/' {
		start++
	}
	rest := markup[endOfName(markup, start):]
	t.name, t.attributes = tagName(markup[start:]), t.attributes[:0]
	for !bytes.HasPrefix(rest, []byte(">")) {
		name, value, after, plain := cutPlainAttribute(rest)
		if !plain || !isLiteral(value) {
			return false
		}
		t.attributes, rest = append(t.attributes, attribute{name, value}), after
	}
	if isRawText(t.name) { // the tokenizer must know what follows
		return false
	}
	if s.feed.rest = rest[len(">"):]; start == len("<") {
		s.startTag(false)
	} else {
		s.endTag(t.name)
	}
	return true
}

// startsTag reports whether markup, which is empty or starts with "<", goes on with a
// name in lower case, or with "/" and one.
func startsTag(markup []byte) bool {
	name := bytes.TrimPrefix(markup[min(len(markup), len("<")):], []byte("/"))
	return len(name) > 0 && 'a' <= name[0] && name[0] <= 'z'
}

// isLiteral reports whether the tokenizer would leave text as it is.
func isLiteral(text []byte) bool {
	return bytes.IndexByte(text, '&') < 0 && bytes.IndexByte(text, 0) < 0
}
