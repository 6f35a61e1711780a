package index

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

// A term is a term of a query, with what the index holds for it.
type term struct {
	search.Term
	spelling string // as the query has it
	stop     bool   // it neither decides which pages match nor counts in their text
	forms    []form // the other forms of its word

	lists     [linkField][]weightedList // by field; the positions of a phrase are those of its start
	links     []linkList
	documents bitset  // the live ones that have it in their title or text
	rarity    float64 // BM25's inverse document frequency
}

// A form is a word that has the same stem as a term, in some languages.
type form struct {
	word     string
	stemmers stemmerSet
}

// A weightedList is a posting list of a term's own word, with a weight of 1, or of
// another form of it. A term has those of its own word first.
type weightedList struct {
	list
	weight float32
}

// A linkList lists the pages that link to a target with one text, which has a word of a term.
type linkList struct {
	weightedList
	linkKey
}

// newTerms returns the terms that a query includes, with nothing looked up yet.
func newTerms(text string, query search.Query) []*term {
	terms := make([]*term, len(query.Include))
	stops := 0
	for i, included := range query.Include {
		t := &term{Term: included, spelling: text[included.Source.Start:included.Source.End]}
		if t.isLoose() {
			t.dropClitic()
		}
		if t.stop = t.isLoose() && len(t.Words) == 1 && words.IsStop(t.Words[0]); t.stop {
			stops++
		}
		terms[i] = t
	}
	if stops == len(terms) { // then they are what the query is about
		for _, t := range terms {
			t.stop = false
		}
	}
	return terms
}

// isLoose reports whether a page may have the term in another form than the query's.
func (t *term) isLoose() bool { return !t.Quoted && !t.Prefix }

// dropClitic turns "user's" into "user", and "what's" into "what".
func (t *term) dropClitic() {
	if len(t.Words) == 2 && t.Words[1] == "s" && strings.ContainsAny(t.spelling, "'’") {
		t.Words = t.Words[:1]
	}
}

// lookUp fills in what the index holds for terms.
func (r reader) lookUp(ctx context.Context, terms []*term) error {
	if err := r.findForms(ctx, terms); err != nil {
		return err
	}
	type wanted struct {
		term   *term
		lists  *[linkField][]weightedList
		weight float32
		only   stemmerSet // the languages in which it counts
	}
	var (
		ranges  []keyRange
		wants   []wanted // for each range
		phrases = map[*term][][linkField][]weightedList{}
	)
	for _, t := range terms {
		if len(t.Words) > 1 {
			phrases[t] = make([][linkField][]weightedList, len(t.Words))
		}
		for i := range t.Words {
			want := wanted{t, &t.lists, 1, allStemmers}
			if len(t.Words) > 1 {
				want.lists = &phrases[t][i]
			}
			ranges, wants = append(ranges, t.keysOf(i)), append(wants, want)
		}
		for _, f := range t.forms {
			ranges, wants = append(ranges, fieldsOf(f.word, linkField)), append(wants, wanted{t, &t.lists, float32(T.Form), f.stemmers})
		}
	}
	err := r.scan(ctx, ranges, func(i int, key []byte, l list) {
		want := &wants[i]
		switch _, f, rest := cutField(key); {
		case f == linkField && len(rest) == linkKeyBytes && !want.term.Prefix:
			want.term.links = append(want.term.links, linkList{weightedList{l.inLanguages(want.only), want.weight}, decodeLinkKey(rest)})
		case titleField <= f && f < linkField:
			want.lists[f] = append(want.lists[f], weightedList{l.inLanguages(want.only), want.weight})
		}
	})
	if err != nil {
		return err
	}
	for _, t := range terms {
		if err := ctx.Err(); err != nil {
			return err
		}
		if lists, ok := phrases[t]; ok {
			t.joinPhrase(lists)
		}
		r.count(t)
	}
	return nil
}

const allStemmers = ^stemmerSet(0)

// keysOf returns the keys that are needed of the term's i-th word.
func (t *term) keysOf(i int) keyRange {
	switch {
	case t.Prefix && i == len(t.Words)-1:
		return startingWith(t.Words[i])
	case t.stop && T.StopBody == 0:
		return fieldsOf(t.Words[i], nameField)
	}
	return fieldsOf(t.Words[i], linkField)
}

// count fills in which documents have a term, and how rare that makes it.
func (v *view) count(t *term) {
	t.documents = newBitset(v.documents)
	for _, f := range []field{titleField, bodyField} {
		for _, l := range t.lists[f] {
			l.addTo(t.documents)
		}
	}
	t.documents.intersect(v.live)
	t.rarity = rarity(t.documents.len(), v.pages)
}

