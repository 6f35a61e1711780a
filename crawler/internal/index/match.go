package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/braid/braid/crawler/search"
)

// A match is the documents that answer a query, duplicates included.
type match struct {
	terms     []*term
	matching  bitset
	verbatim  bitset // if not nil, the documents that come first, as they have runs whole and options with a dash
	corrected string // the query that they answer, if it is not the request's
}

// prefer leaves in m.verbatim only some documents.
func (m *match) prefer(documents bitset) {
	if m.verbatim == nil {
		m.verbatim = slices.Clone(documents)
	}
	m.verbatim.intersect(documents)
}

// match answers a request, whose query has been parsed.
func (r reader) match(ctx context.Context, req search.Request, query search.Query) (match, error) {
	allowed, err := r.filter(ctx, req)
	if err != nil {
		return match{}, err
	}
	excluded := make([]*term, len(query.Exclude))
	for i, t := range query.Exclude {
		excluded[i] = newTerm(req.Query, t)
		excluded[i].exact = true
	}
	if err := r.lookUp(ctx, excluded); err != nil {
		return match{}, err
	}
	withOptions := req
	if withOptions.Query, err = r.quoteOptions(ctx, req.Query, query.Include, excluded); err != nil {
		return match{}, err
	}
	if withOptions != req {
		if m, err := r.match(ctx, withOptions, search.Parse(withOptions.Query)); err != nil || m.matching.len() > 0 {
			m.corrected = cmp.Or(m.corrected, withOptions.Query)
			return m, err
		}
	}
	for _, t := range excluded {
		allowed.subtract(t.documents)
	}
	return r.matchIncluded(ctx, req, allowed)
}

// matchIncluded finds the allowed documents that have what a request includes or, if
// there are none, what it probably meant.
func (r reader) matchIncluded(ctx context.Context, req search.Request, allowed bitset) (match, error) {
	asked, err := r.matchText(ctx, req.Query, allowed)
	if err != nil {
		return match{}, err
	}
	if req.Typing && asked.endsInUnfinishedWord(req.Query) {
		if m, err := r.matchCorrected(ctx, req.Query+"*", allowed); err != nil || m.matching.len() > 0 {
			return m, err
		}
	}
	corrected, err := r.correct(ctx, req.Query, asked.terms)
	if err != nil {
		return match{}, err
	}
	if corrected != req.Query {
		if m, err := r.matchCorrected(ctx, corrected, allowed); err != nil || m.matching.len() > 0 {
			return m, err
		}
	}
	return asked, nil
}

// endsInUnfinishedWord reports whether the query ends in a word that finds nothing,
// alone or together with the others.
func (m match) endsInUnfinishedWord(query string) bool {
	if len(m.terms) == 0 {
		return false
	}
	last := m.terms[len(m.terms)-1]
	return last.isLoose() && last.Source.End == len(query) && (m.matching.len() == 0 || !last.stop && last.documents.len() == 0)
}

func (r reader) matchCorrected(ctx context.Context, query string, allowed bitset) (match, error) {
	m, err := r.matchText(ctx, query, allowed)
	m.corrected = query
	return m, err
}

// matchText finds the allowed documents that have the terms which a query includes.
func (r reader) matchText(ctx context.Context, query string, allowed bitset) (match, error) {
	m := match{terms: newTerms(query), matching: newBitset(r.documents)}
	if err := r.lookUpWithVariants(ctx, m.terms); err != nil || len(m.terms) == 0 {
		return m, err
	}
	r.preferOptions(query, &m)
	if m.matching = having(m.terms, allowed, false); m.matching.len() >= enoughMatches {
		return m, nil
	}
	if parts := r.cutRuns(ctx, &m); len(parts) > 0 {
		if err := r.lookUpWithVariants(ctx, parts); err != nil {
			return m, err
		}
		m.matching = having(m.terms, allowed, false)
	}
	if m.matching.len() < enoughMatches {
		m.matching = having(m.terms, allowed, true)
	}
	return m, nil
}

func (r reader) lookUpWithVariants(ctx context.Context, terms []*term) error {
	if err := r.findVariants(ctx, terms); err != nil {
		return err
	}
	return r.lookUp(ctx, terms)
}

// having returns those of documents that have terms: all of them or, if lenient, enough.
func having(terms []*term, documents bitset, lenient bool) bitset {
	var loose []bitset
	documents = slices.Clone(documents)
	for _, t := range terms {
		switch {
		case t.stop:
		case lenient && t.isLoose():
			loose = append(loose, t.documents)
		default:
			documents.intersect(t.documents)
		}
	}
	return lackingAtMost(mayLack(len(terms), len(loose)), loose, documents)
}

// enoughMatches is how many pages must have every term for no others to match.
const enoughMatches = 10

// mayLack returns how many of its loose terms a page may lack otherwise: under a third of
// the query, and under half of those. A question or an error message seldom has only
// words that its answer has, but a query of up to three words means each of them.
func mayLack(terms, loose int) int { return min((terms-1)/3, max(loose-1, 0)/2) }

// lackingAtMost returns those of documents that are in all but n of sets.
func lackingAtMost(n int, sets []bitset, documents bitset) bitset {
	lacking := make([]bitset, n+1) // lacking[i] is those that have missed at most i sets so far
	for i := range lacking {
		lacking[i] = slices.Clone(documents)
	}
	for _, set := range sets {
		for i := n; i >= 0; i-- {
			if lacking[i].intersect(set); i > 0 {
				lacking[i].union(lacking[i-1])
			}
		}
	}
	return lacking[n]
}
