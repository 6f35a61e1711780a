package explore_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/explore"
)

type (
	process = explore.Process[bool]
	steps   = []explore.Step[bool]
)

func TestTrapAssumesWeakFairnessAndNoMore(t *testing.T) {
	waiter := process{Name: "waiter", Once: true, Steps: steps{{Name: "wait", When: func(on bool) bool { return on }}}}
	on, off := func(v *bool) { *v = true }, func(v *bool) { *v = false }
	for name, c := range map[string]struct {
		other   steps
		trapped bool
	}{
		"a step that stays possible is taken":   {steps{{Name: "on", Do: on}}, false},
		"a step that comes and goes may not be": {steps{{Name: "on", Do: on}, {Name: "off", Do: off}}, true},
		"an optional step may not be":           {steps{{Name: "on", Do: on, Optional: true}}, true},
		"deadlock":                              {steps{{Name: "wait", When: func(on bool) bool { return on }}}, true},
	} {
		g := explore.Run(waiter, process{Name: "other", Steps: c.other})
		_, trapped := g.Trap(func(s explore.State[bool]) bool { return s.At[0] == "wait" })
		assert.Equal(t, c.trapped, trapped, name)
	}
}

func TestJumpToUnknownStepPanics(t *testing.T) {
	lost := process{Name: "lost", Steps: steps{{Name: "jump", Next: func(bool) string { return "nowhere" }}}}
	assert.PanicsWithValue(t, `explore: lost has no step "nowhere"`, func() { explore.Run(lost, lost) })
}
