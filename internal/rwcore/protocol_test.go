package rwcore

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/explore"
)

var (
	explorePasses = flag.Int64("explore.passes", 4, "how often the explorer lets a waiter be passed")
	exploreFour   = flag.Bool("explore.four", false, "explore four callers as well as three")
)

// The steps of a caller. Each is one atomic update of the state, or one critical section.
const (
	try     = "try"     // without the mutex, after resting for as long as it likes
	join    = "join"    // the queue
	resume  = "resume"  // once it is woken, granted or cancelled
	release = "release" // without the mutex
	serve   = "serve"   // the rest of a release that found waiters
)

// A world is the lock, and what the test knows of its callers.
type world struct {
	lock    snapshot
	callers [maxCallers]progress
	fault   string // the first promise that was broken
}

type progress struct {
	next      string // its next step; "" before the first
	holds     bool
	cancelled bool
	left      int64 // the state that its read left, until it has served
	passed    int8  // by newcomers, while it has been the first writer in the queue
	turns     int8  // of writers, while it has waited to read
}

type scenario struct {
	policy  Policy
	callers []caller // the first can be cancelled
}

// Every interleaving of the callers' steps, a cancellation at any moment, a woken
// goroutine that takes any time to run, and a clock that may jump or stand still.
func TestProtocolOfPassingAWakingWriter(t *testing.T) {
	defer func(n int64) { maxPasses = n }(maxPasses)
	maxPasses = *explorePasses
	groups := []string{"write write write", "write write read", "write read read", "read write write", "write Write read", "Write write read", "read write Write", "write write Read"}
	if *exploreFour {
		groups = append(groups, "write write read read", "read write write read", "write write write read", "write Write write read", "Write write Read read")
	}
	for name, policy := range map[string]Policy{"Fair": Fair, "ReaderFirst": ReaderFirst, "WriterFirst": WriterFirst} {
		for _, group := range groups {
			t.Run(name+"/"+group, func(t *testing.T) { synctest.Test(t, newScenario(policy, group).check) })
		}
	}
}

// newScenario takes a word for each caller. A capital letter makes it use tickets.
func newScenario(p Policy, callers string) scenario {
	kinds := map[string]caller{"read": {Read, false}, "write": {Write, false}, "Read": {Read, true}, "Write": {Write, true}}
	sc := scenario{policy: p}
	for word := range strings.FieldsSeq(callers) {
		sc.callers = append(sc.callers, kinds[word])
	}
	return sc
}

func (sc scenario) check(t *testing.T) {
	g := explore.Run(sc.processes()...)
	var fault string
	mostPassed := 0
	trace, _ := g.Reach(func(s explore.State[world]) bool {
		for _, c := range s.Vars.callers {
			mostPassed = max(mostPassed, int(c.passed))
		}
		fault = s.Vars.fault
		return fault != ""
	})
	require.Empty(t, fault, "after:\n%s", strings.Join(trace, "\n"))
	if sc.count(caller{mode: Write}) > 1 {
		assert.EqualValues(t, maxPasses, mostPassed, "the allowance was never used up")
	}
	for i := range sc.callers {
		sc.checkProgress(t, g, i)
	}
}

// checkProgress checks that caller i is served in the end, as far as the policy says so.
func (sc scenario) checkProgress(t *testing.T, g *explore.Graph[world], i int) {
	trace, stranded := g.Trap(func(s explore.State[world]) bool {
		busy := func(step string) bool { return step != try && step != resume }
		return s.At[i] == resume && !slices.ContainsFunc(s.At[:len(sc.callers)], busy)
	})
	require.False(t, stranded, "%s waits for ever for an idle lock, after:\n%s", sc.name(i), strings.Join(trace, "\n"))

	trace, starves := g.Trap(func(s explore.State[world]) bool { return s.At[i] == resume })
	favoured, biased := map[Policy]Mode{ReaderFirst: Read, WriterFirst: Write}[sc.policy]
	if !biased || sc.callers[i].mode == favoured {
		require.False(t, starves, "%s starves, after:\n%s", sc.name(i), strings.Join(trace, "\n"))
	} else if sc.count(caller{mode: favoured}) > 1 {
		assert.True(t, starves, "the explorer missed the starvation that the policy allows")
	}
}

