package extract

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

// cssURLs yields what a style sheet or a style attribute loads: each url(), and
// the strings in @import and image-set().
func cssURLs(style []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !bytes.ContainsAny(style, "(@") {
			return
		}
		lexer := css.NewLexer(parse.NewInputBytes(slices.Clip(style))) // or it would write past the end
		var (
			rule            string // the at-rule whose prelude this is
			depth, imageSet int    // open parentheses, and how many at the open image-set
		)
		for {
			var url []byte
			switch kind, token := lexer.Next(); kind {
			case css.ErrorToken:
				return
			case css.AtKeywordToken:
				rule = string(bytes.ToLower(token))
			case css.SemicolonToken, css.LeftBraceToken, css.RightBraceToken:
				rule, depth, imageSet = "", 0, 0
			case css.FunctionToken, css.LeftParenthesisToken:
				if depth++; bytes.HasSuffix(bytes.ToLower(token), []byte("image-set(")) {
					imageSet = depth
				}
			case css.RightParenthesisToken:
				if depth--; depth < imageSet {
					imageSet = 0
				}
			case css.StringToken:
				if rule == "@import" && depth == 0 || rule == "" && imageSet > 0 && depth == imageSet {
					url = token
				}
			case css.URLToken:
				if rule == "" || rule == "@import" && depth == 0 { // in @namespace or @supports it is only a name
					_, url, _ = bytes.Cut(bytes.TrimSuffix(token, []byte(")")), []byte("("))
				}
			}
			if url != nil && !yield(cssValue(url)) {
				return
			}
		}
	}
}

var cssEscape = regexp.MustCompile(`(?s)\\(?:[[:xdigit:]]{1,6}(?:\r\n|\s)?|\r\n|.)`)

// cssValue returns a string or URL without its quotes and escapes.
func cssValue(token []byte) []byte {
	token = bytes.TrimSpace(token)
	if len(token) > 0 && (token[0] == '"' || token[0] == '\'') {
		token = bytes.TrimSuffix(token[1:], token[:1])
	}
	if bytes.IndexByte(token, '\\') < 0 {
		return token
	}
	return cssEscape.ReplaceAllFunc(token, func(escape []byte) []byte {
		escape = escape[len(`\`):]
		if code, err := strconv.ParseInt(string(bytes.TrimSpace(escape)), 16, 32); err == nil {
			return utf8.AppendRune(nil, rune(code))
		}
		return bytes.Trim(escape, "\r\n\f") // an escaped line break only continues the string
	})
}
