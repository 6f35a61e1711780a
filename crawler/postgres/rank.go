package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/internal/shortlist"
	"github.com/braid/braid/crawler/postgres/internal/postings"
	"github.com/braid/braid/crawler/search"
)

// lookupCost is about how many rows of hidden can be read for the price of
// looking one up.
const lookupCost = 8

// hostWord ends the body of each of a host's documents. No text or query has it.
func hostWord(host int64) string { return "\x01" + strconv.FormatInt(host, 10) }

// matches are the documents that have one term.
type matches = *postings.Table[postings.Match]

// rank returns the best pages up to the end of those requested, best first, and
// how many there are in all.
func rank(ctx context.Context, tx pgx.Tx, req search.Request, query search.Query) (best []shortlist.Entry, total int, err error) {
	var (
		visible, hidden int
		meanBody        float64
		host            int64 // 0 is no host's ID
	)
	err = tx.QueryRow(ctx, `
		SELECT visible, (SELECT coalesce(sum(size), 0) FROM segments) - visible, words::float8 / greatest(visible, 1),
			coalesce((SELECT id FROM hosts WHERE name = $1), 0)
		FROM crawl`, strings.ToLower(req.Host)).Scan(&visible, &hidden, &meanBody, &host)
	if err != nil {
		return nil, 0, err
	}
	required := query.Include
	if req.Host != "" {
		required = append(slices.Clip(required), search.Term{Words: []string{hostWord(host)}})
	}
	source := blockSource(ctx, tx)
	var found []matches // for each of the required terms, and then of the excluded
	for i, term := range slices.Concat(required, query.Exclude) {
		m, err := postings.Find(source, term)
		if err != nil || i < len(required) && m.Len() == 0 {
			return nil, 0, err
		}
		found = append(found, m)
	}
	included := found[:len(query.Include)]
	if err := dropHidden(ctx, tx, included, hidden); err != nil {
		return nil, 0, err
	}

	evidence := make([]search.Evidence, len(included))
	for i, m := range included {
		evidence[i] = search.Evidence{Rarity: search.Rarity(m.Len(), visible), Words: len(query.Include[i].Words)}
	}
	list := shortlist.List{Keep: min(req.Offset, visible) + min(req.Limit, visible)}
	for document := range included[0].All() {
		if hasOnly(document, found, len(required)) {
			total++
			list.Offer(shortlist.Entry{Document: document, Score: search.Score(evidence, weigh(document, included, evidence), meanBody)})
		}
	}
	return list.Sorted(), total, nil
}

// hasOnly reports whether a document has the first n terms, and none of the rest.
func hasOnly(document int64, terms []matches, n int) bool {
	for i, m := range terms {
		if has := m.Get(document) != nil; has != (i < n) {
			return false
		}
	}
	return true
}

// weigh fills in the evidence for a document that has all the terms, and returns
// the lengths that bear on its score.
func weigh(document int64, terms []matches, evidence []search.Evidence) (lengths search.Lengths) {
	for i, term := range terms {
		m, e := term.Get(document), &evidence[i]
		e.InBody, e.InTitle, e.TitleAt = m.InBody, m.InTitle, m.TitleAt
		if i == 0 || m.InTitle {
			lengths = m.Lengths
		}
	}
	return lengths
}

// dropHidden leaves the documents that searches may find, in time that grows
// with the lesser of the matches and the hidden documents.
func dropHidden(ctx context.Context, tx pgx.Tx, terms []matches, hidden int) error {
	matched := 0
	for _, m := range terms {
		matched += m.Len()
	}
	query, args := "SELECT ARRAY(TABLE hidden)", []any{}
	if matched < hidden/lookupCost {
		candidates := make([]int64, 0, matched)
		for _, m := range terms {
			for document := range m.All() {
				candidates = append(candidates, document)
			}
		}
		query, args = "SELECT ARRAY(SELECT document FROM hidden WHERE document = ANY ($1))", []any{candidates}
	}
	var documents []int64
	err := tx.QueryRow(ctx, query, args...).Scan(&documents)
	for _, m := range terms {
		for _, document := range documents {
			m.Delete(document)
		}
	}
	return err
}
