package pipeline

import "slices"

// A chunk is some items and their receipts. The receipts at the end may be
// missing if they are zero, so a run that tracks nothing stores none.
type chunk[T any] struct {
	items    []T
	receipts []Receipt
}

func (c *chunk[T]) len() int { return len(c.items) }

func (c *chunk[T]) receipt(i int) Receipt {
	if i < len(c.receipts) {
		return c.receipts[i]
	}
	return Receipt{}
}

func (c *chunk[T]) add(item T, r Receipt) {
	if !r.isZero() {
		c.padReceipts()
		c.receipts = append(c.receipts, r)
	}
	c.items = append(c.items, item)
}

func (c *chunk[T]) addAll(more chunk[T]) {
	if len(more.items) == 1 { // the common case, which a copy would slow down
		c.add(more.items[0], more.receipt(0))
		return
	}
	if len(more.receipts) > 0 {
		c.padReceipts()
		c.receipts = append(c.receipts, more.receipts...)
	}
	c.items = append(c.items, more.items...)
}

// padReceipts stores the zero receipts that were left out at the end.
func (c *chunk[T]) padReceipts() {
	for len(c.receipts) < len(c.items) {
		c.receipts = append(c.receipts, Receipt{})
	}
}

// slice returns the items from i up to j, in the same arrays.
func (c *chunk[T]) slice(i, j int) chunk[T] {
	n := len(c.receipts)
	return chunk[T]{c.items[i:j], c.receipts[min(i, n):min(j, n)]}
}

// deleteFirst removes n items, and leaves their receipts unreleased.
func (c *chunk[T]) deleteFirst(n int) {
	c.items = slices.Delete(c.items, 0, n)
	c.receipts = slices.Delete(c.receipts, 0, min(n, len(c.receipts)))
}

// reset empties the chunk for reuse, and leaves its receipts unreleased.
func (c *chunk[T]) reset() {
	clear(c.items)
	clear(c.receipts)
	c.items, c.receipts = c.items[:0], c.receipts[:0]
}
