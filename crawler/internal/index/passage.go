package index

import (
	"math"
	"slices"
)

const (
	// passageWords is how close terms must stand to be in one passage.
	passageWords = 20
	// maxOccurrences is how many of a word's positions in a page are tried for a passage.
	maxOccurrences = 400
)

// A passage is a short stretch of a body.
type passage struct {
	first, last int     // the positions of its first and last word
	coverage    float64 // the weight of the terms that it has; 0 if the body has none
}

// beats prefers the passage that has more of the query, and then the shorter.
func (p passage) beats(q passage) bool {
	if math.Abs(p.coverage-q.coverage) > 1e-6 {
		return p.coverage > q.coverage
	}
	return p.last-p.first < q.last-q.first
}

// nearness is 1 if the passage has all of terms and nothing else.
func (p passage) nearness(terms []*term) float64 {
	density := float64(len(terms)) / float64(p.last-p.first+1)
	return p.coverage * p.coverage * math.Sqrt(min(density, 1))
}

// A termAt is a position in its high half, and the index of the term there in its low half.
type termAt uint64

func (t termAt) position() int { return int(t >> 32) }
func (t termAt) term() int     { return int(uint32(t)) }

// findPassages fills in the best passage of each of documents.
func findPassages(terms []*term, documents []ranked) {
	wanted := selectDocuments(documents)
	found := make([][]termAt, len(documents))
	for i, t := range terms {
		for _, l := range t.lists[bodyField] {
			wanted.each(l.list, func(document int, positions []byte) {
				left := maxOccurrences
				if len(terms) == 1 { // any occurrence is as good as the first, unless it is a variant
					if left = 1; l.isVariant && len(found[document]) > 0 {
						return
					}
				}
				for position := range positionsIn(positions) {
					found[document] = append(found[document], termAt(position)<<32|termAt(i))
					if left--; left == 0 {
						break
					}
				}
			})
		}
	}
	for i, occurrences := range found {
		slices.Sort(occurrences)
		documents[i].passage = bestPassage(terms, occurrences)
	}
}

// bestPassage slides a window over ascending occurrences.
func bestPassage(terms []*term, occurrences []termAt) (best passage) {
	inWindow := make([]int, len(terms))
	coverage, left := 0.0, 0
	for _, last := range occurrences {
		if inWindow[last.term()]++; inWindow[last.term()] == 1 {
			coverage += float64(terms[last.term()].weight)
		}
		first := occurrences[left]
		for ; last.position()-first.position() > passageWords || inWindow[first.term()] > 1; first = occurrences[left] {
			if inWindow[first.term()]--; inWindow[first.term()] == 0 {
				coverage -= float64(terms[first.term()].weight)
			}
			left++
		}
		if p := (passage{first.position(), last.position() + len(terms[last.term()].Words) - 1, coverage}); p.beats(best) {
			best = p
		}
	}
	return best
}

// A selection is a few documents whose postings are wanted from many lists.
type selection []selected // by ascending document

type selected struct{ document, index int }

func selectDocuments(documents []ranked) selection {
	s := make(selection, len(documents))
	for i, d := range documents {
		s[i] = selected{d.document, i}
	}
	slices.SortFunc(s, func(a, b selected) int { return a.document - b.document })
	return s
}

// in returns the selected documents of one segment.
func (s selection) in(p *part) selection {
	for len(s) > 0 && s[0].document < p.base {
		s = s[1:]
	}
	n := 0
	for n < len(s) && s[n].document < p.base+p.documents() {
		n++
	}
	return s[:n]
}

// each shows visit the positions that a list has for each selected document, with the
// index that it was selected from.
func (s selection) each(l list, visit func(index int, positions []byte)) {
	s = s.in(l.part)
	for c := l.cursor(); len(s) > 0 && c.next(); {
		for len(s) > 0 && s[0].document <= l.part.base+c.document {
			if s[0].document == l.part.base+c.document {
				visit(s[0].index, c.positions)
			}
			s = s[1:]
		}
	}
}
