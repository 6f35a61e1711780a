package robots

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// A rule is one Allow or Disallow line.
type rule struct {
	literals   []string // the normalized text between wildcards
	anchored   bool     // the pattern ends in "$"
	allow      bool
	precedence int
}

func newRule(pattern string, allow bool) rule {
	var r rule
	pattern, r.anchored = strings.CutSuffix(pattern, "$")
	r.literals = strings.Split(pattern, "*")
	length := len(r.literals) - 1
	for i, literal := range r.literals {
		r.literals[i] = strings.Clone(normalize(literal))
		length += len(r.literals[i])
	}
	if r.anchored {
		length++
	}
	r.allow, r.precedence = allow, 2*length
	if allow {
		r.precedence++
	}
	return r
}

// matches reports whether the rule covers a normalized target. Taking the first
// place where each literal fits is never wrong, so there is no backtracking.
func (r rule) matches(target string) bool {
	rest, ok := strings.CutPrefix(target, r.literals[0])
	if !ok {
		return false
	}
	if len(r.literals) == 1 {
		return !r.anchored || rest == ""
	}
	last := len(r.literals) - 1
	for _, literal := range r.literals[1:last] {
		if _, rest, ok = strings.Cut(rest, literal); !ok {
			return false
		}
	}
	if r.anchored {
		return strings.HasSuffix(rest, r.literals[last])
	}
	return strings.Contains(rest, r.literals[last])
}

// normalize gives the equivalent spellings of a path one form (RFC 9309, 2.2.2):
// unreserved characters bare, other escapes in upper case, and everything that
// a URL cannot hold escaped. So are "*" and "$", which a pattern can match
// literally only as %2A and %24, and "'", which browsers escape in a query.
func normalize(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > '~' || !isUnreserved(byte(r)) && !isDelimiter(byte(r)) }) {
		return s
	}
	out := make([]byte, 0, len(s)+8)
	for i := 0; i < len(s); i++ {
		c, escaped := s[i], false
		if c == '%' && i+2 < len(s) {
			if b, err := hex.DecodeString(s[i+1 : i+3]); err == nil {
				c, escaped = b[0], true
				i += 2
			}
		}
		if isUnreserved(c) || isDelimiter(c) && !escaped {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}

func isUnreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

func isDelimiter(c byte) bool { return strings.IndexByte("/?:@[]!&()+,;=", c) >= 0 }
