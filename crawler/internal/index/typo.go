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

// maxAmbiguousLength is the length of the longest word that is likely to be one edit from
// another by chance, as "login" is from "logic".
const maxAmbiguousLength = 8

// correct returns query with each word that no page has, in any form, replaced by the
// likeliest text that is one edit away. It leaves quoted words and prefixes alone.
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

// mend returns what a word of a term that no page has was probably meant to be, or "" if it
// should stay. One that is the whole term may also be two words that lack a space.
func (r reader) mend(ctx context.Context, word string, alone bool) (string, error) {
	length := words.NaturalLength([]byte(word))
	if length < minTypoLength {
		return "", nil
	}
	if !alone { // then the fault may be in another word of the phrase
		if found, err := r.existing(ctx, [][]string{{word}}); err != nil || len(found) > 0 {
			return "", err
		}
	}
	neighbours, err := r.neighbours(ctx, []byte(word))
	if err != nil {
		return "", err
	}
	corrections, err := r.existing(ctx, slices.Collect(slices.Chunk(neighbours, 1)))
	if err != nil {
		return "", err
	}
	if alone && (len(corrections) == 0 || length <= maxAmbiguousLength) {
		phrases, err := r.splits(ctx, word)
		if err != nil {
			return "", err
		}
		corrections = append(corrections, phrases...)
	}
	if len(corrections) == 0 {
		return "", nil
	}
	return slices.MaxFunc(corrections, func(a, b *term) int { return r.likelihood(a) - r.likelihood(b) }).String(), nil
}

// existing returns a term for each of some words or phrases that a page has.
func (r reader) existing(ctx context.Context, phrases [][]string) ([]*term, error) {
	terms := make([]*term, len(phrases))
	for i, p := range phrases {
		terms[i] = &term{Term: search.Term{Words: p, Quoted: len(p) > 1}}
	}
	err := r.lookUp(ctx, terms)
	return slices.DeleteFunc(terms, func(t *term) bool { return t.documents.len() == 0 }), err
}

// likelihood orders corrections by how many pages have them. A space changes no letter,
// so it comes first, unless it cuts off a stop word: "forat" is seldom "for at".
func (v *view) likelihood(correction *term) int {
	pages := correction.documents.len()
	if len(correction.Words) > 1 && !slices.ContainsFunc(correction.Words, words.IsStop) {
		return v.pages + pages
	}
	return pages
}

// splits returns the phrases that pages have and that a space makes of word, with two
// letters or more on each side. Looking for the longer side first rules out most.
func (r reader) splits(ctx context.Context, word string) ([]*term, error) {
	var (
		all, possible [][]string
		longer        []keyRange // for each of all
	)
	for letters, i := []rune(word), 2; i+2 <= len(letters); i++ {
		pair := []string{string(letters[:i]), string(letters[i:])}
		all = append(all, pair)
		longer = append(longer, inFields(slices.MaxFunc(pair, func(a, b string) int { return len(a) - len(b) }), titleField, bodyField))
	}
	if err := r.scan(ctx, longer, func(i int, _ []byte, _ list) { possible = append(possible, all[i]) }); err != nil {
		return nil, err
	}
	return r.existing(ctx, slices.CompactFunc(possible, slices.Equal))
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
