package pipeline

import "sync"

// A cutoff is a stage that can end while tracked items are still upstream of
// it: a Take, a Zip or a stopped loop. The run may go on for long, so the cutoff
// has those items reported without waiting for the end.
//
// It counts the stage itself, the goroutines upstream of it, and the items that
// it has let through. When none is left, whatever is still unfinished upstream
// was cut off. The methods of a nil cutoff do nothing.
type cutoff struct {
	counter
	run   *run
	outer *cutoff

	mu       sync.Mutex
	endHooks []endHook
}

// withCutoff returns the scope for the stage's inputs. The stage must call
// stageEnded. The cutoff is nil if nothing upstream is tracked.
func (st *stage) withCutoff() (*scope, *cutoff) {
	if !st.node.tracked {
		return st.scope, nil
	}
	inner := st.child()
	inner.cutoff = &cutoff{run: st.run, outer: st.cutoff}
	inner.cutoff.issue(inner.cutoff)
	return inner, inner.cutoff
}

// atCutoff has f called when a cutoff downstream ends, and again at the end of the run.
func (sc *scope) atCutoff(f endHook) {
	sc.atEnd(f)
	for c := sc.cutoff; c != nil; c = c.outer {
		c.mu.Lock()
		c.endHooks = append(c.endHooks, f)
		c.mu.Unlock()
	}
}

// pass returns the receipt for an item that the stage lets through.
func (c *cutoff) pass(r Receipt) Receipt {
	if c == nil || r.isZero() {
		return r
	}
	// The item must finish before the cutoff does, or it would be taken for cut off.
	return newGroup([]Receipt{r, Receipt{&c.counter}.Clone()}, true)
}

// stageEnded gives up the stage's own count, unless its context has ended. The
// items are then for the failure or the cutoff that ended it to explain.
func (c *cutoff) stageEnded(st *stage) {
	if c != nil && st.ctx.Err() == nil {
		c.release()
	}
}

func (c *cutoff) goroutineStarted() {
	for ; c != nil; c = c.outer {
		c.extra.Add(1)
	}
}

func (c *cutoff) goroutineEnded() {
	for ; c != nil; c = c.outer {
		c.release()
	}
}

func (c *cutoff) finish() {
	if c.run.live.Err() != nil {
		return // the run's error is the better reason
	}
	for _, f := range c.endHooks {
		f(ErrUnfinished)
	}
}
