package index

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListsSurviveTheChangeToWideColumns(t *testing.T) {
	for _, documents := range []int{2, math.MaxUint16 + 1, math.MaxUint16 + 2} {
		in := &part{segment: &segment{records: make([]byte, documents*recordBytes)}, base: 7}
		for size := math.MaxUint16 - 24; size < math.MaxUint16+4; size++ {
			var w listWriter
			w.add(0, size, make([]byte, size))
			w.add(documents-1, 1, []byte{9})

			p := w.listFor(in).open()
			require.Equal(t, []int{2, 7, 6 + documents}, []int{p.length, p.document(0), p.document(1)})
			require.Equal(t, []int{maxCount, 1, size}, []int{p.count(0), p.count(1), len(p.positions(0))})
			require.Equal(t, []byte{9}, p.positions(1))
			require.Equal(t, []int{0, 1, 2}, []int{p.seek(0, 7), p.seek(0, 8), p.seek(0, 7+documents)})
		}
	}
}
