package extract

import (
	"bytes"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// prose is text as it reads on the screen: each run of white space and control
// characters is one space, and soft hyphens are gone.
type prose []byte

// write appends valid UTF-8. If p would pass limit bytes, it appends what fits
// and reports false.
func (p *prose) write(text []byte, limit int) bool {
	for len(text) > limit-len(*p) { // white space shrinks, so the rest may fit yet
		n := len(cut(text, max(limit-len(*p), 0)))
		if n == 0 {
			return false
		}
		p.add(text[:n])
		text = text[n:]
	}
	p.add(text)
	return true
}

func (p *prose) add(text []byte) {
	n := len(*p)
	out := slices.Grow(*p, len(text))[:n+len(text)]
	spaced := n == 0 || out[n-1] == ' '
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == 0xC2 && text[i+1] == 0xAD: // a soft hyphen
			i++
			continue
		case c == 0xC2 && text[i+1] <= 0xA0: // a C1 control or a no-break space
			i++
		case c > ' ' && c != 0x7F:
			out[n], spaced = c, false
			n++
			continue
		}
		if !spaced {
			out[n], spaced = ' ', true
			n++
		}
	}
	*p = out[:n]
}

func (p *prose) grow(n int) { *p = slices.Grow(*p, n) }

// space ends the current word.
func (p *prose) space() {
	if n := len(*p); n > 0 && (*p)[n-1] != ' ' {
		*p = append(*p, ' ')
	}
}

func (p *prose) trimmed() []byte { return bytes.TrimSuffix(*p, []byte(" ")) }

func (p *prose) String() string { return string(p.trimmed()) }

// surrender is String without the copy. It leaves p empty.
func (p *prose) surrender() string {
	text := p.trimmed()
	*p = nil
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// cut returns the whole characters among the first limit bytes of text.
func cut[S ~string | ~[]byte](text S, limit int) S {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
