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
	variants []variant // the other words that count for it

	lists         fieldLists   // the positions of a phrase are those of its start
	byWord        []fieldLists // those of each word of a phrase
	typed, listed []termList   // where bodies have its first word as an option; see [words.Dash]
	documents     bitset       // the live ones that have it in their title or body
	weight        float32      // its share of the query's rarity; 0 for a stop word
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
	return &term{Term: parsed, spelling: query[parsed.Source.Start:parsed.Source.End]}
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
		t.documents = r.documentsIn(t.lists[titleField], t.lists[bodyField])
	}
	return nil
}

// documentsIn returns the live documents that are in any of some lists.
func (v *view) documentsIn(groups ...[]termList) bitset {
	documents := newBitset(v.documents)
	for _, lists := range groups {
		for _, l := range lists {
			l.addTo(documents)
		}
	}
	documents.intersect(v.live)
	return documents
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
	switch {
	case f < titleField || f >= linkField:
	case len(mark) == 0, string(mark) == joinedMark && t.isLooseWord():
		d.addWord(v, f, l, len(mark) > 0)
	case d.word > 0 || d.variant != nil:
	case string(mark) == typedMark:
		t.typed = append(t.typed, termList{list: l})
	case string(mark) == listedMark:
		t.listed = append(t.listed, termList{list: l})
	}
}

// addWord gives the term a list of places that have its word, perhaps in two parts.
func (d destination) addWord(v *view, f field, l list, isJoined bool) {
	lists, found := &d.term.lists, d.variant.restrict(l)
	if d.term.byWord != nil {
		lists = &d.term.byWord[d.word]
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
