package index

import (
	"math"
	"math/bits"
)

// A nameMatch is how much a query and a name have in common. The name is that of a
// page, of a section, or the text of a link.
type nameMatch struct {
	candidate int32
	position  namePosition // of the first word that matched
	words     uint32       // a bit for each of its words that the query has
	coverage  float32      // the share of the query's weight that it has
	exact     int32        // how many terms it has in their own form
	firstTerm int32        // index
	lastTerm  int32        // index plus one
	sources   int32        // how many pages link with this text
}

// agreement is 1 if the query and the name have the same words, and falls as either
// has words that the other lacks.
func (m *nameMatch) agreement(pow float64) float32 {
	share := min(1, float32(bits.OnesCount32(m.words))/float32(max(m.position.length(), 1)))
	return m.coverage * m.coverage * float32(math.Pow(float64(share), pow))
}

// nameFor returns the match for the name with a key, which it starts if need be. A stop
// word starts none, and gets nil.
func (r *ranker) nameFor(key uint64, term, candidate int, position namePosition) *nameMatch {
	if r.terms[term].stop {
		if id := r.table.find(key); id >= 0 {
			return &r.names[id]
		}
		return nil
	}
	id, added := r.table.add(key)
	if added {
		r.names = append(r.names, nameMatch{candidate: int32(candidate), position: position, firstTerm: int32(term)})
	}
	return &r.names[id]
}

// stopWordsLast returns the indexes of the terms.
func (r *ranker) stopWordsLast() []int {
	var order []int
	for _, stop := range []bool{false, true} {
		for i, t := range r.terms {
			if t.stop == stop {
				order = append(order, i)
			}
		}
	}
	return order
}

// scoreNames compares the query with the names of the candidates and of their sections.
func (r *ranker) scoreNames() {
	r.table.reset(len(r.candidates))
	r.names = r.names[:0]
	var positions []int
	for _, i := range r.stopWordsLast() {
		t := r.terms[i]
		share, span := float32(t.rarity/r.weight), uint32(1)<<min(len(t.Words), maxNameWords)-1
		for _, l := range t.lists[nameField] {
			for c := l.cursor(); c.next(); {
				candidate := r.candidateFor(l.part.base + c.document)
				if candidate < 0 {
					continue
				}
				positions = appendPositions(positions[:0], c.positions, c.count)
				for _, position := range positions {
					p := namePosition(position)
					m := r.nameFor(uint64(candidate)<<32|uint64(p.name()), i, candidate, p)
					if m == nil {
						continue
					}
					if m.words |= span << p.word(); m.lastTerm != int32(i+1) {
						m.lastTerm, m.coverage = int32(i+1), m.coverage+share*nameForm(l.weight)
						if l.weight == 1 && !t.Prefix {
							m.exact++
						}
					}
				}
			}
		}
	}
	for i := range r.names {
		m := &r.names[i]
		c := &r.candidates[m.candidate]
		if m.position.name() == 0 {
			c.name = m.agreement(T.Pow)
			c.ownName = int(m.exact) == len(r.terms) && bits.OnesCount32(m.words) == m.position.length()
		}
		section := sectionMatch{int32(m.position.name()), m.agreement(T.HPow), m.coverage}
		if section.agreement > c.section.agreement || section.agreement == c.section.agreement && section.name < c.section.name {
			c.section = section
		}
	}
}

func nameForm(w float32) float32 {
	if w == 1 {
		return 1
	}
	return float32(T.NameForm)
}

// scoreLinks compares the query with the text of the links to the candidates.
func (r *ranker) scoreLinks() {
	r.targets.reset(len(r.candidates))
	r.targetOf = r.targetOf[:0]
	candidate := 0
	for _, record := range r.records(r.matching) {
		if _, added := r.targets.add(uint64(record.target())); added {
			r.targetOf = append(r.targetOf, int32(candidate))
		}
		candidate++
	}

	r.table.reset(len(r.candidates))
	r.names = r.names[:0]
	for _, i := range r.stopWordsLast() {
		t := r.terms[i]
		share := float32(t.rarity/r.weight) / float32(len(t.Words))
		for _, l := range t.links {
			target := r.targets.find(uint64(l.target))
			if target < 0 {
				continue
			}
			key := uint64(l.target)<<32 | uint64(l.text)<<16 | uint64(l.position.length())
			m := r.nameFor(key, i, int(r.targetOf[target]), l.position)
			if m == nil {
				continue
			}
			if m.firstTerm == int32(i) && m.position == l.position {
				m.sources += r.countLive(l.list)
			}
			if bit := uint32(1) << l.position.word(); m.words&bit == 0 {
				m.words |= bit
				if m.lastTerm != int32(i+1) || len(t.Words) > 1 {
					m.lastTerm, m.coverage = int32(i+1), min(1, m.coverage+share*nameForm(l.weight))
				}
			}
		}
	}
	for i := range r.names {
		m := &r.names[i]
		r.candidates[m.candidate].links += m.agreement(T.LPow) * float32(math.Pow(float64(m.sources), T.SPow))
	}
}

func (v *view) countLive(l list) (n int32) {
	for c := l.cursor(); c.next(); {
		if v.live.has(l.part.base + c.document) {
			n++
		}
	}
	return n
}
