package index

import (
	"context"
	"slices"

	"github.com/braid/braid/crawler/search"
)

// A match is the documents that answer a query, duplicates included.
type match struct {
	terms     []*term
	matching  bitset
	corrected string // the query that they answer, if it is not the request's
}

// match answers a request as it stands or, if that finds nothing, as it was probably meant.
func (r reader) match(ctx context.Context, req search.Request, query search.Query) (match, error) {
	allowed, err := r.filter(ctx, req)
	if err != nil {
		return match{}, err
	}
	if err := r.exclude(ctx, allowed, query.Exclude); err != nil {
		return match{}, err
	}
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

// exclude removes the documents that have any of terms, exactly as they are written.
func (r reader) exclude(ctx context.Context, documents bitset, terms []search.Term) error {
	excluded := make([]*term, len(terms))
	for i, t := range terms {
		excluded[i] = &term{Term: t}
	}
	if err := r.lookUp(ctx, excluded); err != nil {
		return err
	}
	for _, t := range excluded {
		documents.subtract(t.documents)
	}
	return nil
}

func (r reader) matchCorrected(ctx context.Context, query string, allowed bitset) (match, error) {
	m, err := r.matchText(ctx, query, allowed)
	m.corrected = query
	return m, err
}

// matchText finds the allowed documents that have the terms which a query includes.
func (r reader) matchText(ctx context.Context, query string, allowed bitset) (match, error) {
	m := match{terms: newTerms(query), matching: newBitset(r.documents)}
	if err := r.findVariants(ctx, m.terms); err != nil {
		return m, err
	}
	if err := r.lookUp(ctx, m.terms); err != nil || len(m.terms) == 0 {
		return m, err
	}
	var loose []bitset
	m.matching.union(allowed)
	for _, t := range m.terms {
		switch {
		case t.stop:
		case t.isLoose():
			loose = append(loose, t.documents)
		default:
			m.matching.intersect(t.documents)
		}
	}
	if complete := lackingAtMost(0, loose, m.matching); complete.len() >= enoughMatches {
		m.matching = complete
	} else {
		m.matching = lackingAtMost(mayLack(len(m.terms), len(loose)), loose, m.matching)
	}
	return m, nil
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
