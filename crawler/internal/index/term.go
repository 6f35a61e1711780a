package index

import (
	"context"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

// A term is a term of a query, with what the index holds for it.
type term struct {
	search.Term
	spelling string    // as the query has it
	stop     bool      // a stop word, which counts only where a name has it beside other terms
	exact    bool      // it counts only as it is written, though it is not quoted
	dashed   bool      // it counts only after a dash, as "-l" does
	variants []variant // the other words that count for it

	lists      fieldLists   // the positions of a phrase are those of its start
	byWord     []fieldLists // those of each word of a phrase
	seenDashed bool         // some text has its first word after a dash
	documents  bitset       // the live ones that have it in their title or body
	weight     float32      // its share of the query's rarity; 0 for a stop word
}

// fieldLists has posting lists for each field but linkField. Within a segment, those
// of a term's own words come before those of its variants.
type fieldLists [linkField][]termList

type termList struct {
	list
	isVariant bool
}

// newTerm returns a term of query, with nothing looked up yet.
func newTerm(query string, parsed search.Term) *term {
	t := &term{Term: parsed, spelling: query[parsed.Source.Start:parsed.Source.End]}
	if t.Quoted {
		s := words.Scan(t.spelling)
		t.dashed = s.Next() && s.Dashed()
	}
	return t
}

// newTerms returns the terms that a query includes, with nothing looked up yet.
func newTerms(query string) []*term {
	var terms []*term
	for _, included := range search.Parse(query).Include {
		t := newTerm(query, included)
		var clitic []*term
		if t.isLoose() && len(t.Words) == 2 && t.Words[1] == "s" && strings.ContainsAny(t.spelling, "'’") {
			clitic = []*term{{Term: included, stop: true}} // the s of "user's" is a stop word
			t.Words, clitic[0].Words = t.Words[:1], t.Words[1:]
		}
		t.stop = t.isStopWord()
		terms = append(append(terms, t), clitic...)
	}
	if len(withoutStopWords(terms)) == 0 { // then they are what the query is about
		for _, t := range terms {
			t.stop = false
		}
	}
	return terms
}

func withoutStopWords(terms []*term) []*term {
	return slices.DeleteFunc(slices.Clone(terms), func(t *term) bool { return t.stop })
}

func stopWordsLast(terms []*term) []*term {
	return append(withoutStopWords(terms), slices.DeleteFunc(slices.Clone(terms), func(t *term) bool { return !t.stop })...)
}

// isLoose reports whether the term may be corrected, and may be missing from a page
// that has enough of the others.
func (t *term) isLoose() bool { return !t.Quoted && !t.Prefix }

// isLooseWord reports whether the term may have variants.
func (t *term) isLooseWord() bool { return t.isLoose() && !t.exact && len(t.Words) == 1 }

func (t *term) isStopWord() bool { return t.isLooseWord() && words.IsStop(t.Words[0]) }

// lookUp fills in the lists and the documents of terms, and drops the variants that no page has.
func (r reader) lookUp(ctx context.Context, terms []*term) error {
	var (
		ranges       []keyRange
		destinations []destination // for each range
	)
	for _, t := range terms {
		if len(t.Words) > 1 {
			t.byWord = make([]fieldLists, len(t.Words))
		}
		for i := range t.Words {
			ranges, destinations = append(ranges, t.keysOf(i)), append(destinations, destination{term: t, word: i})
		}
		for i, v := range t.variants {
			ranges, destinations = append(ranges, v.keys()), append(destinations, destination{term: t, variant: &t.variants[i]})
		}
	}
	err := r.scan(ctx, ranges, func(i int, key []byte, l list) { destinations[i].add(r.view, key, l) })
	if err != nil {
		return err
	}
	for _, t := range terms {
		t.variants = slices.DeleteFunc(t.variants, func(v variant) bool { return !v.found })
		if t.byWord != nil {
			if t.lists, err = joinPhrase(ctx, t.byWord); err != nil {
				return err
			}
		}
		t.documents = newBitset(r.documents)
		for _, f := range []field{titleField, bodyField} {
			for _, l := range t.lists[f] {
				l.addTo(t.documents)
			}
		}
		t.documents.intersect(r.live)
	}
	return nil
}

// A destination is what lookUp wants some keys for: a word of a term, or else a variant.
type destination struct {
	term    *term
	word    int
	variant *variant
}

// add gives the term the list of a key, if that counts for it.
func (d destination) add(v *view, key []byte, l list) {
	t := d.term
	_, f, mark := cutField(key)
	if f < titleField || f >= linkField {
		return
	}
	isFirst, isDashed, isJoined := d.word == 0, string(mark) == dashedMark, string(mark) == joinedMark
	t.seenDashed = t.seenDashed || isFirst && isDashed
	if isDashed != (isFirst && t.dashed) || isJoined && !t.isLooseWord() {
		return
	}

	lists, found := &t.lists, d.variant.restrict(l)
	if t.byWord != nil {
		lists = &t.byWord[d.word]
	}
	found.isVariant = found.isVariant || isJoined
	lists[f] = append(lists[f], found)
	if d.variant != nil && !d.variant.found {
		d.variant.found = v.countLive(found.list, 1) > 0
	}
}

// keysOf returns the keys that lookUp needs for the term's i-th word.
func (t *term) keysOf(i int) keyRange {
	switch {
	case t.Prefix && i == len(t.Words)-1:
		return startingWith(t.Words[i])
	case t.stop:
		return inFields(t.Words[i], nameField, nameField)
	}
	return inFields(t.Words[i], titleField, bodyField)
}
