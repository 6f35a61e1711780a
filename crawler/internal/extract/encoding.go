package extract

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
)

// prescanBytes is how much of a page charset.DetermineEncoding reads.
const prescanBytes = 1024

var (
	charsetParameter = regexp.MustCompile(`(?i)(?:^|[;\s])charset\s*=\s*["']?([\w.:-]+)`)
	xmlDeclaration   = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']`)
)

// Decode returns a page as valid UTF-8, which may share memory with body.
func Decode(body []byte, contentType string) []byte {
	text, _ := decode(body, contentType)
	return text
}

// decode returns body as valid UTF-8, and its former encoding if that is not a
// form of Unicode.
func decode(body []byte, contentType string) (text []byte, legacy encoding.Encoding) {
	header, named := plainContentType(contentType)
	start := body
	if !named { // or only a byte-order mark matters, and searching the page would be wasted
		start = excerpt(body, isXHTML(contentType))
	}
	enc, name, _ := charset.DetermineEncoding(start, header)
	if name != "utf-8" {
		body, _ = enc.NewDecoder().Bytes(body) // decoders replace what is invalid
	} else if !utf8.Valid(body) {
		body = bytes.ToValidUTF8(body, []byte("\ufffd"))
	}
	if !strings.HasPrefix(name, "utf-") {
		legacy = enc
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), legacy
}

// plainContentType returns the charset of a Content-Type in a form that
// mime.ParseMediaType accepts, and whether it names a known one. As in browsers,
// the last of several types counts, and the first of its charsets.
func plainContentType(header string) (plain string, named bool) {
	for _, contentType := range slices.Backward(strings.Split(header, ",")) {
		if match := charsetParameter.FindStringSubmatch(contentType); match != nil {
			enc, name := charset.Lookup(match[1])
			return "text/html; charset=" + name, enc != nil
		}
	}
	return "text/html", false
}

// excerpt brings together the parts of a page that bear on its encoding, so that
// they lie within prescanBytes: what may be a byte-order mark, the declarations,
// and the start of what is not ASCII.
func excerpt(body []byte, xhtml bool) []byte {
	var mark, xml []byte
	if len(body) >= 2 && body[0] >= utf8.RuneSelf {
		_, size := utf8.DecodeRune(body)
		mark = body[:max(size, 2)]
	}
	if match := xmlDeclaration.FindSubmatch(body[:min(len(body), prescanBytes)]); match != nil {
		xml = []byte("<meta charset=" + string(match[1]) + ">")
	}
	first, second := charsetTags(body), xml
	if xhtml {
		first, second = second, first
	}
	text := body[asciiPrefix(body):]
	// Out of its context the text must not count as markup. Without the space, its
	// last character would be taken for one that is cut short.
	return slices.Concat(mark, first, second, []byte("<plaintext>"), text[:min(len(text), prescanBytes)], []byte(" "))
}

// asciiPrefix returns the number of ASCII bytes at the start of body.
func asciiPrefix(body []byte) int {
	const word, highBits = 8, 0x8080808080808080
	n := 0
	for n+word <= len(body) && binary.LittleEndian.Uint64(body[n:])&highBits == 0 {
		n += word
	}
	for n < len(body) && body[n] < utf8.RuneSelf {
		n++
	}
	return n
}

// charsetTags returns the <meta> tags that declare an encoding: those within
// prescanBytes, or else the first one.
func charsetTags(body []byte) (tags []byte) {
	if !mentionsCharset(body) {
		return nil // which is far cheaper than to tokenize it
	}
	z := html.NewTokenizer(&feed{rest: body})
	var t tag
	for read := 0; tags == nil || read < prescanBytes; {
		kind := z.Next()
		raw := z.Raw()
		read += len(raw)
		switch kind {
		case html.ErrorToken:
			return tags
		case html.StartTagToken, html.SelfClosingTagToken:
			if tagName(raw[len("<"):]) != atom.Meta || !mentionsCharset(raw) {
				continue
			}
			if t.readAttributes(z); len(t.value("charset")) > 0 || t.is("http-equiv", "content-type") {
				tags = append(tags, raw...)
			}
		}
	}
	return tags
}

// mentionsCharset reports whether markup has "charset=", in any case or spacing.
func mentionsCharset(markup []byte) bool {
	const name = "charset"
	for {
		before, after, found := bytes.Cut(markup, []byte("="))
		if !found {
			return false
		}
		before, markup = bytes.TrimSpace(before), after
		if bytes.EqualFold(before[max(len(before)-len(name), 0):], []byte(name)) {
			return true
		}
	}
}
