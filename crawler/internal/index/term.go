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
	variants []variant // the other words that count for it

	lists     fieldLists // the positions of a phrase are those of its start
	documents bitset     // the live ones that have it in their title or body
	weight    float32    // its share of the query's rarity; 0 for a stop word
}

// fieldLists has posting lists for each field but linkField. Those of a term's own
// words come before those of its variants.
type fieldLists [linkField][]termList

type termList struct {
	list
	isVariant bool
}

// newTerms returns the terms that a query includes, with nothing looked up yet.
func newTerms(query string) []*term {
	var terms []*term
	for _, included := range search.Parse(query).Include {
		t := &term{Term: included, spelling: query[included.Source.Start:included.Source.End]}
		var clitic []*term
		if t.isLoose() && len(t.Words) == 2 && t.Words[1] == "s" && strings.ContainsAny(t.spelling, "'’") {
			clitic = []*term{{Term: included, stop: true}} // the s of "user's" is a stop word
			t.Words, clitic[0].Words = t.Words[:1], t.Words[1:]
		}
		t.stop = t.isLooseWord() && words.IsStop(t.Words[0])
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
func (t *term) isLooseWord() bool { return t.isLoose() && len(t.Words) == 1 }

// lookUp fills in the lists and the documents of terms, and drops the variants that no page has.
func (r reader) lookUp(ctx context.Context, terms []*term) error {
	type destination struct {
		lists   *fieldLists
		variant *variant
	}
	var (
		ranges       []keyRange
		destinations []destination // for each range
		phrases      = map[*term][]fieldLists{}
	)
	for _, t := range terms {
		if len(t.Words) == 1 {
			ranges, destinations = append(ranges, t.keysOf(0)), append(destinations, destination{lists: &t.lists})
		} else {
			phrases[t] = make([]fieldLists, len(t.Words))
			for i := range t.Words {
				ranges, destinations = append(ranges, t.keysOf(i)), append(destinations, destination{lists: &phrases[t][i]})
			}
		}
		for i, v := range t.variants {
			ranges, destinations = append(ranges, v.keys()), append(destinations, destination{&t.lists, &t.variants[i]})
		}
	}
	err := r.scan(ctx, ranges, func(i int, key []byte, l list) {
		to := destinations[i]
		if _, f, _ := cutField(key); titleField <= f && f < linkField {
			restricted := to.variant.restrict(l)
			if to.lists[f] = append(to.lists[f], restricted); to.variant != nil && !to.variant.found {
				to.variant.found = r.countLive(restricted.list, 1) > 0
			}
		}
	})
	if err != nil {
		return err
	}
	for _, t := range terms {
		t.variants = slices.DeleteFunc(t.variants, func(v variant) bool { return !v.found })
		if byWord, ok := phrases[t]; ok {
			if t.lists, err = joinPhrase(ctx, byWord); err != nil {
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
