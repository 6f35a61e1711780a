package pipeline

import "math"

// An inlet takes items in bulk. A stage that has its items in a slice already
// pours them into the next queue this way, for one lock instead of one each.
//
// The inlet takes all of items, without keeping the slice, and waits until it
// has room for more. Its caller passes one item at first, and from then on at
// most room, so that pouring reads no further ahead than emitting would.
type inlet[T any] func(items []T) (room int, err error)

// A feed is Stream.run for a stage that can pour.
type feed[T any] func(st *stage, to inlet[T])

// pouring returns the stream of such a stage.
func pouring[T any](n *node, f feed[T]) Stream[T] {
	return Stream[T]{node: n, feed: f, run: func(st *stage, emit func(T) error) {
		room := math.MaxInt
		if st.meter != nil || len(st.stops) > 0 {
			room = 1 // the feed has to count, or look for a stop, after each item
		}
		f(st, func(items []T) (int, error) {
			for i := range items {
				if err := emit(items[i]); err != nil {
					return 0, err
				}
			}
			return room, nil
		})
	}}
}

// pourInto is open for a queue's sake.
func (s Stream[T]) pourInto(sc *scope, to inlet[T]) {
	if s.feed == nil {
		s.open(sc, oneByOne(to))
		return
	}
	st := sc.stage(s.node)
	s.feed(st, countedInlet(st.meter, to))
}

func oneByOne[T any](to inlet[T]) func(T) error {
	one := make([]T, 1)
	return func(item T) error {
		one[0] = item
		_, err := to(one)
		clear(one)
		return err
	}
}

// A spout keeps track of the room in an inlet.
type spout[T any] struct {
	to   inlet[T]
	room int
}

// pour passes on items while in, if there is one, is open. It returns the rest,
// or the inlet's error. They all count as leaving the queue that m measures.
func (s *spout[T]) pour(items []T, in *intake, m *meter) (rest []T, err error) {
	for len(items) > 0 && (in == nil || in.isOpen()) {
		n := min(len(items), max(s.room, 1))
		m.addQueued(-n)
		room, err := s.to(items[:n])
		if err != nil {
			return nil, err
		}
		items, s.room = items[n:], room
	}
	m.addQueued(-len(items))
	return items, nil
}
