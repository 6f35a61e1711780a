package rwcore

import (
	"time"

	"github.com/braid/braid/internal/waitq"
)

// Handing the lock to a parked goroutine leaves it idle until that goroutine runs,
// and makes every running one park behind it. So the next waiter is only woken, and
// a number of passes is put in the state. A newcomer may spend one to go first.
//
// When the waiter resumes, it revokes the passes that are left and serves the queue,
// so a release that sees a pass need not. If the passes run out first, the next
// release issues more. Once the waiter's allowance is spent, it is handed the lock.
//
// A waiter beside busy goroutines takes many milliseconds to resume, so it cannot
// be the one to watch the clock. That is why passes come in batches: whoever issues
// one looks at the clock first.

// maxPassTime is the time from a waiter's first batch of passes to its last.
const maxPassTime = 25 * time.Microsecond

// maxPasses is how often one waiter may be passed. The explorer's test lowers it.
var maxPasses int64 = 64

// An allowance is how far a waiter has been passed.
type allowance struct {
	started    bool
	firstBatch time.Duration
	issued     int64 // passes that newcomers have spent, or still can
}

// nextBatch returns how many more passes may be issued, and counts them. Batches
// start at one pass and double, so slow holds get few.
func (a *allowance) nextBatch() int64 {
	if a.issued == maxPasses {
		return 0
	}
	if now := waitq.Now(); !a.started {
		a.started, a.firstBatch = true, now
	} else if now-a.firstBatch >= maxPassTime {
		return 0
	}
	n := min(max(a.issued, 1), maxPasses-a.issued)
	a.issued += n
	return n
}

// The methods below need the mutex.

// wakeWithPasses wakes w and issues a batch of passes, and reports whether it did.
// It does not while passes are left, if w's allowance is spent, or if w is a ticket,
// which has no goroutine to revoke them.
func (c *Core) wakeWithPasses(w *waiter) bool {
	if w == nil || !w.IsBlocking() || c.state.Load()&passes != 0 {
		return false
	}
	n := w.Value.nextBatch()
	if n == 0 {
		return false
	}
	c.waking = w
	c.state.Add(n * onePass)
	w.Wake()
	return true
}

// revokePasses returns the unspent passes to w's allowance, if they came from it.
func (c *Core) revokePasses(w *waiter) {
	if c.waking == w {
		c.waking = nil
		before := c.state.And(^passes)
		w.Value.issued -= (before & passes) / onePass
	}
}
