package words

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// A Part is the words [Start, End) of a run.
type Part struct {
	Start, End int
	Optional   bool // a page need not have it
}

// Cut guesses where a run of folded words would have spaces, if its scripts used them.
// It cuts where the script changes. For a dictionary it has count, which says how often
// the texts that are searched have run[start:end].
//
// Hiragana and punctuation are optional, since they only tie the other parts together. So
// are glyphs that no text has, if they are under half of the rest: the cut may be wrong.
func Cut(run []string, count func(start, end int) int) (parts []Part) {
	for start, end := 0, 0; start < len(run); start = end {
		kind := scriptOf(run[start])
		for end < len(run) && scriptOf(run[end]) == kind {
			end++
		}
		switch whole := (Part{start, end, kind == particles}); kind {
		case syllabic:
			parts = append(parts, cutIntoPairs(whole, count)...)
		case phonetic:
			parts = append(parts, cutCompound(whole, count)...)
		case spaced, particles:
			parts = append(parts, whole)
		}
	}
	var unknown []*Part
	required := 0
	for i, p := range parts {
		if p.Optional {
			continue
		}
		if required++; scriptOf(run[p.Start]) != spaced && count(p.Start, p.End) == 0 {
			unknown = append(unknown, &parts[i])
		}
	}
	for _, p := range unknown {
		p.Optional = 2*len(unknown) < required
	}
	return parts
}

// A script is a way of writing, as far as that decides how to cut it.
type script uint8

const (
	spaced    script = iota
	particles        // hiragana, and the gap
	syllabic         // Han and Hangul, in which most words have two glyphs
	phonetic         // katakana, Thai and the like, in which two glyphs say little
)

func scriptOf(word string) script {
	switch first, _ := utf8.DecodeRuneInString(word); {
	case word == gap:
		return particles
	case characterOf(first).class != glyph:
		return spaced
	case unicode.Is(unicode.Hiragana, first):
		return particles
	case unicode.In(first, unicode.Han, unicode.Hangul):
		return syllabic
	}
	return phonetic
}

// cutIntoPairs takes the commonest pair of glyphs for a word, then the commonest of
// those that are left, and so on. What lies between two such words stays together, so
// that an unknown word does not match wherever its glyphs are.
func cutIntoPairs(whole Part, count func(start, end int) int) []Part {
	var counts []int // of the pair at each glyph
	for i := whole.Start; i+2 <= whole.End; i++ {
		counts = append(counts, count(i, i+2))
	}
	var cut func(start, end int) []Part
	cut = func(start, end int) []Part {
		if start == end {
			return nil
		}
		pairs := counts[start-whole.Start : end-1-whole.Start]
		if len(pairs) == 0 || slices.Max(pairs) == 0 {
			return []Part{{Start: start, End: end}}
		}
		at := start + slices.Index(pairs, slices.Max(pairs))
		return slices.Concat(cut(start, at), []Part{{Start: at, End: at + 2}}, cut(at+2, end))
	}
	return cut(whole.Start, whole.End)
}

// minPhonetic is the length of the shortest part of a compound. Shorter ones occur by chance.
const minPhonetic = 3

// cutCompound cuts a word into parts that the texts have, each as long as the rest allows.
// It stays whole if there is no such cut.
func cutCompound(whole Part, count func(start, end int) int) []Part {
	if whole.End-whole.Start > maxNatural {
		return []Part{whole}
	}
	from := map[int][]Part{whole.End: nil} // the cut of what follows each glyph that has one
	for start := whole.End - minPhonetic; start >= whole.Start; start-- {
		for end := whole.End; end >= start+minPhonetic; end-- {
			if rest, ok := from[end]; ok && count(start, end) > 0 {
				from[start] = append([]Part{{Start: start, End: end}}, rest...)
				break
			}
		}
	}
	if parts, ok := from[whole.Start]; ok {
		return parts
	}
	return []Part{whole}
}
