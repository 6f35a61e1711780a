package sqlite

import (
	"slices"

	"github.com/braid/braid/crawler/internal/shortlist"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite/internal/segments"
)

// A match is the pages that satisfy a query, with what it takes to score them.
type match struct {
	terms []search.Evidence // for each included term; the fields that no page changes
	lists [][]posting       // likewise; the first has just the matching pages, the others those at least
}

// findMatch looks for query among the given number of pages. If only is not
// empty, they must have that word too.
func findMatch(index *segments.Index, query search.Query, only string, pages int) (m match, err error) {
	terms := slices.Concat(query.Include, query.Exclude)
	if only != "" {
		terms = append(terms, search.Term{Words: []string{only}})
	}
	for i, term := range terms {
		list, err := postingsOf(index, term)
		if err != nil {
			return match{}, err
		}
		included := i < len(query.Include)
		if included {
			m.terms = append(m.terms, search.Evidence{Rarity: search.Rarity(len(list), pages), Words: len(term.Words)})
			m.lists = append(m.lists, list)
		}
		if i > 0 {
			m.lists[0] = sift(m.lists[0], list, included || term.Words[0] == only)
		}
		if m.total() == 0 {
			break
		}
	}
	return m, nil
}

func (m match) total() int { return len(m.lists[0]) }

// best scores every page and returns the n best in order.
func (m match) best(n int, meanBody float64) []shortlist.Entry {
	best := shortlist.List{Keep: n}
	unread := slices.Clone(m.lists)
	for _, doc := range m.lists[0] {
		for i := range unread {
			unread[i] = skipTo(unread[i], doc.id)
			p, t := unread[i][0], &m.terms[i]
			t.InBody, t.InTitle, t.TitleAt = int(p.inBody), p.titleAt >= 0, int(p.titleAt)
		}
		if score := search.Score(m.terms, doc.id.lengths(), meanBody); score >= best.Floor() {
			best.Offer(shortlist.Entry{Document: int64(doc.id), Score: score})
		}
	}
	return best.Sorted()
}
