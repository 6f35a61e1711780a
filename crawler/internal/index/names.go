package index

import (
	"context"
	"math/bits"
	"slices"
)

// A nameMatch is what a query and a name have in common. The name is that of a page or
// of a section, or the text of links.
type nameMatch struct {
	candidate int32
	first     int32   // the namePosition of the first of its words that matched
	words     uint32  // a bit for each of its words that the query has
	coverage  float32 // the weight of the terms that it has
	lastTerm  int32   // the number of the latest of them, from 1

	// For the name of a page, the same without variants and prefixes:
	exactWords uint32
	exactTerms int32

	// For the text of links:
	sources   int32 // how many pages have such a link
	firstWord int32 // the number of the query's word for which those are counted
}

func (m *nameMatch) name() int   { return namePosition(m.first).name() }
func (m *nameMatch) length() int { return namePosition(m.first).length() }

// share returns how much of the name the query has.
func (m *nameMatch) share() float32 {
	return min(1, float32(bits.OnesCount32(m.words))/float32(max(m.length(), 1)))
}

// agreement is 1 if the query and the name have the same words, and falls as either has
// words that the other lacks.
func (m *nameMatch) agreement() float32 { return m.coverage * m.coverage * m.share() }

// strictAgreement falls faster for words that the query lacks. It suits titles and links,
// which name their subject, where a heading may be a sentence about it.
func (m *nameMatch) strictAgreement() float32 { return m.agreement() * m.share() }

// nameMatchFor returns the match for the name with a key, which it starts if need be. A
// stop word starts none, and then gets nil.
func (k *ranker) nameMatchFor(key uint64, t *term, candidate int, position namePosition) *nameMatch {
	if t.stop {
		if id := k.nameNumbers.find(key); id >= 0 {
			return &k.names[id]
		}
		return nil
	}
	id, added := k.nameNumbers.add(key)
	if added {
		k.names = append(k.names, nameMatch{candidate: int32(candidate), first: int32(position)})
	}
	return &k.names[id]
}

// startNames forgets the names so far, and returns the terms with the stop words last.
func (k *ranker) startNames() []*term {
	k.nameNumbers.reset(len(k.candidates))
	k.names = k.names[:0]
	stopWords := slices.DeleteFunc(slices.Clone(k.terms), func(t *term) bool { return !t.stop })
	return append(withoutStopWords(k.terms), stopWords...)
}

// scoreNames compares the query with the names of the candidates and of their sections.
func (k *ranker) scoreNames() {
	for i, t := range k.startNames() {
		for _, l := range t.lists[nameField] {
			k.matchNames(t, int32(i+1), l)
		}
	}
	for i := range k.names {
		m := &k.names[i]
		c := &k.candidates[m.candidate]
		if m.name() == 0 {
			c.name, c.ownName = m.strictAgreement(), int(m.exactTerms) == len(k.terms) && bits.OnesCount32(m.exactWords) == m.length()
		}
		s := sectionMatch{int32(m.name()), m.agreement(), m.coverage}
		if s.agreement > c.section.agreement || s.agreement == c.section.agreement && s.name < c.section.name {
			c.section = s
		}
	}
}

// matchNames adds one list of the term with a number to the names.
func (k *ranker) matchNames(t *term, number int32, l termList) {
	span, isExact := uint32(1)<<min(len(t.Words), maxNameWords)-1, !l.isVariant && !t.Prefix
	for c := l.cursor(); c.next(); {
		candidate := k.candidateFor(l.part.base + c.document)
		if candidate < 0 {
			continue
		}
		for position := range positionsIn(c.positions) {
			p := namePosition(position)
			m := k.nameMatchFor(uint64(candidate)<<32|uint64(p.name()), t, candidate, p)
			if m == nil {
				continue
			}
			if m.words |= span << p.word(); isExact {
				m.exactWords |= span << p.word()
			}
			if m.lastTerm != number {
				m.lastTerm, m.coverage = number, m.coverage+t.weight*l.worth(variantInName)
				if isExact {
					m.exactTerms++
				}
			}
		}
	}
}

// A linkWord is a word to look for in the text of links.
type linkWord struct {
	term   *term
	worth  float32
	number int32 // from 1; each word of a phrase has its own, and a variant has that of its term
}

// scoreLinks compares the query with the text of the links to the candidates. Links
// keep no phrases, so each word of one counts by itself. Prefixes do not count.
func (k *ranker) scoreLinks(ctx context.Context) error {
	var (
		ranges []keyRange
		wanted []linkWord // for each range
		number int32
	)
	for _, t := range k.startNames() {
		if t.Prefix {
			continue
		}
		for _, word := range t.Words {
			number++
			ranges, wanted = append(ranges, inFields(word, linkField, linkField)), append(wanted, linkWord{t, 1 / float32(len(t.Words)), number})
		}
		for _, v := range t.variants {
			ranges, wanted = append(ranges, inFields(v.word, linkField, linkField)), append(wanted, linkWord{t, variantInName, number})
		}
	}
	if len(ranges) == 0 {
		return nil
	}
	k.listTargets()
	err := k.scan(ctx, ranges, func(i int, key []byte, l list) {
		if len(key) > linkKeyBytes {
			k.matchLinks(wanted[i], decodeLinkKey(key[len(key)-linkKeyBytes:]), l)
		}
	})
	for i := range k.names {
		m := &k.names[i]
		c := &k.candidates[m.candidate]
		c.link = max(c.link, m.strictAgreement()*float32(m.sources)/float32(m.sources+1))
	}
	return err
}

// listTargets lets links find the candidates. Of several with one target, they find the
// page that has been known longest.
func (k *ranker) listTargets() {
	k.targets.reset(len(k.candidates))
	k.linked = k.linked[:0]
	for document, r := range k.records(k.matching) {
		if target, added := k.targets.add(uint64(r.target())); added {
			k.linked = append(k.linked, int32(document))
		} else if r.page() < k.record(int(k.linked[target])).page() {
			k.linked[target] = int32(document)
		}
	}
}

// matchLinks adds a word of the links with one text and target, which are on the pages of l.
func (k *ranker) matchLinks(w linkWord, link linkKey, l list) {
	target := k.targets.find(uint64(link.target))
	if target < 0 {
		return
	}
	key := uint64(link.target)<<32 | uint64(link.text)<<16 | uint64(link.position.length())
	m := k.nameMatchFor(key, w.term, k.candidateFor(int(k.linked[target])), link.position)
	if m == nil {
		return
	}
	if m.firstWord == 0 {
		m.firstWord = w.number
	}
	if m.firstWord == w.number && namePosition(m.first) == link.position {
		for c := l.cursor(); c.next(); {
			if k.live.has(l.part.base + c.document) {
				m.sources++
			}
		}
	}
	if m.words |= 1 << link.position.word(); m.lastTerm != w.number {
		m.lastTerm, m.coverage = w.number, m.coverage+w.term.weight*w.worth
	}
}