// findForms fills in the forms of those terms that are one natural word.
func (r reader) findForms(ctx context.Context, terms []*term) error {
	var inUse stemmerSet
	for _, p := range r.parts {
		inUse |= p.stemmers
	}
	type wanted struct {
		term    *term
		stemmer words.Stemmer
	}
	var (
		ranges []keyRange
		wants  []wanted // for each range
	)
	for _, t := range terms {
		if !t.isLoose() || t.stop || len(t.Words) > 1 || words.NaturalLength([]byte(t.Words[0])) == 0 {
			continue
		}
		for stemmer := range words.NoStemmer {
			if !inUse.has(stemmer) {
				continue
			}
			for _, stem := range t.stems(stemmer) {
				if stemmer.Stem([]byte(stem)) == stem { // such a word has no key
					t.addForm(stem, stemmer)
				}
				ranges = append(ranges, startingWith(string(appendStem(nil, stemmer, stem))))
				wants = append(wants, wanted{t, stemmer})
			}
		}
	}
	return r.scan(ctx, ranges, func(i int, key []byte, _ list) {
		wants[i].term.addForm(string(key[bytes.LastIndexByte(key, 0)+1:]), wants[i].stemmer)
	})
}

// stems returns the stem of the term's word, and that of its spelling if it has accents.
func (t *term) stems(stemmer words.Stemmer) []string {
	stems := []string{stemmer.Stem([]byte(t.Words[0]))}
	if s := words.Scan(t.spelling); !isASCII(t.spelling) && s.Next() {
		stems = append(stems, stemmer.Stem([]byte(s.Spelling())))
	}
	return slices.Compact(stems)
}

func (t *term) addForm(word string, stemmer words.Stemmer) {
	if word == t.Words[0] || words.NaturalLength([]byte(word)) == 0 {
		return
	}
	i, found := slices.BinarySearchFunc(t.forms, word, func(f form, word string) int { return strings.Compare(f.word, word) })
	if !found {
		t.forms = slices.Insert(t.forms, i, form{word: word})
	}
	t.forms[i].stemmers |= 1 << stemmer
}

// inLanguages returns the postings of the documents that have one of stemmers.
func (l list) inLanguages(stemmers stemmerSet) list {
	if l.part.stemmers&^stemmers == 0 {
		return l
	}
	var kept listWriter
	for c := l.cursor(); c.next(); {
		if stemmers.has(l.part.record(c.document).stemmer()) {
			kept.add(c.document, c.count, c.positions)
		}
	}
	return list{l.part, kept.list}
}

// joinPhrase makes the lists of a phrase from those of each of its words.
func (t *term) joinPhrase(byWord [][linkField][]weightedList) {
	for f := titleField; f < linkField; f++ {
		starts := byWord[0][f]
		for i := 1; i < len(byWord) && len(starts) > 0; i++ {
			starts = followedBy(starts, byWord[i][f], i)
		}
		t.lists[f] = starts
	}
}

// followedBy returns those of starts that have one of next at a distance after them.
// Both are in order of segment. starts has one list for each, and next has several
// if it is a prefix.
func followedBy(starts, next []weightedList, distance int) (found []weightedList) {
	type posting struct {
		document  int
		positions []byte
	}
	var (
		postings  []posting
		positions []byte
	)
	for _, start := range starts {
		postings = postings[:0]
		for c := start.cursor(); c.next(); {
			postings = append(postings, posting{c.document, c.positions})
		}
		for ; len(next) > 0 && next[0].part.id <= start.part.id; next = next[1:] {
			if next[0].part != start.part {
				continue
			}
			var followed listWriter
			rest := postings
			for c := next[0].cursor(); len(rest) > 0 && c.next(); {
				for len(rest) > 16 && rest[16].document <= c.document {
					rest = rest[16:]
				}
				for len(rest) > 0 && rest[0].document < c.document {
					rest = rest[1:]
				}
				if len(rest) == 0 || rest[0].document != c.document {
					continue
				}
				var count int
				if positions, count = appendFollowed(positions[:0], rest[0].positions, c.positions, distance); count > 0 {
					followed.add(c.document, count, positions)
				}
			}
			if len(followed.list) > 0 {
				found = append(found, weightedList{list{start.part, followed.list}, 1})
			}
		}
	}
	return found
}
