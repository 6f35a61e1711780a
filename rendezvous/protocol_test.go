package rendezvous_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/explore"
)

// The classical protocol behind the package: each party signals that it has
// arrived, then waits for the other's signal.

type (
	shared struct {
		arrived [2]bool
		order   string // of the four statements
	}
	step  = explore.Step[shared]
	state = explore.State[shared]
)

var fourOrders = []string{"A1B1A2B2", "A1B1B2A2", "B1A1A2B2", "B1A1B2A2"}

// meetBy returns the orders that can occur, and whether the parties can hang.
func meetBy(meeting func(signal, wait step) []step) (orders []string, hangs bool) {
	party := func(name string, me int) explore.Process[shared] {
		statement := func(n string) step { return step{Name: n, Do: func(v *shared) { v.order += name + n }} }
		meet := meeting(
			step{Name: "signal", Do: func(v *shared) { v.arrived[me] = true }},
			step{Name: "wait", When: func(v shared) bool { return v.arrived[1-me] }})
		return explore.Process[shared]{Name: name, Once: true, Steps: append(append([]step{statement("1")}, meet...), statement("2"))}
	}
	g := explore.Run(party("A", 0), party("B", 1))
	unfinished := func(s state) bool { return s.At[0] != explore.Finished || s.At[1] != explore.Finished }
	for _, s := range g.States() {
		if !unfinished(s) {
			orders = append(orders, s.Vars.order)
		}
	}
	_, hangs = g.Trap(unfinished)
	return orders, hangs
}

func TestSignalThenWaitAllowsExactlyFourOfThe24Orders(t *testing.T) {
	orders, hangs := meetBy(func(signal, wait step) []step { return []step{signal, wait} })
	assert.ElementsMatch(t, fourOrders, orders)
	assert.False(t, hangs)
}

func TestExplorerFindsFaultyMeetings(t *testing.T) {
	orders, _ := meetBy(func(signal, _ step) []step { return []step{signal} })
	assert.ElementsMatch(t, append([]string{"A1A2B1B2", "B1B2A1A2"}, fourOrders...), orders, "without the wait")
	_, hangs := meetBy(func(signal, wait step) []step { return []step{wait, signal} })
	assert.True(t, hangs, "waiting first")
}
