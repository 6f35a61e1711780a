package pipeline

import (
	"context"
	"sync"
)

// A link is the queue between goroutines. Writers append items as they come,
// and its one reader takes all that there are. So a lone item is never held
// back, while under load one goroutine switch moves many.
//
// In a loop, a link holds the circuit from the arrival of an item until the
// reader has dealt with it and comes back to find nothing more.
type link[T any] struct {
	capacity int
	circuit  *circuit
	meter    *meter // of the stage that reads

	mu        sync.Mutex
	readable  sync.Cond
	writable  sync.Cond
	items     []T
	taken     []T // the reader's, until its next take
	takes     uint
	promised  int // jobs that a pool has accepted, whose results are still to come
	writers   int
	holding   bool // the circuit
	nudged    bool
	abandoned bool
}

func newLink[T any](st *stage, capacity, writers int) *link[T] {
	l := &link[T]{capacity: capacity, circuit: st.circuit, meter: st.meter, writers: writers}
	l.readable.L, l.writable.L = &l.mu, &l.mu
	return l
}

// fill runs s on a new goroutine, as one of the link's writers.
func (l *link[T]) fill(sc *scope, s Stream[T]) {
	sc.spawn(func() { s.pourInto(sc, l.inlet(sc.meterOf(s.node))) }, l.closeWriter)
}

// inlet is for one writer. It appends items and then, if that writer has used up
// the link's capacity, waits for the next take. Waiting afterwards keeps a source
// from producing what there is no room for. Counting for each writer keeps a
// quick one from crowding out the others.
func (l *link[T]) inlet(writer *meter) inlet[T] {
	var sent int   // since the take
	var since uint // with this number
	return func(items []T) (int, error) {
		l.mu.Lock()
		if since != l.takes {
			sent, since = 0, l.takes
		}
		if !l.abandoned {
			l.appendAll(items)
			if sent += len(items); sent >= l.capacity {
				l.awaitTake(writer)
				sent = 0
			}
		}
		return l.capacity - sent, l.unlock()
	}
}

// appendAll needs l.mu.
func (l *link[T]) appendAll(items []T) {
	if len(items) == 0 {
		return
	}
	l.meter.addQueued(len(items))
	l.append(items[0])
	if len(items) > 1 {
		l.items = append(l.items, items[1:]...)
	}
}

// append needs l.mu.
func (l *link[T]) append(item T) {
	if l.items = append(l.items, item); len(l.items) == 1 {
		l.hold()
		l.readable.Signal()
	}
}

// hold needs l.mu.
func (l *link[T]) hold() {
	if l.circuit != nil && !l.holding {
		l.holding = true
		l.circuit.hold()
	}
}

// awaitTake needs l.mu.
func (l *link[T]) awaitTake(writer *meter) {
	writer.block()
	for takes := l.takes; takes == l.takes && !l.abandoned; {
		l.writable.Wait()
	}
	writer.unblock()
}

// unlock releases l.mu and returns the error for a writer.
func (l *link[T]) unlock() error {
	abandoned := l.abandoned
	l.mu.Unlock()
	if abandoned {
		return context.Canceled
	}
	return nil
}

// take waits for items, which are valid until the next call. It may return none
// after a nudge. When open is false there are none, and never will be.
func (l *link[T]) take() (items []T, open bool) {
	clear(l.taken)
	l.mu.Lock()
	for len(l.items) == 0 && !l.abandoned {
		if l.holding && l.promised == 0 {
			l.holding = false
			l.mu.Unlock() // release may nudge this very link
			l.circuit.release()
			l.mu.Lock()
			continue
		}
		if l.nudged || l.writers == 0 && l.promised == 0 {
			break
		}
		l.readable.Wait()
	}
	open = !l.abandoned && (len(l.items) > 0 || l.writers > 0 || l.promised > 0)
	l.items, l.taken = l.taken[:0], l.items
	l.nudged = false
	l.takes++
	l.mu.Unlock()
	l.writable.Broadcast()
	if !open {
		return nil, false
	}
	return l.taken, true
}

// drain pours out every item, and abandons the link when it is done.
func (l *link[T]) drain(to inlet[T]) {
	defer l.abandon()
	out := spout[T]{to: to}
	for {
		items, open := l.take()
		if _, err := out.pour(items, nil, l.meter); err != nil || !open {
			return
		}
	}
}

// nudge makes the current or next take return, with or without items.
func (l *link[T]) nudge() {
	l.mu.Lock()
	l.nudged = true
	l.mu.Unlock()
	l.readable.Signal()
}

func (l *link[T]) closeWriter() {
	l.mu.Lock()
	l.writers--
	l.mu.Unlock()
	l.readable.Signal()
}

// abandon ends every wait on the link, now and later.
func (l *link[T]) abandon() {
	l.mu.Lock()
	l.abandoned = true
	l.mu.Unlock()
	l.readable.Signal()
	l.writable.Broadcast()
}
