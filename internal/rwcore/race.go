//go:build race

package rwcore

import (
	"runtime"
	"unsafe"
)

// To the race detector every atomic update orders its goroutine after the last,
// so counting readers would hide a write made under a read lock. Readers' updates
// are therefore kept from it, and it is told the two orderings that do hold.

// enterRead orders a reader after earlier writers, by a load that it can see.
func (c *Core) enterRead(old, next int64) bool {
	runtime.RaceDisable()
	ok := c.state.CompareAndSwap(old, next)
	runtime.RaceEnable()
	c.state.Load()
	return ok
}

func (c *Core) exitRead() int64 {
	runtime.RaceReleaseMerge(c.readsDone())
	runtime.RaceDisable()
	defer runtime.RaceEnable()
	return c.state.Add(-oneReader)
}

func (c *Core) orderAfterReaders() { runtime.RaceAcquire(c.readsDone()) }

// readsDone is an address that nothing else synchronizes on.
func (c *Core) readsDone() unsafe.Pointer { return unsafe.Pointer(&c.queues) }
