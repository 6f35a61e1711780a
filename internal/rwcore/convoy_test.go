package rwcore

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// handOffs notes n hand-offs that are gap apart, and returns how many were in a convoy.
func handOffs(d *convoyDetector, n int, gap time.Duration) (inConvoy int) {
	for range n {
		time.Sleep(gap)
		if d.noteHandOff() {
			inConvoy++
		}
	}
	return inConvoy
}

func TestOnlyASustainedRateOfHandOffsIsAConvoy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(convoyDetector)
		assert.Zero(t, handOffs(d, 1000, convoyInterval), "at the rate")
		time.Sleep(time.Millisecond)
		assert.Zero(t, handOffs(d, convoyLength, 0), "in a short burst")
		assert.Equal(t, 1000, handOffs(d, 1000, convoyInterval/2), "above the rate")
		assert.Zero(t, handOffs(d, 1, time.Millisecond), "after a pause, however long the convoy was")
	})
}
