package index

import "slices"

const (
	// passageWords is how close terms must stand to be in one passage.
	passageWords = 20
	// maxOccurrences is how many of a word's positions in a page are tried for a passage.
	maxOccurrences = 400
)

// A passage is the first short stretch of a body that has the most of a query.
type passage struct {
	first, last int     // the positions of its first and last word
	coverage    float64 // the share of the query's weight that it has; 0 if the body has none
	nearness    float64
}

// passages returns the best passage of each of documents.
func (v *view) passages(terms []*term, documents []ranked) []passage {
	terms = slices.DeleteFunc(slices.Clone(terms), func(t *term) bool { return t.stop })
	limit := maxOccurrences
	if len(terms) == 1 {
		limit = 1
	}
	wanted := v.want(documents)
	found := make([][]uint64, len(documents)) // each a position, and below it the index of a term
	var positions []int
	for i, t := range terms {
		for _, l := range t.lists[bodyField] {
			wanted.each(l.list, func(document int, encoded []byte) {
				if limit == 1 && l.weight < 1 && len(found[document]) > 0 {
					return
				}
				positions = appendPositions(positions[:0], encoded, limit)
				for _, position := range positions {
					found[document] = append(found[document], uint64(position)<<32|uint64(i))
				}
			})
		}
	}

	total := 0.0
	for _, t := range terms {
		total += t.rarity
	}
	passages := make([]passage, len(documents))
	inWindow := make([]int, len(terms))
	for document, occurrences := range found {
		slices.Sort(occurrences)
		clear(inWindow)
		best, weight, left := &passages[document], 0.0, 0
		for _, o := range occurrences {
			position, i := int(o>>32), uint32(o)
			if inWindow[i]++; inWindow[i] == 1 {
				weight += terms[i].rarity
			}
			for {
				start, j := int(occurrences[left]>>32), uint32(occurrences[left])
				if position-start <= passageWords && inWindow[j] == 1 {
					break
				}
				if inWindow[j]--; inWindow[j] == 0 {
					weight -= terms[j].rarity
				}
				left++
			}
			if coverage := weight / total; coverage > best.coverage+1e-9 {
				best.first, best.last, best.coverage = int(occurrences[left]>>32), position+len(terms[i].Words)-1, coverage
			}
		}
		best.nearness = best.coverage * best.coverage
	}
	return passages
}

// A selection is a few documents whose postings are wanted from many lists.
type selection struct {
	documents []ranked
	order     []int // their indexes, by ascending document
}

func (v *view) want(documents []ranked) selection {
	s := selection{documents, make([]int, len(documents))}
	for i := range s.order {
		s.order[i] = i
	}
	slices.SortFunc(s.order, func(i, j int) int { return documents[i].document - documents[j].document })
	return s
}

// each shows visit the positions that a list has for each documents[i].
func (s selection) each(l list, visit func(i int, positions []byte)) {
	first, _ := slices.BinarySearchFunc(s.order, l.part.base, func(i, base int) int { return s.documents[i].document - base })
	c := l.cursor()
	more := c.next()
	for _, i := range s.order[first:] {
		document := s.documents[i].document - l.part.base
		if document >= c.documents {
			return
		}
		for more && c.document < document {
			more = c.next()
		}
		if more && c.document == document {
			visit(i, c.positions)
		}
	}
}
