package index

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/words"
)

// A variant is a word that counts for a term, though for less than its own. It is
// another form of that, such as "queues" for "queue", or else a compound.
type variant struct {
	word     string
	stemmers stemmerSet // those for which it has the term's stem
	found    bool       // in a live document

	// A compound is the term run together with its neighbours in the query, such as
	// "priorityqueue". It counts only in names, so it makes no page match.
	compound bool
}

// maxCompound is how many terms a compound may have.
const maxCompound = 3

// keys returns the keys that lookUp needs for the variant.
func (v variant) keys() keyRange {
	if v.compound {
		return inFields(v.word, nameField, nameField)
	}
	return inFields(v.word, titleField, bodyField)
}

// restrict returns those of the variant's postings that count for its term: the ones of
// pages in the right language. A nil variant stands for the term's own word.
func (v *variant) restrict(l list) termList {
	if v == nil || v.compound || l.part.stemmers&^v.stemmers == 0 {
		return termList{l, v != nil}
	}
	var kept listWriter
	p := l.open()
	for i := range p.length {
		if document := p.document(i) - p.base; v.stemmers.has(l.part.record(document).stemmer()) {
			kept.add(document, p.count(i), p.positions(i))
		}
	}
	return termList{kept.listFor(l.part), true}
}

// findVariants fills in those of terms.
func (r reader) findVariants(ctx context.Context, terms []*term) error {
	type destination struct {
		term    *term
		stemmer words.Stemmer
	}
	var (
		ranges       []keyRange
		destinations []destination // for each range
	)
	for _, t := range terms {
		if !t.isLooseWord() || t.stop || words.NaturalLength([]byte(t.Words[0])) == 0 {
			continue
		}
		for stemmer := range words.NoStemmer {
			if !r.stemmers.has(stemmer) {
				continue
			}
			for _, stem := range t.stems(stemmer) {
				if stemmer.Stem([]byte(stem)) == stem { // a word that is its own stem has no key
					t.addForm(stem, stemmer)
				}
				ranges = append(ranges, startingWith(string(appendStem(nil, stemmer, stem))))
				destinations = append(destinations, destination{t, stemmer})
			}
		}
	}
	err := r.scan(ctx, ranges, func(i int, key []byte, _ list) {
		destinations[i].term.addForm(string(stemmedWord(key)), destinations[i].stemmer)
	})
	addCompounds(terms)
	return err
}

// stemmedWord returns the word of one of the stemKeys.
func stemmedWord(key []byte) []byte { return key[bytes.LastIndexByte(key, 0)+1:] }

// stems returns the stem of the term's word, and that of its spelling if it has accents.
func (t *term) stems(stemmer words.Stemmer) []string {
	stems := []string{stemmer.Stem([]byte(t.Words[0]))}
	if s := words.Scan(t.spelling); !isASCII(t.spelling) && s.Next() {
		stems = append(stems, stemmer.Stem([]byte(s.Spelling())))
	}
	return slices.Compact(stems)
}

// addForm keeps the variants in alphabetical order.
func (t *term) addForm(word string, stemmer words.Stemmer) {
	if word == t.Words[0] || words.NaturalLength([]byte(word)) == 0 {
		return
	}
	i, found := slices.BinarySearchFunc(t.variants, word, func(v variant, word string) int { return strings.Compare(v.word, word) })
	if !found {
		t.variants = slices.Insert(t.variants, i, variant{word: word})
	}
	t.variants[i].stemmers |= 1 << stemmer
}

func addCompounds(terms []*term) {
	for first := range terms {
		word := ""
		for last := first; last < min(len(terms), first+maxCompound) && terms[last].isLooseWord(); last++ {
			if word += terms[last].Words[0]; last == first {
				continue
			}
			for _, t := range terms[first : last+1] {
				t.variants = append(t.variants, variant{word: word, compound: true})
			}
		}
	}
}
