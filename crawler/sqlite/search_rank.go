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
	keep     int  // positive
	byHost   bool // every row has one occurrence more: the host's word

	total int
	best  []scoredDoc // holds the keep best so far, and fewer than as many others
	floor float64     // a score must pass it to be among the best
}

// consider scores the row that FTS5 is on. Rows come in ascending order. Most
// are ruled out by an estimate, which can only overrate them.
func (r *ranking) consider(row fts5.Context) error {
	r.total++
	id := docID(row.RowID())
	lengths := id.lengths()
	if err := r.estimate(row); err != nil || search.Score(r.terms, lengths, r.meanBody) <= r.floor {
		return err
	}
	if err := r.count(row); err != nil {
		return err
	}
	if score := search.Score(r.terms, lengths, r.meanBody); score > r.floor {
		if r.best = append(r.best, scoredDoc{id, score}); len(r.best) == 2*r.keep {
			r.best = r.sorted()
			r.floor = r.best[r.keep-1].score
		}
	}
	return nil
}

// estimate fills in r.terms as count does, except that InBody may be too high:
// FTS5 gives the sum over all terms much faster than each term's share.
func (r *ranking) estimate(row fts5.Context) error {
	inBody, err := row.InstCount()
	if err != nil {
		return err
	}
	if r.byHost {
		inBody--
	}
	for i := range r.terms {
		r.terms[i].InTitle = false
	}
	onlyInBody := len(r.terms)
	for i := 0; inBody > 0; i, inBody = i+1, inBody-1 { // those in the title come first
		term, column, offset, err := row.Inst(i)
		if err != nil {
			return err
		}
		if column != titleColumn {
			break
		}
		if term < len(r.terms) && !r.terms[term].InTitle {
			r.terms[term].InTitle, r.terms[term].TitleAt = true, offset
			onlyInBody--
		}
	}
	for i := range r.terms {
		t := &r.terms[i]
		if t.InBody = inBody - onlyInBody; !t.InTitle {
			t.InBody++
		}
	}
	return nil
}

// count fills in r.terms for the row.
func (r *ranking) count(row fts5.Context) error {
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
