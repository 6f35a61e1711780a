package modeltest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOdometerVisitsEverySequenceOnce(t *testing.T) {
	var got [][]int
	for o := new(odometer); got == nil || o.advance(); {
		sequence := []int{o.choose(3)}
		if sequence[0] == 1 {
			sequence = append(sequence, o.choose(2))
		}
		got = append(got, sequence)
	}
	assert.Equal(t, [][]int{{0}, {1, 0}, {1, 1}, {2}}, got)
}
