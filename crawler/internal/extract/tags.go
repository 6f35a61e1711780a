package extract

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html/atom"
)

// tagName returns the element whose name starts raw, or 0 if it is unknown.
func tagName(raw []byte) atom.Atom {
	var name [len("blockquote") + 1]byte // the longest name that matters here
	for i, c := range raw[:min(len(raw), len(name))] {
		switch {
		case c == '>' || c == ' ' || c == '/' || c == '\n' || c == '\t' || c == '\r' || c == '\f':
			return atom.Lookup(name[:i])
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		}
		name[i] = c
	}
	return 0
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

// plainHref returns the link in the commonest form of anchor, which has only
// plain attributes up to its href, and nothing to decode.
func plainHref(raw []byte) (href []byte, ok bool) {
	for rest, plain := bytes.CutPrefix(raw, []byte("<a")); plain; {
		var name []byte
		if name, href, rest, plain = cutPlainAttribute(rest); string(name) == "href" {
			return href, bytes.IndexByte(href, '&') < 0 && bytes.IndexByte(href, 0) < 0
		}
	}
	return nil, false
}

// mentionsCanonical spares most <link> tags the decoding of their attributes.
func mentionsCanonical(raw []byte) bool {
	return bytes.Contains(bytes.ToLower(raw), []byte("canonical"))
}

var refreshDelay = regexp.MustCompile(`^(?i)\s*[\d.]+(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?`)

// refreshTarget returns the URL in the content of a meta refresh, such as
// "5; url='next.html'", or "" if there is none.
func refreshTarget(content string) string {
	delay := refreshDelay.FindString(content)
	target := content[len(delay):]
	if delay == "" || target == "" {
		return ""
	}
	if quote := target[:1]; quote == `"` || quote == `'` {
		target, _, _ = strings.Cut(target[1:], quote)
	}
	return target
}

// breaksWord reports whether a browser sets the element apart from the text
// around it. Unknown elements are inline, and so do not.
func breaksWord(tag atom.Atom) bool {
	switch tag {
	case atom.Address, atom.Article, atom.Aside, atom.Audio, atom.Blockquote, atom.Body, atom.Br,
		atom.Button, atom.Canvas, atom.Caption, atom.Center, atom.Dd, atom.Details, atom.Dialog,
		atom.Dir, atom.Div, atom.Dl, atom.Dt, atom.Embed, atom.Fieldset, atom.Figcaption,
		atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6,
		atom.Header, atom.Hgroup, atom.Hr, atom.Iframe, atom.Img, atom.Input, atom.Legend, atom.Li,
		atom.Listing, atom.Main, atom.Math, atom.Menu, atom.Nav, atom.Noframes, atom.Object, atom.Ol,
		atom.Optgroup, atom.Option, atom.P, atom.Plaintext, atom.Pre, atom.Rt, atom.Search,
		atom.Section, atom.Select, atom.Summary, atom.Svg, atom.Table, atom.Tbody, atom.Td,
		atom.Textarea, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul, atom.Video, atom.Xmp:
		return true
	}
	return false
}
