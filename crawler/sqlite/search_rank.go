package sqlite

import (
	"cmp"
	"slices"

	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/braid/braid/crawler/search"
)

type scoredDoc struct {
	id    docID
	score float64
}

// A ranking scores the matches of one query and keeps the best.
type ranking struct {
	terms    []search.Evidence // of the row in hand; the i-th is FTS5's phrase i
	meanBody float64
	keep     int // positive

	total int
	best  []scoredDoc // holds the keep best so far, and fewer than as many others
	floor float64     // a score must pass it to be among the best
}

// consider scores the row that FTS5 is on. Rows come in ascending order.
func (r *ranking) consider(row fts5.Context) error {
	r.total++
	for i := range r.terms {
		places, err := row.PhraseIter(i)
		if err != nil {
			return err
		}
		t := &r.terms[i]
		t.InBody, t.InTitle = 0, false
		for column, offset := range places {
			if column == bodyColumn {
				t.InBody++
			} else if !t.InTitle {
				t.InTitle, t.TitleAt = true, offset
			}
		}
	}
	id := docID(row.RowID())
	if score := search.Score(r.terms, id.lengths(), r.meanBody); score > r.floor {
		if r.best = append(r.best, scoredDoc{id, score}); len(r.best) == 2*r.keep {
			r.best = r.sorted()
			r.floor = r.best[r.keep-1].score
		}
	}
	return nil
}

// sorted returns the best matches in order. A tie goes to the page indexed
// first, so that pages of results neither overlap nor leave gaps.
func (r *ranking) sorted() []scoredDoc {
	slices.SortFunc(r.best, func(a, b scoredDoc) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id, b.id))
	})
	return r.best[:min(r.keep, len(r.best))]
}
