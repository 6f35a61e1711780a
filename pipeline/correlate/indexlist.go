package correlate

import "iter"

// An indexList is a doubly linked queue of row or timer numbers, any of which can leave
// or move to the back in constant time. It holds no pointers for the collector to follow.
type indexList struct {
	// links[i+1] belongs to the number i, and links[0] closes the ring.
	// That of a number outside the queue points at itself.
	links []link
}

type link struct{ prev, next int32 }

func newIndexList() indexList { return indexList{make([]link, 1)} }

// extend makes room for the numbers below n.
func (o *indexList) extend(n int) {
	for at := int32(len(o.links)); int(at) <= n; at++ {
		o.links = append(o.links, link{at, at})
	}
}

func (o *indexList) has(i int) bool { return int(o.links[i+1].next) != i+1 }

// front returns none if the queue is empty.
func (o *indexList) front() int { return int(o.links[0].next) - 1 }

func (o *indexList) remove(i int) {
	at := int32(i + 1)
	l := o.links[at]
	o.links[l.prev].next, o.links[l.next].prev = l.next, l.prev
	o.links[at] = link{at, at}
}

// moveToBack adds i if it is not in the queue.
func (o *indexList) moveToBack(i int) {
	at, last := int32(i+1), o.links[0].prev
	if at == last {
		return
	}
	o.remove(i)
	o.links[at] = link{last, 0}
	o.links[last].next, o.links[0].prev = at, at
}

// moveToFront is for a number in the queue.
func (o *indexList) moveToFront(i int) {
	o.remove(i)
	at, first := int32(i+1), o.links[0].next
	o.links[at] = link{0, first}
	o.links[first].prev, o.links[0].next = at, at
}

func (o *indexList) all() iter.Seq[int] { return o.from(o.links[0].next) }

// last yields up to n numbers at the back of the queue.
func (o *indexList) last(n int) iter.Seq[int] {
	var at int32
	for i := 0; i < n && o.links[at].prev != 0; i++ {
		at = o.links[at].prev
	}
	return o.from(at)
}

// from yields the numbers from a link on. The loop may remove the one that it is given.
func (o *indexList) from(start int32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := start; at != 0; {
			next := o.links[at].next
			if !yield(int(at) - 1) {
				return
			}
			at = next
		}
	}
}
