package rwcore

import (
	"time"

	"github.com/braid/braid/internal/waitq"
)

// Handing the lock to a sleeping goroutine leaves it idle until that goroutine
// runs, and sends every running one to sleep behind it. So the waiter that is
// next is only nudged, and newcomers are issued passes to go before it. When it
// wakes it cancels the passes left and serves the queue, so a release that sees
// a pass need not. Once it has been passed enough, it is handed the lock.
//
// A waiter beside busy goroutines takes many milliseconds to wake, so it cannot
// be the one to watch the clock. Passes come in batches instead, and whoever
// finds a batch used up looks at the clock before issuing another.
const (
	patience = 250 * time.Microsecond // from a waiter's first nudge to its last batch

	// Batches start at one pass and double, so slow holds get few.
	maxBatch = 64

	// maxPasses is the limit where the clock does not move, as under synctest.
	// The quickest holds reach it at about the same time.
	maxPasses = 4096
)

// A request records how a sleeper has been passed, or whom a ticket tells of its grant.
type request struct {
	nudged     bool
	firstNudge time.Duration
	passed     int64 // counting passes that are issued and not yet used
	onGrant    func()
}

// nextBatch returns how many more passes may be issued, and counts them.
func (r *request) nextBatch() int64 {
	if now := waitq.Now(); !r.nudged {
		r.nudged, r.firstNudge = true, now
	} else if now-r.firstNudge >= patience {
		return 0
	}
	n := min(max(r.passed, 1), maxBatch, maxPasses-r.passed)
	r.passed += n
	return n
}

// The methods below need the mutex.

// nudge wakes w and issues a batch of passes, and reports whether it did. It does
// not if w cannot answer or has been passed enough, or while there are passes left.
func (c *Core) nudge(w *waiter) bool {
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

// endPasses cancels the passes that are left, if they were issued to pass w.
func (c *Core) endPasses(w *waiter) {
	if c.waking == w {
		c.waking = nil
		w.Value.passed -= c.state.And(^passes) & passes / onePass
	}
}
