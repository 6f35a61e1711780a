package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/internal/ranking"
	"github.com/braid/braid/crawler/postgres/internal/postings"
	"github.com/braid/braid/crawler/search"
)

// lookupCost is about how many rows of hidden can be read for the price of
// looking one up.
const lookupCost = 8

// rank returns the requested page of matches, and how many there are in all.
func rank(ctx context.Context, tx pgx.Tx, req search.Request, query search.Query) (best []ranking.Entry, total int, err error) {
	s := snapshot{tx: tx}
	x := ranking.Index{
		Postings: func(term search.Term) ([]ranking.Posting, error) { return s.postings(ctx, term) },
		Lengths:  s.lengths,
	}
	err = tx.QueryRow(ctx, `
		SELECT visible, words::float8 / greatest(visible, 1), coalesce((SELECT id FROM hosts WHERE name = $1), 0),
			(SELECT coalesce(sum(size), 0) FROM segments) - visible
		FROM crawl`, strings.ToLower(req.Host)).Scan(&x.Pages, &x.MeanBody, &x.Host, &s.hiddenCount)
	if err != nil {
		return nil, 0, err
	}
	return x.Rank(req, query)
}

// A snapshot is the index as one search sees it.
type snapshot struct {
	tx          pgx.Tx
	hiddenCount int
	allHidden   []int64                           // once they have been read
	found       []*postings.Table[postings.Match] // for each term so far
}

func (s *snapshot) postings(ctx context.Context, term search.Term) ([]ranking.Posting, error) {
	found, err := postings.Find(blockSource(ctx, s.tx), term)
	if err != nil {
		return nil, err
	}
	hidden, err := s.hiddenAmong(ctx, found)
	if err != nil {
		return nil, err
	}
	for _, document := range hidden {
		found.Delete(document)
	}
	s.found = append(s.found, found)
	list := make([]ranking.Posting, 0, found.Len())
	for _, m := range found.All() {
		list = append(list, m.Posting)
	}
	return list, nil
}

// hiddenAmong returns at least those of the matches that searches must not find,
// in time that grows with the lesser of the matches and all that are hidden.
func (s *snapshot) hiddenAmong(ctx context.Context, found *postings.Table[postings.Match]) (hidden []int64, err error) {
	switch {
	case s.hiddenCount == 0 || s.allHidden != nil:
		return s.allHidden, nil
	case found.Len() >= s.hiddenCount/lookupCost:
		err = s.tx.QueryRow(ctx, "SELECT ARRAY(TABLE hidden)").Scan(&s.allHidden)
		return s.allHidden, err
	}
	documents := make([]int64, 0, found.Len())
	for document := range found.All() {
		documents = append(documents, document)
	}
	err = s.tx.QueryRow(ctx, "SELECT ARRAY(SELECT document FROM hidden WHERE document = ANY ($1))", documents).Scan(&hidden)
	return hidden, err
}

// lengths takes a document's from a term in its title, if there is one: the
// others know only that of its body.
func (s *snapshot) lengths(document int64) (lengths search.Lengths) {
	for _, found := range s.found {
		if m := found.Get(document); m != nil {
			if lengths = m.Lengths; m.TitleAt >= 0 {
				break
			}
		}
	}
	return lengths
}
