package extract

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A tag is the current start tag. Its attributes are valid until the next token.
type tag struct {
	name       atom.Atom
	traits     traits
	attributes []attribute
}

type attribute struct{ name, value []byte }

// readAttributes takes in those of the start tag at which z stands. The
// tokenizer's TagAttr allocates on every call, so it is asked only where the raw
// tag may say something else.
func (t *tag) readAttributes(z *html.Tokenizer) {
	raw := z.Raw()
	t.attributes = t.attributes[:0]
	rest := raw[endOfName(raw, len("<")):]
	if isTagEnd(rest) {
		return
	}
	if bytes.IndexByte(rest, '&') < 0 && bytes.IndexByte(rest, 0) < 0 {
		for name, value, rest, plain := cutPlainAttribute(rest); plain; name, value, rest, plain = cutPlainAttribute(rest) {
			if t.attributes = append(t.attributes, attribute{name, value}); isTagEnd(rest) {
				return
			}
		}
	}
	t.attributes = t.attributes[:0]
	for more := true; more; {
		var a attribute
		a.name, a.value, more = z.TagAttr()
		t.attributes = append(t.attributes, a)
	}
}

func isTagEnd(rest []byte) bool {
	return string(rest) == ">" || string(rest) == "/>" || string(rest) == " />"
}

// lookup returns the value of an attribute, and whether the tag has it.
func (t *tag) lookup(name string) ([]byte, bool) {
	for i := range t.attributes {
		if a := &t.attributes[i]; string(a.name) == name {
			return a.value, true
		}
	}
	return nil, false
}

func (t *tag) value(name string) []byte {
	value, _ := t.lookup(name)
	return value
}

func (t *tag) has(name string) bool {
	_, ok := t.lookup(name)
	return ok
}

// is reports whether an attribute has this value, in any case.
func (t *tag) is(name, keyword string) bool {
	return bytes.EqualFold(bytes.TrimSpace(t.value(name)), []byte(keyword))
}

// href returns the attribute that older SVG writes with a prefix.
func (t *tag) href() ([]byte, bool) {
	if href, ok := t.lookup("href"); ok || !t.traits.any(foreign) {
		return href, ok
	}
	return t.lookup("xlink:href")
}

// hasToken reports whether a list separated by spaces has one of tokens, in any case.
func hasToken(list []byte, tokens ...string) bool {
	for field := range bytes.FieldsSeq(list) {
		for _, token := range tokens {
			if len(field) == len(token) && bytes.EqualFold(field, []byte(token)) {
				return true
			}
		}
	}
	return false
}

// endOfName returns where the lower-case name at markup[i:] ends.
func endOfName(markup []byte, i int) int {
	for i < len(markup) && ('a' <= markup[i] && markup[i] <= 'z' || '0' <= markup[i] && markup[i] <= '9' || markup[i] == '-') {
		i++
	}
	return i
}

// cutPlainAttribute cuts an attribute off the start of markup, if it has exactly
// the form ` name="value"`.
func cutPlainAttribute(markup []byte) (name, value, rest []byte, ok bool) {
	end := endOfName(markup, len(" "))
	if end == len(" ") || markup[0] != ' ' || !bytes.HasPrefix(markup[end:], []byte(`="`)) {
		return nil, nil, nil, false
	}
	rest = markup[end+len(`="`):]
	n := bytes.IndexByte(rest, '"')
	if n < 0 {
		return nil, nil, nil, false
	}
	return markup[len(" "):end], rest[:n], rest[n+1:], true
}
