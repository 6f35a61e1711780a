package pipeline

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A Receipt travels with an item, and keeps unfinished the tracked items that
// it was made from. Only a [Holder] has to deal with receipts.
//
// Use each one exactly once: release it, join it, or pass it to emit. One that
// is never used leaves its items unfinished, and they are reported so when the
// run ends. The zero Receipt is that of an item that nothing tracks.
type Receipt struct{ counter *counter }

// A counter counts the receipts of one thing. It starts out with one.
type counter struct {
	extra atomic.Int32 // receipts beyond the first; negative once none is left
	owner interface{ finish() }
}

// issue returns the first receipt. The release of the last calls owner.finish,
// which may run a user's function, so no lock of a queue may be held then.
func (c *counter) issue(owner interface{ finish() }) Receipt {
	c.owner = owner
	return Receipt{c}
}

func (c *counter) finished() bool { return c.extra.Load() < 0 }

// Release gives up the receipt, for an item that is dropped on purpose or that
// later results do not depend on.
func (r Receipt) Release() {
	if r.counter != nil {
		r.counter.release()
	}
}

func (c *counter) release() {
	left := c.extra.Add(-1)
	check(left >= -1, "Receipt", "used twice")
	if left < 0 {
		c.owner.finish()
	}
}

// Clone returns a second receipt for the same items, without using up r.
func (r Receipt) Clone() Receipt {
	if r.counter != nil {
		r.counter.extra.Add(1)
	}
	return r
}

// leaveUnfinished keeps the items from ever finishing, whatever becomes of r.
func (r Receipt) leaveUnfinished() { r.Clone() }

func (r Receipt) isZero() bool { return r.counter == nil }

// Join exchanges receipts for one, for a result that is made from several
// items. It does not keep the slice.
func Join(receipts ...Receipt) Receipt {
	i := slices.IndexFunc(receipts, func(r Receipt) bool { return !r.isZero() })
	if i < 0 {
		return Receipt{}
	}
	first, rest := receipts[i], receipts[i+1:]
	if !slices.ContainsFunc(rest, func(r Receipt) bool { return r != first && !r.isZero() }) {
		releaseAll(rest)
		return first
	}
	return newGroup(receipts[i:], false)
}

// A group holds several receipts for as long as it has any itself.
type group struct {
	counter
	members []Receipt // released in this order
	ordered bool      // that order matters, so the group must not be taken apart
}

func newGroup(members []Receipt, ordered bool) Receipt {
	g := spareGroups.Get().(*group)
	g.extra.Store(0)
	g.members, g.ordered = append(g.members, members...), ordered
	return g.issue(g)
}

var spareGroups = sync.Pool{New: func() any { return new(group) }}

func (g *group) finish() {
	releaseAll(g.members)
	clear(g.members)
	g.members = g.members[:0]
	spareGroups.Put(g)
}

func releaseAll(receipts []Receipt) {
	for _, r := range receipts {
		r.Release()
	}
}