func (sc scenario) count(kind caller) (n int) {
	for _, c := range sc.callers {
		if c == kind {
			n++
		}
	}
	return n
}

func (sc scenario) name(i int) string {
	return fmt.Sprint([...]string{Read: "reader ", Write: "writer "}[sc.callers[i].mode], i)
}

func (sc scenario) processes() (all []explore.Process[world]) {
	for i := range sc.callers {
		p := explore.Process[world]{Name: sc.name(i)}
		for _, step := range []string{try, join, resume, release, serve} {
			p.Steps = append(p.Steps, explore.Step[world]{
				Name:     step,
				Optional: step == try,
				When: func(w world) bool {
					waiter := w.lock.waiters[i]
					return w.fault == "" && (step != resume || waiter.woken || waiter.place == 0 || w.callers[i].cancelled)
				},
				Do:   func(w *world) { sc.step(w, i, step) },
				Next: func(w world) string { return w.callers[i].next },
			})
		}
		all = append(all, p)
	}
	cancel := func(w *world) { w.callers[0].cancelled = w.lock.waiters[0].exists }
	jump := func(w *world) {
		for i, waiter := range w.lock.waiters {
			w.lock.waiters[i].expired = waiter.started
		}
	}
	return append(all,
		explore.Process[world]{Name: "context", Steps: []explore.Step[world]{{Name: "cancel", Do: cancel, Optional: true}}},
		explore.Process[world]{Name: "clock", Steps: []explore.Step[world]{{Name: "jump", Do: jump, Optional: true}}})
}

func (sc scenario) step(w *world, i int, step string) {
	before, l, me := *w, w.lock.restore(sc.callers), &w.callers[i]
	if sc.callers[i].mode == Read && (step == release || step == serve) {
		me.next = sc.endRead(l, me, step)
	} else {
		me.next = sc.call(l, i, me, step)
	}
	w.lock = l.snapshot()
	me.cancelled = me.cancelled && me.next == resume
	for j := range sc.callers {
		c, waiter := &w.callers[j], w.lock.waiters[j]
		c.holds = waiter.exists && waiter.place == 0 || c.next == release || c.next == serve && sc.callers[j].mode == Write
	}
	sc.observe(&before, w)
}

// call makes the calls of Wait, Request and Release one at a time, and returns the next step.
func (sc scenario) call(l *liveLock, i int, me *progress, step string) (next string) {
	p, m, ticket := sc.policy, sc.callers[i].mode, sc.callers[i].ticket
	switch {
	case step == try:
		return choose(l.try(p, m), release, join)
	case step == join && ticket:
		r := Request{Mode: m}
		r.Issue(&l.Core, p, nil)
		l.waiters[i] = r.waiter
		return choose(r.waiter == nil, release, resume)
	case step == join:
		l.waiters[i] = l.join(context.Background(), p, m, nil)
		return choose(l.waiters[i] == nil, release, resume)
	case step == resume && ticket:
		r := Request{Mode: m, policy: p, core: &l.Core, waiter: l.waiters[i]}
		l.waiters[i] = nil
		return choose(r.withdraw(), try, release)
	case step == resume:
		granted := l.resume(p, m, l.waiters[i], me.cancelled)
		if !granted && !me.cancelled {
			return resume
		}
		l.waiters[i] = nil
		return choose(granted, release, try)
	case step == release:
		return choose(l.tryUnlock(p), try, serve)
	default:
		l.unlockAndServe(p)
		return try
	}
}

func (sc scenario) endRead(l *liveLock, me *progress, step string) (next string) {
	if step == serve {
		l.AfterLastReader(sc.policy, me.left)
		me.left = 0
	} else if s, done := l.RUnlockFast(); !done {
		me.left = s
		return serve
	}
	return try
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
