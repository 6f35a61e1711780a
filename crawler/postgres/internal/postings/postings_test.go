package postings

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/internal/ranking"
	"github.com/braid/braid/crawler/search"
)

// sourceOf shows the blocks that a range needs and no others.
func sourceOf(segments ...[]Block) Source {
	return func(low, high []byte, visit func([]byte)) error {
		for _, blocks := range segments {
			for _, b := range blocks {
				if bytes.Compare(b.LastWord, low) >= 0 {
					visit(b.Data)
				}
				if bytes.Compare(b.LastWord, high) >= 0 {
					break
				}
			}
		}
		return nil
	}
}

// starts returns where term begins in text, the slow and obvious way.
func starts(text string, term search.Term) (found []int) {
	words, want := strings.Fields(text), strings.Join(term.Words, " ")
	for i := 0; i+len(term.Words) <= len(words); i++ {
		got := strings.Join(words[i:i+len(term.Words)], " ")
		if got == want || term.Prefix && strings.HasPrefix(got, want) {
			found = append(found, i)
		}
	}
	return found
}

func find(t *testing.T, source Source, term search.Term) map[int64]Match {
	found, err := Find(source, term)
	require.NoError(t, err)
	all := map[int64]Match{}
	last := int64(-1)
	for document, m := range found.All() {
		require.Greater(t, document, last)
		all[document], last = *m, document
	}
	require.Len(t, all, found.Len())
	return all
}

func TestFindAgreesWithReadingEveryDocument(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	words := func(n int) (list []string) {
		for range n {
			list = append(list, fmt.Sprint("w", int(random.ExpFloat64()*random.ExpFloat64()*5)))
		}
		return list
	}
	documents := map[int64]search.Document{}
	var halves [2]Builder
	for id := range int64(100) {
		document := id * id * id // near and far apart
		documents[document] = search.Analyze(strings.Join(words(random.IntN(6)), " "), strings.Join(words(random.IntN(300)), " "))
		halves[id%2].Add(document, documents[document])
	}
	segments := [][]Block{halves[0].Blocks(), halves[1].Blocks()}
	require.Greater(t, len(segments[0]), 2)

	keep := map[int64]bool{}
	for id := range documents {
		keep[id] = id%3 != 0
	}
	var merged Builder
	for _, b := range slices.Concat(segments...) {
		merged.Merge(b.Data, keep)
	}

	for range 100 {
		term := search.Term{Words: words(1 + random.IntN(3)), Prefix: random.IntN(3) == 0}
		want := map[int64]Match{}
		for id, d := range documents {
			o := Match{ranking.Posting{Document: id, InBody: int32(len(starts(d.Body, term))), TitleAt: -1}, search.Lengths{Body: d.Lengths.Body}}
			if title := starts(d.Title, term); len(title) > 0 {
				o.TitleAt, o.Lengths = int32(title[0]), d.Lengths
			}
			if o.TitleAt >= 0 || o.InBody > 0 {
				want[id] = o
			}
		}
		require.True(t, maps.Equal(want, find(t, sourceOf(segments...), term)), term)

		maps.DeleteFunc(want, func(id int64, _ Match) bool { return !keep[id] })
		require.True(t, maps.Equal(want, find(t, sourceOf(merged.Blocks()), term)), "merged: %v", term)
	}
}

func FuzzDamagedBlockNeverPanics(f *testing.F) {
	var b Builder
	b.Add(1, search.Analyze("a b", "a b a"))
	f.Add(b.Blocks()[0].Data)
	f.Fuzz(func(t *testing.T, block []byte) {
		_, err := Find(sourceOf([]Block{{[]byte("z"), block}}), search.Term{Words: []string{"a", "b"}, Prefix: true})
		require.NoError(t, err)
		new(Builder).Merge(block, map[int64]bool{1: true})
	})
}
