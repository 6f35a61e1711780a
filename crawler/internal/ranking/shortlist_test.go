package ranking

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShortlistAgreesWithSortingEverything(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		list := shortlist{keep: 1 + random.IntN(20)}
		var all []Entry
		for _, document := range random.Perm(1 + random.IntN(100)) {
			e := Entry{int64(document), float64(1 + random.IntN(5))} // with many ties
			all = append(all, e)
			list.offer(e)
		}
		slices.SortFunc(all, compare)
		want := all[:min(list.keep, len(all))]
		require.Equal(t, want, list.sorted())
		require.LessOrEqual(t, list.floor.Score, want[len(want)-1].Score)
	}
}
