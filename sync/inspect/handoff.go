package inspect

import (
	"runtime"
	"slices"

	"github.com/braid/braid/internal/locktrace"
)

// Loops that hand each hold to a worker, and come back for more, look like loops
// that gather holds and have deadlocked. Nothing tells us of a hand-off, so it is
// inferred, and only for a hold whose goroutine waits at the very call that took it.

// A repeat is a goroutine's use of one primitive from one stack.
type repeat struct {
	goroutine uint64
	primitive any
	stack     locktrace.Stack
}

func repeatOf(r *locktrace.Record) repeat { return repeat{r.Goroutine, r.Primitive, *r.Stack} }

// anyRepeats reports whether a hold in the circle might have been handed off.
func anyRepeats(circle []*locktrace.Record) bool {
	waits := map[repeat]bool{}
	for _, r := range circle {
		if r.State == locktrace.Waiting {
			waits[repeatOf(r)] = true
		}
	}
	return slices.ContainsFunc(circle, func(r *locktrace.Record) bool {
		return r.State == locktrace.Held && waits[repeatOf(r)]
	})
}

// withoutHandOffs returns the records less the holds that another goroutine is
// likely to release: because one has released a hold from that stack before, or
// because a function in the stack has started one that is still running.
func withoutHandOffs(records []locktrace.Record, goroutines []locktrace.Goroutine) []locktrace.Record {
	children := map[uint64][]locktrace.Goroutine{}
	for _, g := range goroutines {
		children[g.Parent] = append(children[g.Parent], g)
	}
	handsOff := map[repeat]bool{}
	for i := range records {
		// The keys that a LockAll holds while it waits have the same stack too.
		if r := &records[i]; r.State == locktrace.Waiting && !r.MultiPool {
			handsOff[repeatOf(r)] = r.HandedOffBefore || anyStartedIn(r.Stack, children[r.Goroutine])
		}
	}
	return slices.DeleteFunc(slices.Clone(records), func(r locktrace.Record) bool {
		return r.State == locktrace.Held && handsOff[repeatOf(&r)]
	})
}

func anyStartedIn(stack *locktrace.Stack, goroutines []locktrace.Goroutine) bool {
	for frames, more := runtime.CallersFrames(stack.Callers()), len(goroutines) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if slices.ContainsFunc(goroutines, func(g locktrace.Goroutine) bool { return g.StartedIn(frame.Function) }) {
			return true
		}
	}
	return false
}
