// Package ranking answers a query from lists of postings, wherever a store
// keeps them: it decides which pages match, and in what order.
package ranking

import (
	"slices"
	"strconv"

	"github.com/braid/braid/crawler/search"
)

// An Index is one snapshot of the pages that searches may find.
type Index struct {
	Pages    int
	MeanBody float64 // of their Lengths.Body
	Host     int64   // the ID of the request's host, or one that no host has

	// Postings returns a new list of the pages that have a term, ascending.
	Postings func(search.Term) ([]Posting, error)

	// Lengths describes a page that has all the included terms. Name and Title are
	// needed only if one of those is in its title.
	Lengths func(document int64) search.Lengths
}

// HostWord is a word that an index gives each page of a host. No text folds to it.
func HostWord(host int64) string { return "§" + strconv.FormatInt(host, 10) }

// Rank returns the requested page of matches, best first, and how many there
// are in all. query is that of req.
func (x Index) Rank(req search.Request, query search.Query) (best []Entry, total int, err error) {
	if len(query.Include) == 0 {
		return nil, 0, nil
	}
	required := query.Include
	if req.Host != "" {
		required = append(slices.Clip(required), search.Term{Words: []string{HostWord(x.Host)}})
	}
	var m match
	for i, term := range slices.Concat(required, query.Exclude) {
		list, err := x.Postings(term)
		if err != nil {
			return nil, 0, err
		}
		if i < len(query.Include) {
			m.terms = append(m.terms, search.Evidence{Rarity: search.Rarity(len(list), x.Pages), Words: len(term.Words)})
			m.lists = append(m.lists, list)
		}
		if i > 0 {
			m.lists[0] = sift(m.lists[0], list, i < len(required))
		}
		if total = len(m.lists[0]); total == 0 {
			break
		}
	}
	if req.Offset < total {
		best = x.best(m, req.Offset+min(req.Limit, total))[req.Offset:]
	}
	return best, total, nil
}

// A match is the pages that satisfy a query, with what it takes to score them.
type match struct {
	terms []search.Evidence // for each included term; the fields that no page changes
	lists [][]Posting       // likewise; the first has just the matching pages, the others those at least
}

// best scores every page of m and returns the n best in order.
func (x Index) best(m match, n int) []Entry {
	best := shortlist{keep: n}
	unread := slices.Clone(m.lists)
	for _, page := range m.lists[0] {
		for i := range unread {
			unread[i] = skipTo(unread[i], page.Document)
			p, t := unread[i][0], &m.terms[i]
			t.InBody, t.InTitle, t.TitleAt = int(p.InBody), p.TitleAt >= 0, int(p.TitleAt)
		}
		if score := search.Score(m.terms, x.Lengths(page.Document), x.MeanBody); score >= best.floor.Score {
			best.offer(Entry{page.Document, score})
		}
	}
	return best.sorted()
}
