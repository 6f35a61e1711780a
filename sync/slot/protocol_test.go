package slot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/explore"
)

// The classical protocol behind the package: one light, which only the producer
// turns on and only the consumer turns off.

type (
	shared struct {
		light  bool
		values int // in the buffer; anything but 0 or 1 is a fault
	}
	step  = explore.Step[shared]
	state = explore.State[shared]
)

func runLight(order func(await, use, flip step) []step) *explore.Graph[shared] {
	side := func(name string, turn bool, change int) explore.Process[shared] {
		return explore.Process[shared]{Name: name, Steps: order(
			step{Name: "await", When: func(v shared) bool { return v.light == turn }},
			step{Name: "use", Do: func(v *shared) { v.values += change }},
			step{Name: "flip", Do: func(v *shared) { v.light = !turn }})}
	}
	return explore.Run(side("producer", false, +1), side("consumer", true, -1))
}

func bothUse(s state) bool { return s.At[0] == "use" && s.At[1] == "use" }

func TestLightProtocol(t *testing.T) {
	g := runLight(func(await, use, flip step) []step { return []step{await, use, flip} })

	trace, found := g.Reach(bothUse)
	assert.False(t, found, "both use the buffer after %v", trace)
	trace, found = g.Reach(func(s state) bool { return s.Vars.values < 0 || s.Vars.values > 1 })
	assert.False(t, found, "a value is lost or repeated after %v", trace)
	for who := range 2 {
		trace, found = g.Trap(func(s state) bool { return s.At[who] != "use" })
		assert.False(t, found, "side %d starves after %v", who, trace)
	}
}

func TestExplorerFindsALightFlippedTooEarly(t *testing.T) {
	_, found := runLight(func(await, use, flip step) []step { return []step{await, flip, use} }).Reach(bothUse)
	assert.True(t, found)
}
