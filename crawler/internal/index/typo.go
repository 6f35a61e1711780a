package index

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/braid/braid/crawler/internal/varint"
	"github.com/braid/braid/crawler/internal/words"
	"github.com/braid/braid/crawler/search"
)

// minTypoLength is the length of the shortest word that is corrected. A shorter one is
// one edit away from too many others.
const minTypoLength = 4

// correct returns query with each word that no page has, in any form, replaced by the
// commonest word that is one edit away. It leaves quoted words and prefixes alone.
func (r reader) correct(ctx context.Context, query string, terms []*term) (string, error) {
	var corrected strings.Builder
	copied := 0
	for _, t := range terms {
		if !t.isLoose() || t.stop || t.documents.len() > 0 {
			continue
		}
		for s := words.Scan(t.spelling); s.Next(); {
			better, err := r.mend(ctx, s.Word)
			if err != nil {
				return "", err
			}
			if better != "" {
				corrected.WriteString(query[copied:t.Source.Start+s.Start] + better)
				copied = t.Source.Start + s.End
			}
		}
	}
	return corrected.String() + query[copied:], nil
}

// mend returns the word that was probably meant, or "" if a page has word itself or
// none has one like it.
func (r reader) mend(ctx context.Context, word []byte) (string, error) {
	length := words.NaturalLength(word)
	if length < minTypoLength {
		return "", nil
	}
	neighbours := map[string]bool{}
	similarLengths := keyRange{vocabularyKeys + string(rune(length-1)), vocabularyKeys + string(rune(length+2))}
	err := r.scan(ctx, []keyRange{similarLengths}, func(_ int, _ []byte, vocabulary list) {
		for in := varint.NewReader(vocabulary.data); in.More(); {
			// One edit leaves one end or the other as it was.
			if w := in.String(); len(w) > 0 && (w[0] == word[0] || w[len(w)-1] == word[len(word)-1]) && words.OneEditApart(word, w) {
				neighbours[string(w)] = true
			}
		}
	})
	if err != nil || len(neighbours) == 0 {
		return "", err
	}

	var candidates []*term
	for _, w := range append([]string{string(word)}, slices.Sorted(maps.Keys(neighbours))...) {
		candidates = append(candidates, &term{Term: search.Term{Words: []string{w}}})
	}
	if err := r.lookUp(ctx, candidates); err != nil || candidates[0].documents.len() > 0 {
		return "", err
	}
	best := slices.MaxFunc(candidates, func(a, b *term) int { return a.documents.len() - b.documents.len() })
	if best == candidates[0] { // the others are only in pages that have been replaced
		return "", nil
	}
	return best.Words[0], nil
}
