package index

import (
	"context"

	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

// cutRuns replaces each term of m that is a run of several words without spaces, as in
// Chinese and Japanese, by its parts, and prefers the documents that have it whole. It
// returns those parts, which are not looked up yet.
func (r reader) cutRuns(ctx context.Context, m *match) (parts []*term) {
	var cut []*term
	for _, t := range m.terms {
		own := r.partsOf(ctx, t)
		if len(own) < 2 || len(withoutStopWords(own)) == 0 {
			cut = append(cut, t)
			continue
		}
		cut, parts = append(cut, own...), append(parts, own...)
		m.prefer(t.documents)
	}
	m.terms = cut
	return parts
}

// partsOf returns those of a term that has been looked up. If ctx ends they may be wrong.
func (r reader) partsOf(ctx context.Context, t *term) (parts []*term) {
	if !t.isLoose() || len(t.Words) == 1 || isASCII(t.spelling) {
		return nil
	}
	var spans []search.Span // of its words in its spelling
	for s := words.Scan(t.spelling); s.Next(); {
		spans = append(spans, search.Span{Start: s.Start, End: s.End})
	}
	count := func(start, end int) int {
		lists, _ := joinPhrase(ctx, t.byWord[start:end]) // the next scan reports the error
		return r.countOccurrences(lists[titleField]) + r.countOccurrences(lists[bodyField])
	}
	for _, p := range words.Cut(t.Words, count) {
		start, end := spans[p.Start].Start, spans[p.End-1].End
		part := &term{
			Term:     search.Term{Words: t.Words[p.Start:p.End], Source: search.Span{Start: t.Source.Start + start, End: t.Source.Start + end}},
			spelling: t.spelling[start:end],
		}
		part.stop = p.Optional || part.isStopWord()
		parts = append(parts, part)
	}
	return parts
}

// countOccurrences counts the positions that lists have in live documents.
func (v *view) countOccurrences(lists []termList) (n int) {
	for _, l := range lists {
		p := l.open()
		for i := range p.length {
			if v.live.has(p.document(i)) {
				n += p.count(i)
			}
		}
	}
	return n
}
