package index

import (
	"container/heap"
	"math"
	"slices"
)

// passageWords is how close terms must stand to be in one passage.
const passageWords = 20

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
func (p passage) nearness(terms []*term) float32 {
	density := float64(len(terms)) / float64(p.last-p.first+1)
	return float32(p.coverage * p.coverage * math.Sqrt(min(density, 1)))
}

// findPassages fills in the best passage of each of documents.
func findPassages(terms []*term, documents []finalist) {
	wanted := selectDocuments(documents)
	found := make([]occurrences, len(documents))
	for i, t := range terms {
		for _, l := range t.lists[bodyField] {
			wanted.each(l.list, func(document int, positions []byte) {
				// A lone term is best shown as it was typed.
				if o := (termCursor{termAt{i, 0}, positions}); o.next() && (len(terms) > 1 || !l.isVariant || found[document] == nil) {
					found[document] = append(found[document], o)
				}
			})
		}
	}
	for i := range found {
		documents[i].passage = bestPassage(terms, &found[i])
	}
}

// bestPassage slides a window over the occurrences of terms in a body. It returns the
// first of the best, and stops at one that cannot be beaten.
func bestPassage(terms []*term, rest *occurrences) (best passage) {
	var (
		window   []termAt
		inWindow = make([]int, len(terms))
		coverage float64
		shortest int // the words of all terms
	)
	for _, t := range terms {
		shortest += len(t.Words)
	}
	for heap.Init(rest); len(*rest) > 0; rest.advance() {
		last := (*rest)[0].termAt
		if inWindow[last.term]++; inWindow[last.term] == 1 {
			coverage += float64(terms[last.term].weight)
		}
		window = append(window, last)
		drop := 0
		for first := window[0]; last.position-first.position > passageWords || inWindow[first.term] > 1; first = window[drop] {
			if inWindow[first.term]--; inWindow[first.term] == 0 {
				coverage -= float64(terms[first.term].weight)
			}
			drop++
		}
		window = slices.Delete(window, 0, drop)
		if p := (passage{window[0].position, last.position + len(terms[last.term].Words) - 1, coverage}); p.beats(best) {
			if best = p; p.last-p.first < shortest && !slices.Contains(inWindow, 0) {
				break
			}
		}
	}
	return best
}

// A termAt is the index of a term, and a position at which a body has it.
type termAt struct{ term, position int }

// A termCursor steps through the positions of one posting.
type termCursor struct {
	termAt
	rest []byte
}

func (c *termCursor) next() (ok bool) {
	c.position, c.rest, ok = nextPosition(c.position, c.rest)
	return ok
}

// occurrences is a heap of cursors, with the earliest position on top.
type occurrences []termCursor

func (o occurrences) Len() int      { return len(o) }
func (o occurrences) Swap(i, j int) { o[i], o[j] = o[j], o[i] }
func (o occurrences) Less(i, j int) bool {
	return o[i].position < o[j].position || o[i].position == o[j].position && o[i].term < o[j].term
}
func (o *occurrences) Push(c any) { *o = append(*o, c.(termCursor)) }

func (o *occurrences) Pop() any {
	*o = (*o)[:len(*o)-1]
	return nil // advance has no use for it
}

// advance moves past the earliest position.
func (o *occurrences) advance() {
	if (*o)[0].next() {
		heap.Fix(o, 0)
	} else {
		heap.Pop(o)
	}
}

// A selection is a few documents whose postings are wanted from many lists.
type selection []selected // by ascending document

type selected struct{ document, index int }

func selectDocuments(documents []finalist) selection {
	s := make(selection, len(documents))
	for i, d := range documents {
		s[i] = selected{int(d.document), i}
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
	if s = s.in(l.part); len(s) == 0 {
		return
	}
	p, i := l.open(), 0
	for _, wanted := range s {
		if i = p.seek(i, wanted.document); i < p.length && p.document(i) == wanted.document {
			visit(wanted.index, p.positions(i))
		}
	}
}
