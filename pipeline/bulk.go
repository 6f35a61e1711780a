package pipeline

import "math"

// A bulkEmit is an emitFunc for chunks. A stage that has its items in a slice
// already moves them into the next queue this way, for one lock instead of one each.
//
// It takes over the whole chunk, without keeping its slices, and waits until it
// has room for more. Its caller passes one item at first, and from then on at
// most room, so that it reads no further ahead than it would item by item.
type bulkEmit[T any] func(c chunk[T]) (room int, err error)

const unlimited = math.MaxInt

// bulkStream returns the stream of a stage that produces chunks.
func bulkStream[T any](n *node, run func(st *stage, emit bulkEmit[T]) error) Stream[T] {
	return Stream[T]{node: n, runBulk: run, run: func(st *stage, emit emitFunc[T]) error {
		room := unlimited
		if st.meter != nil || len(st.stops) > 0 {
			room = 1 // the stage has to count, or look for a stop, after each item
		}
		return run(st, eachItem(emit, room))
	}}
}

// eachItem returns a bulkEmit that calls emit for each item, and always has room.
func eachItem[T any](emit emitFunc[T], room int) bulkEmit[T] {
	return func(c chunk[T]) (int, error) {
		for i := range c.items {
			if err := emit(c.items[i], c.receipt(i)); err != nil {
				return 0, err
			}
		}
		return room, nil
	}
}

// chunksOfOne returns an emitFunc that passes each item to emit as a chunk.
func chunksOfOne[T any](emit bulkEmit[T]) emitFunc[T] {
	one := new(struct {
		item    [1]T
		receipt [1]Receipt
	})
	return func(item T, r Receipt) error {
		one.item[0] = item
		c := chunk[T]{items: one.item[:]}
		if !r.isZero() {
			one.receipt[0] = r
			c.receipts = one.receipt[:]
		}
		_, err := emit(c)
		one.item = [1]T{}
		return err
	}
}

// A bulkWriter calls a bulkEmit, and keeps within the room that it has.
type bulkWriter[T any] struct {
	emit bulkEmit[T]
	room int
}

// write passes on c while in, if there is one, is open. It returns the rest, or
// the error of emit. All the items count as leaving the queue that m measures.
func (w *bulkWriter[T]) write(c chunk[T], in *intake, m *meter) (rest chunk[T], err error) {
	sent := 0
	for sent < c.len() && (in == nil || in.isOpen()) {
		n := min(c.len()-sent, max(w.room, 1))
		m.addQueued(-n)
		if w.room, err = w.emit(c.slice(sent, sent+n)); err != nil {
			return rest, err
		}
		sent += n
	}
	m.addQueued(sent - c.len())
	return c.slice(sent, c.len()), nil
}
