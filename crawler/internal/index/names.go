package index

import (
	"math/bits"
	"slices"
)

// An overlap is what a query and a name have in common. The name is that of a page or of
// a section, or the text of links.
type overlap struct {
	length   int32   // of the name, in words
	words    uint32  // a bit for each of them that the query has
	coverage float32 // the weight of the terms that it has
	lastTerm int32   // the number of the latest of those, from 1
}

// add notes some words of the name, which are a term with a number and a weight. The
// numbers must not descend. It reports whether the term is new to the name.
func (o *overlap) add(words uint32, number int32, weight float32) bool {
	if o.words |= words; o.lastTerm == number {
		return false
	}
	o.lastTerm, o.coverage = number, o.coverage+weight
	return true
}

// share returns how much of the name the query has.
func (o *overlap) share() float32 {
	return min(1, float32(bits.OnesCount32(o.words))/float32(max(o.length, 1)))
}

// agreement is 1 if the query and the name have the same words, and falls as either has
// words that the other lacks.
func (o *overlap) agreement() float32 { return o.coverage * o.coverage * o.share() }

// strictAgreement falls faster for words that the query lacks. It suits titles and links,
// which name their subject, where a heading may be a sentence about it.
func (o *overlap) strictAgreement() float32 { return o.agreement() * o.share() }

// A nameMatch is the overlap with one name of a candidate.
type nameMatch struct {
	overlap
	candidate, name int32

	// What it has without variants and prefixes:
	exactWords uint32
	exactTerms int32
}

// scoreNames compares the query with the names of the candidates and of their sections.
func (k *ranker) scoreNames() {
	k.makeRoomForNames()
	for i, t := range stopWordsLast(k.terms) {
		for _, l := range t.lists[nameField] {
			k.matchNames(t, int32(i+1), l)
		}
	}
	for i := range k.names {
		m := &k.names[i]
		c := &k.candidates[m.candidate]
		if m.name == 0 {
			c.name = m.strictAgreement()
			c.ownName = int(m.exactTerms) == len(k.terms) && bits.OnesCount32(m.exactWords) == int(m.length)
		}
		s := sectionMatch{m.name, m.agreement(), m.coverage}
		if s.agreement > c.section.agreement || s.agreement == c.section.agreement && s.name < c.section.name {
			c.section = s
		}
	}
}

// makeRoomForNames gives slots to the candidates that have a term in a name. Growing the
// buffers step by step instead is slow in a process's first search, which may be its only one.
func (k *ranker) makeRoomForNames() {
	names, slots := 0, 1
	for _, t := range withoutStopWords(k.terms) {
		for _, l := range t.lists[nameField] {
			p := l.open()
			for i := range p.length {
				candidate := k.candidateFor(p.document(i))
				if candidate < 0 {
					continue
				}
				if names += p.count(i); k.candidates[candidate].slots == 0 {
					k.candidates[candidate].slots = int32(slots)
					slots += 1 + l.part.record(p.document(i)-p.base).sections()
				}
			}
		}
	}
	k.names = slices.Grow(k.names[:0], min(names, slots))
	k.nameSlots = append(k.nameSlots[:0], make([]int32, slots)...)
}

// matchNames adds one list of the term with a number to the names. A stop word counts
// only for those that have another term.
func (k *ranker) matchNames(t *term, number int32, l termList) {
	var (
		p       = l.open()
		span    = uint32(1)<<min(len(t.Words), maxNameWords) - 1
		weight  = t.weight * l.worth(variantInName)
		isExact = !l.isVariant && !t.Prefix
	)
	for i := range p.length {
		candidate := k.candidateFor(p.document(i))
		if candidate < 0 || k.candidates[candidate].slots == 0 {
			continue
		}
		slots := k.nameSlots[k.candidates[candidate].slots:][:1+l.part.record(p.document(i)-p.base).sections()]
		for position := range positionsIn(p.positions(i)) {
			at := namePosition(position)
			if at.name() >= len(slots) || t.stop && slots[at.name()] == 0 {
				continue
			}
			if slots[at.name()] == 0 {
				k.names = append(k.names, nameMatch{overlap: overlap{length: int32(at.length())}, candidate: int32(candidate), name: int32(at.name())})
				slots[at.name()] = int32(len(k.names))
			}
			m := &k.names[slots[at.name()]-1]
			if m.add(span<<at.word(), number, weight) && isExact {
				m.exactTerms++
			}
			if isExact {
				m.exactWords |= span << at.word()
			}
		}
	}
}
