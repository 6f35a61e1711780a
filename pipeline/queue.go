package pipeline

import (
	"context"
	"sync"
)

// A queue carries items between goroutines. Writers append items as they come,
// and its one reader takes all that there are. So a lone item is never held
// back, while under load one goroutine switch moves many.
//
// In a loop, a queue keeps a hold on the activity from the arrival of an item until the
// reader has dealt with it and comes back to find nothing more.
type queue[T any] struct {
	activity *activity
	meter    *meter // of the stage that reads

	mu        queueMutex
	readable  sync.Cond
	writable  sync.Cond
	waiting   chunk[T]
	taken     chunk[T] // the reader's, until its next take
	takes     uint     // how many there have been
	promised  int      // jobs that a pool has accepted, whose results are still to come
	writers   int      // that have not closed
	failure   error    // the first that a writer closed with; no more is written after it
	holding   bool     // the activity
	woken     bool     // take is to return even without items
	abandoned bool     // the reader has gone

	// These are for a pool.
	readerWaiting bool   // it is asleep, or woken and yet to run
	beforeSleep   func() // called with mu held; may add items and retire jobs
}

func newQueue[T any](st *stage, writers int) *queue[T] {
	q := &queue[T]{activity: st.activity, meter: st.meter, writers: writers}
	q.readable.L, q.writable.L = &q.mu, &q.mu
	return q
}

// writer returns the function for one writer. It appends items and then, if
// that writer has used up its capacity, waits for the next take. Waiting
// afterwards keeps a source from producing what there is no room for. Counting
// for each writer keeps a quick one from crowding out the others.
func (q *queue[T]) writer(capacity int, m *meter) bulkEmit[T] {
	var sent int   // since the take
	var since uint // with this number
	return func(c chunk[T]) (int, error) {
		q.mu.Lock()
		if since != q.takes {
			sent, since = 0, q.takes
		}
		if !q.refuses() {
			q.addAll(c)
			if sent += c.len(); sent >= capacity {
				q.awaitTake(m)
				sent = 0
			}
		}
		return capacity - sent, q.unlock()
	}
}

// addAll needs q.mu.
func (q *queue[T]) addAll(c chunk[T]) {
	if c.len() == 0 {
		return
	}
	q.meter.addQueued(c.len())
	if q.waiting.len() == 0 {
		q.announce()
	}
	q.waiting.addAll(c)
}

// add needs q.mu.
func (q *queue[T]) add(item T, r Receipt) {
	if q.waiting.len() == 0 {
		q.announce()
	}
	if r.isZero() { // as chunk.add does, which the compiler does not inline
		q.waiting.items = append(q.waiting.items, item)
	} else {
		q.waiting.add(item, r)
	}
}

// announce tells the reader that the queue is no longer empty. It needs q.mu.
func (q *queue[T]) announce() {
	q.holdActivity()
	q.readable.Signal()
}

// holdActivity needs q.mu.
func (q *queue[T]) holdActivity() {
	if q.activity != nil && !q.holding {
		q.holding = true
		q.activity.hold()
	}
}

// awaitTake waits for the reader's next take, and counts the time against the
// writer's meter. It needs q.mu.
func (q *queue[T]) awaitTake(writer *meter) {
	writer.block()
	for takes := q.takes; takes == q.takes && !q.abandoned; {
		q.writable.Wait()
	}
	writer.unblock()
}

// refuses reports whether writers should give up. It needs q.mu.
func (q *queue[T]) refuses() bool { return q.abandoned || q.failure != nil }

// expectsMore reports whether any item may still arrive. It needs q.mu.
func (q *queue[T]) expectsMore() bool { return q.promised > 0 || q.writers > 0 && q.failure == nil }

// unlock releases q.mu and returns the error for a writer.
func (q *queue[T]) unlock() error {
	refused := q.refuses()
	q.mu.Unlock()
	if refused {
		return context.Canceled
	}
	return nil
}

// take waits for items, which are valid until the next call. It may return none
// after a wake. When open is false there are none, and never will be.
func (q *queue[T]) take() (c chunk[T], open bool) {
	q.taken.reset()
	q.mu.Lock()
	for q.waiting.len() == 0 && !q.abandoned {
		if q.holding && q.promised == 0 && q.failure == nil {
			q.holding = false
			q.mu.Unlock() // release may wake this very queue
			q.activity.release()
			q.mu.Lock()
			continue
		}
		if q.woken || !q.expectsMore() {
			break
		}
		if q.beforeSleep != nil {
			promised := q.promised
			if q.beforeSleep(); q.waiting.len() > 0 || promised > 0 && q.promised == 0 {
				continue
			}
		}
		q.readerWaiting = true
		q.readable.Wait()
		q.readerWaiting = false
	}
	open = !q.abandoned && (q.waiting.len() > 0 || q.expectsMore())
	q.waiting, q.taken = q.taken, q.waiting
	q.woken = false
	q.takes++
	q.mu.Unlock()
	q.writable.Broadcast()
	if !open {
		return c, false
	}
	return q.taken, true
}

// drain passes on every item, and then returns the failure, if any, that came
// after them. It leaves the queue abandoned.
func (q *queue[T]) drain(emit bulkEmit[T]) error {
	defer q.abandon()
	out := bulkWriter[T]{emit: emit}
	for {
		c, open := q.take()
		if !open {
			return q.err()
		}
		if _, err := out.write(c, nil, q.meter); err != nil {
			return nil
		}
	}
}

func (q *queue[T]) err() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.failure
}

// wake makes the current or next take return, with or without items.
func (q *queue[T]) wake() {
	q.mu.Lock()
	q.woken = true
	q.mu.Unlock()
	q.readable.Signal()
}

// closeWriter ends one writer, with its deferred failure if it has one.
func (q *queue[T]) closeWriter(failure error) {
	q.mu.Lock()
	q.writers--
	if q.failure == nil {
		q.failure = failure
	}
	q.mu.Unlock()
	q.readable.Signal()
}

// abandon ends every wait on the queue, now and later.
func (q *queue[T]) abandon() {
	q.mu.Lock()
	q.abandoned = true
	q.mu.Unlock()
	q.readable.Signal()
	q.writable.Broadcast()
}
