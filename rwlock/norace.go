//go:build !race

package rwlock

// race.go explains why these are methods.

func (c *core) enterRead(old, next int64) bool { return c.state.CompareAndSwap(old, next) }
func (c *core) exitRead() int64                { return c.state.Add(-oneReader) }
func (c *core) orderAfterReaders()             {}
