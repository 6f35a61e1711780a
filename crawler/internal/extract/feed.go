package extract

import (
	"bytes"
	"io"
)

// A feed gives the tokenizer a page, and can withhold what holds no link. The
// tokenizer takes a call for each byte, and most bytes are text and layout.
type feed struct {
	rest []byte

	// A sparse feed stops after each ">", so that the tokenizer holds nothing
	// unread when a tag ends.
	sparse bool
	// A checking feed also passes on resources and anchors.
	checking bool
}

// Read implements io.Reader.
func (f *feed) Read(p []byte) (int, error) {
	piece := f.rest[:min(len(p), len(f.rest))]
	if f.sparse {
		if i := bytes.IndexByte(piece, '>'); i >= 0 {
			piece = piece[:i+1]
		}
	}
	if f.rest = f.rest[len(piece):]; len(f.rest) == 0 {
		return copy(p, piece), io.EOF // told later, the tokenizer would first double its buffer
	}
	return copy(p, piece), nil
}

// skipInert drops text and inert tags. It must be called between tokens, and
// outside any element whose content or end tag matters.
func (f *feed) skipInert() {
	for {
		i := bytes.IndexByte(f.rest, '<')
		if i < 0 {
			f.rest = nil
			return
		}
		f.rest = f.rest[i:]
		n := f.inertTag()
		if n == 0 {
			return
		}
		f.rest = f.rest[n:]
	}
}

// inertTag returns the length of the next tag, if it has no bearing on links and
// is as plain as </p> or <p class="x">. It returns 0 for anything else, which is
// for the tokenizer to judge.
func (f *feed) inertTag() int {
	markup, start := f.rest, len("<")
	if bytes.HasPrefix(markup, []byte("</")) {
		start++
	}
	i := endOfName(markup, start)
	if i == start || markup[start] < 'a' || start == len("<") && bearsOnLinks(markup[start:i]) {
		return 0
	}
	for rest := markup[i:]; ; {
		if bytes.HasPrefix(rest, []byte(">")) {
			return len(markup) - len(rest) + len(">")
		}
		name, _, after, plain := cutPlainAttribute(rest)
		if rest = after; !plain || f.checking && bearsOnCheck(name) {
			return 0
		}
	}
}

// bearsOnLinks reports whether a start tag has a link or a directive, or changes
// what the markup after it means.
func bearsOnLinks(name []byte) bool {
	switch string(name) {
	case "a", "area", "base", "frame", "iframe", "link", "math", "meta", "noembed", "plaintext",
		"script", "style", "svg", "template", "textarea", "title", "xmp":
		return true
	}
	return false
}

// bearsOnCheck reports whether an attribute may name an anchor or a resource.
func bearsOnCheck(name []byte) bool {
	switch string(name) {
	case "background", "data", "id", "poster", "src", "srcset", "style":
		return true
	}
	return false
}
