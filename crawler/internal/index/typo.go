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
			better, err := r.mend(ctx, string(s.Word), len(t.Words) == 1)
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

// mend returns what a word was probably meant to be, or "" if a page has the word itself or
// none has one like it. A word that is a term by itself may also be two that lack a space.
func (r reader) mend(ctx context.Context, word string, alone bool) (string, error) {
	if words.NaturalLength([]byte(word)) < minTypoLength {
		return "", nil
	}
	neighbours, err := r.neighbours(ctx, []byte(word))
	if err != nil {
		return "", err
	}
	candidates := []*term{wordTerm(word)}
	for _, w := range neighbours {
		candidates = append(candidates, wordTerm(w))
	}
	if alone {
		phrases, err := r.splits(ctx, word)
		if err != nil {
			return "", err
		}
		candidates = append(candidates, phrases...)
	}
	if err := r.lookUp(ctx, candidates); err != nil || candidates[0].documents.len() > 0 {
		return "", err
	}
	best := slices.MaxFunc(candidates, func(a, b *term) int { return r.likelihood(a) - r.likelihood(b) })
	if best == candidates[0] { // no page has the others either
		return "", nil
	}
	return best.String(), nil
}

// likelihood orders corrections by how many pages have them. A space changes no letter,
// so it comes first, unless it cuts off a stop word: "forat" is seldom "for at".
func (v *view) likelihood(correction *term) int {
	pages := correction.documents.len()
	if pages > 0 && len(correction.Words) > 1 && !slices.ContainsFunc(correction.Words, words.IsStop) {
		return v.pages + pages
	}
	return pages
}

func wordTerm(word string) *term { return &term{Term: search.Term{Words: []string{word}}} }

// splits returns the phrases that a space makes of word, with two letters or more on each
// side. It leaves out those whose longer word is not in the index, as most are.
func (r reader) splits(ctx context.Context, word string) (phrases []*term, err error) {
	var (
		halves [][]string
		longer []keyRange
	)
	for letters, i := []rune(word), 2; i+2 <= len(letters); i++ {
		pair := []string{string(letters[:i]), string(letters[i:])}
		halves = append(halves, pair)
		longer = append(longer, inFields(slices.MaxFunc(pair, func(a, b string) int { return len(a) - len(b) }), titleField, bodyField))
	}
	last := -1
	err = r.scan(ctx, longer, func(i int, _ []byte, _ list) {
		if i != last {
			phrases, last = append(phrases, &term{Term: search.Term{Words: halves[i], Quoted: true}}), i
		}
	})
	return phrases, err
}

// neighbours returns the words of the vocabulary that are one edit from word, in order.
// That must have minTypoLength characters.
func (r reader) neighbours(ctx context.Context, word []byte) (found []string, err error) {
	length := byte(words.NaturalLength(word))
	// An edit touches at most two characters, so it leaves half of the others as they were, at
	// one end or the other. Up to four bytes of those are compared first.
	const probe = 4
	mask := ^uint32(0) >> (8 * (probe - min((length-1)/2, probe)))
	head, tail := binary.LittleEndian.Uint32(word), binary.BigEndian.Uint32(word[len(word)-probe:])

	similar := keyRange{wordLength{characters: length - 1}.key(), wordLength{characters: length + 2}.key()}
	err = r.scan(ctx, []keyRange{similar}, func(_ int, key []byte, vocabulary list) {
		size := max(int(key[len(key)-1]), 1)
		for rest := vocabulary.data; len(rest) >= size; rest = rest[size:] {
			w := rest[:size]
			if size >= probe && (binary.LittleEndian.Uint32(w)^head)&mask != 0 && (binary.BigEndian.Uint32(w[size-probe:])^tail)&mask != 0 {
				continue
			}
			if words.OneEditApart(word, w) {
				found = append(found, string(w))
			}
		}
	})
	slices.Sort(found)
	return slices.Compact(found), err
}
