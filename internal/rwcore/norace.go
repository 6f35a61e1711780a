//go:build !race

package rwcore

// race.go explains why these are methods.

func (c *Core) enterRead(old, next int64) bool { return c.state.CompareAndSwap(old, next) }
func (c *Core) exitRead() int64                { return c.state.Add(-oneReader) }
func (c *Core) orderAfterReaders()             {}
