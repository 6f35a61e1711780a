package index

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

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
	neighbours, err := r.neighbours(ctx, word)
	if err != nil || len(neighbours) == 0 {
		return "", err
	}

	var candidates []*term
	for _, w := range append([]string{string(word)}, neighbours...) {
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

// neighbours returns the words of the vocabulary that are one edit from word, in order.
func (r reader) neighbours(ctx context.Context, word []byte) (found []string, err error) {
	length := byte(words.NaturalLength(word))
	if length < minTypoLength {
		return nil, nil
	}
	// An edit touches at most two characters, so it leaves one end or the other as it was:
	// one byte of it, and two in a word of five characters.
	mask := uint16(0xFF)
	if length > 4 {
		mask = 0xFFFF
	}
	head := func(w []byte) uint16 { return binary.LittleEndian.Uint16(w) & mask }
	tail := func(w []byte) uint16 { return binary.BigEndian.Uint16(w[len(w)-2:]) & mask }
	wantedHead, wantedTail := head(word), tail(word)

	similar := keyRange{wordLength{characters: length - 1}.key(), wordLength{characters: length + 2}.key()}
	err = r.scan(ctx, []keyRange{similar}, func(_ int, key []byte, vocabulary list) {
		size := max(int(key[len(key)-1]), 2)
		for rest := vocabulary.data; len(rest) >= size; rest = rest[size:] {
			if w := rest[:size]; (head(w) == wantedHead || tail(w) == wantedTail) && words.OneEditApart(word, w) {
				found = append(found, string(w))
			}
		}
	})
	slices.Sort(found)
	return slices.Compact(found), err
}
