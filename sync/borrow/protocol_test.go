package borrow_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/internal/explore"
)

// The classical protocol behind the package: the owner and the borrower have a
// flag each, which the other can see.

type (
	flags = [2]bool
	step  = explore.Step[flags]
	state = explore.State[flags]
)

const theOwner, theBorrower = 0, 1

var rest, use = step{Name: "rest", Optional: true}, step{Name: "use"}

func raise(name string, me int) step { return step{Name: name, Do: func(f *flags) { f[me] = true }} }
func lower(name string, me int) step { return step{Name: name, Do: func(f *flags) { f[me] = false }} }

// await waits for the other's flag to be down.
func await(me int) step { return step{Name: "await", When: func(f flags) bool { return !f[1-me] }} }

func jump(s step, to string) step {
	s.Next = func(flags) string { return to }
	return s
}

// look is the borrower's: she goes in if the owner's flag is down.
var look = step{Name: "look", Next: func(f flags) string {
	if f[theOwner] {
		return ""
	}
	return "use"
}}

func raiseThenWait(me int) []step {
	return []step{rest, raise("raise", me), await(me), use, lower("leave", me)}
}

func run(owner, borrower []step) *explore.Graph[flags] {
	return explore.Run(
		explore.Process[flags]{Name: "owner", Steps: owner},
		explore.Process[flags]{Name: "borrower", Steps: borrower})
}

func bothUse(s state) bool { return s.At[0] == "use" && s.At[1] == "use" }

func wants(s state, who int) bool { return s.At[who] != "rest" && s.At[who] != "use" }

func ownerWants(s state) bool { return wants(s, theOwner) }

func TestFlagProtocol(t *testing.T) {
	const me = theBorrower
	g := run(raiseThenWait(theOwner),
		[]step{rest, raise("raise", me), look, lower("yield", me), jump(await(me), "raise"), use, lower("leave", me)})

	trace, found := g.Reach(bothUse)
	assert.False(t, found, "both are inside after %v", trace)
	trace, found = g.Trap(ownerWants)
	assert.False(t, found, "the owner starves after %v", trace)
	trace, found = g.Trap(func(s state) bool { return wants(s, me) && s.At[theOwner] == "rest" })
	assert.False(t, found, "the borrower starves beside an idle owner after %v", trace)
	_, found = g.Trap(func(s state) bool { return wants(s, me) })
	assert.True(t, found, "a busy owner can starve the borrower, as documented")
}

func TestExplorerFindsThatNobodyEverEnters(t *testing.T) {
	never := []step{rest, {Name: "await", When: func(flags) bool { return false }}, use}
	for name, g := range map[string]*explore.Graph[flags]{
		"nobody is let in":    run(never, never),
		"both raise and wait": run(raiseThenWait(theOwner), raiseThenWait(theBorrower)),
	} {
		_, found := g.Reach(bothUse)
		assert.False(t, found, "%s: exclusion alone is easy", name)
		_, found = g.Trap(ownerWants)
		assert.True(t, found, name)
	}
}

func TestExplorerFindsBothInside(t *testing.T) {
	lookEnterRaise := func(me int) []step {
		return []step{rest, await(me), {Name: "enter"}, raise("raise", me), use, lower("leave", me)}
	}
	lookRaiseEnter := func(me int) []step {
		return []step{rest, await(me), raise("raise", me), use, lower("leave", me)}
	}
	const me = theBorrower
	noSecondLook := []step{rest, raise("raise", me), look, lower("yield", me), await(me), raise("raise again", me), use, lower("leave", me)}

	for name, c := range map[string]struct {
		graph *explore.Graph[flags]
		trace explore.Trace
	}{
		"look, enter, raise": {run(lookEnterRaise(theOwner), lookEnterRaise(me)), explore.Trace{
			"owner: rest", "owner: await", "owner: enter", "borrower: rest", "borrower: await",
			"owner: raise", "borrower: enter", "borrower: raise",
		}},
		"look, raise, enter": {run(lookRaiseEnter(theOwner), lookRaiseEnter(me)), explore.Trace{
			"owner: rest", "owner: await", "borrower: rest", "borrower: await", "owner: raise", "borrower: raise",
		}},
		"the borrower does not look again": {run(raiseThenWait(theOwner), noSecondLook), explore.Trace{
			"owner: rest", "owner: raise", "owner: await", "owner: use",
			"borrower: rest", "borrower: raise", "borrower: look", "owner: leave", "owner: rest",
			"borrower: yield", "borrower: await", "owner: raise", "owner: await", "borrower: raise again",
		}},
	} {
		trace, _ := c.graph.Reach(bothUse)
		assert.Equal(t, c.trace, trace, name)
	}
}
