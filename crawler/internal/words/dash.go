package words

import (
	"strings"
	"unicode/utf8"
)

// Plain is a quick test that most words pass. For those that do, [Scanner.AppendJoined]
// and [Scanner.Dash] find nothing.
func (s *Scanner) Plain() bool {
	return s.afterGlyph || isPlainAt(s.text, s.Start-1) && isPlainAt(s.text, s.End)
}

func isPlainAt(text string, i int) bool {
	return uint(i) >= uint(len(text)) || text[i] != '-' && text[i] != '\'' && text[i] < utf8.RuneSelf
}

// AppendJoined appends the current word and the next as one, if only a hyphen or an
// apostrophe parts them and the whole is a natural word: "email" for "e-mail". It
// returns where the second ends in the text, or 0 if there is no such word.
func (s *Scanner) AppendJoined(dst []byte) (joined []byte, end int) {
	r, size := utf8.DecodeRuneInString(s.text[s.End:])
	if !isHyphen(r) && r != '\'' && r != '’' {
		return dst, 0
	}
	joined, end = appendRun(append(dst, s.Word...), s.text, s.End+size, letter)
	if len(joined) == len(dst)+len(s.Word) || NaturalLength(joined[len(dst):]) == 0 {
		return dst, 0
	}
	return joined, end
}

// A Dash is the way in which a word is written like an option.
type Dash uint8

// The ways to write an option. Neither "read-only" nor "--verbose" is one.
const (
	NoDash Dash = iota
	Typed       // after a space, as on a command line: "ls -l", "find . -name"
	Listed      // set off by punctuation, as in a manual: "ls [-a]", "Options: -l"
)

// Dash tells whether the current word has a dash of its own before it, and where that stands.
func (s *Scanner) Dash() Dash {
	dash, size := utf8.DecodeLastRuneInString(s.text[:s.Start])
	if !isHyphen(dash) || s.afterGlyph {
		return NoDash
	}
	before := s.text[:s.Start-size]
	if rest, spaced := strings.CutSuffix(before, " "); spaced {
		if last, _ := utf8.DecodeLastRuneInString(rest); strings.ContainsRune(".,:;!?|)]", last) && !strings.HasSuffix(rest, " .") {
			return Listed
		}
		return Typed
	}
	last, _ := utf8.DecodeLastRuneInString(before)
	if class := characterOf(last).class; !isHyphen(last) && (class == separator || class == glyph) {
		return Listed
	}
	return NoDash
}

// isHyphen also accepts what typesetters put for one: a true hyphen, one that does not
// break, and a minus sign.
func isHyphen(r rune) bool { return r == '-' || r == '\u2010' || r == '\u2011' || r == '\u2212' }
