package index

import (
	"context"
	"slices"
)

// A linkWord is a word to look for in the text of links. Links keep no phrases, so each
// word of one counts by itself.
type linkWord struct {
	word   string
	number int32 // from 1; a variant has that of its term
	weight float32
	stop   bool
}

// linkWords returns those of terms, with the stop words last. Prefixes do not count.
func linkWords(terms []*term) (found []linkWord) {
	var number int32
	for _, t := range stopWordsLast(terms) {
		if t.Prefix {
			continue
		}
		for _, word := range t.Words {
			number++
			found = append(found, linkWord{word, number, t.weight / float32(len(t.Words)), t.stop})
		}
		for _, v := range t.variants {
			found = append(found, linkWord{v.word, number, t.weight * variantInName, false})
		}
	}
	return found
}

// A linkMatch is the overlap with the links that have one target and one text.
type linkMatch struct {
	overlap
	target  uint32
	sources int // how many pages have such a link

	// They are counted for the first word that matched:
	firstWord     int
	firstPosition namePosition
}

// scoreLinks adds to the scores of best by the text of the links to them, and sorts them again.
func (k *ranker) scoreLinks(ctx context.Context, best []ranked) error {
	agreements := make(map[uint32]float32, len(best)) // by target
	for _, r := range best {
		agreements[k.record(int(r.document)).target()] = 0
	}
	matches, err := k.matchLinks(ctx, linkWords(k.terms), agreements)
	for _, m := range matches {
		agreements[m.target] = max(agreements[m.target], m.strictAgreement()*float32(m.sources)/float32(m.sources+1))
	}
	for i, r := range best {
		c, record := &k.candidates[k.candidateFor(int(r.document))], k.record(int(r.document))
		best[i].score += linkWeight * agreements[record.target()] * c.discount(record)
	}
	slices.SortFunc(best, ranked.compare)
	return err
}

// matchLinks finds the links to any of targets whose text has any of words.
func (r reader) matchLinks(ctx context.Context, words []linkWord, targets map[uint32]float32) (matches []linkMatch, err error) {
	ranges := make([]keyRange, len(words))
	for i, w := range words {
		ranges[i] = inFields(w.word, linkField, linkField)
	}
	numbers := map[uint64]int{} // of matches
	err = r.scan(ctx, ranges, func(i int, key []byte, l list) {
		if len(key) < linkKeyBytes {
			return
		}
		link := decodeLinkKey(key[len(key)-linkKeyBytes:])
		if _, wanted := targets[link.target]; !wanted {
			return
		}
		number, known := numbers[link.group()]
		if !known {
			if words[i].stop {
				return
			}
			number, numbers[link.group()] = len(matches), len(matches)
			matches = append(matches, linkMatch{overlap{length: int32(link.position.length())}, link.target, 0, i, link.position})
		}
		m := &matches[number]
		if m.add(1<<link.position.word(), words[i].number, words[i].weight); m.firstWord == i && m.firstPosition == link.position {
			m.sources += r.countLive(l, enoughSources-m.sources)
		}
	})
	return matches, err
}

// enoughSources is where the counting of links stops, since more would add next to nothing.
const enoughSources = 32

// countLive counts the live documents of a list, up to a limit.
func (v *view) countLive(l list, limit int) (n int) {
	p := l.open()
	for i := 0; i < p.length && n < limit; i++ {
		if v.live.has(p.document(i)) {
			n++
		}
	}
	return n
}
