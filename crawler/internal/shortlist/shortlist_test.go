package shortlist

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListAgreesWithSortingEverything(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		list := List{Keep: 1 + random.IntN(20)}
		var all []Entry
		for _, document := range random.Perm(1 + random.IntN(100)) {
			e := Entry{int64(document), float64(1 + random.IntN(5))} // with many ties
			all = append(all, e)
			list.Offer(e)
		}
		slices.SortFunc(all, compare)
		want := all[:min(list.Keep, len(all))]
		require.Equal(t, want, list.Sorted())
		require.LessOrEqual(t, list.Floor(), want[len(want)-1].Score)
	}
}
