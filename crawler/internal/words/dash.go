package words

import "unicode/utf8"

// Plain is a quick test that most words pass. For those that do, [Scanner.AppendJoined]
// and [Scanner.Dashed] find nothing.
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

// Dashed reports whether the current word has a dash of its own before it, as the l
// of "ls -l" has. Those of "read-only" and "--verbose" do not count.
func (s *Scanner) Dashed() bool {
	dash, size := utf8.DecodeLastRuneInString(s.text[:s.Start])
	if !isHyphen(dash) || s.afterGlyph {
		return false
	}
	before, _ := utf8.DecodeLastRuneInString(s.text[:s.Start-size])
	class := characterOf(before).class
	return !isHyphen(before) && (class == separator || class == glyph)
}

// isHyphen also accepts what typesetters put for one: a true hyphen, one that does not
// break, and a minus sign.
func isHyphen(r rune) bool { return r == '-' || r == '\u2010' || r == '\u2011' || r == '\u2212' }
