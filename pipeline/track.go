package pipeline

import (
	"container/list"
	"sync"
)

// Track calls done exactly once for each item that reaches it, before the sink
// returns. It is how a pipeline acknowledges messages.
//
// The error is nil as soon as the item is finished: everything made from it has
// been through the sink, or was dropped on purpose, as by [Filter] or [Skip]. A
// slow item delays no other's report. If the item will never finish, the error is
// the one that aborted the run, or else [ErrUnfinished].
//
// Calls of done are made one at a time, by whichever stage finished the item, so
// a slow done slows the pipeline. If it panics, so does the sink, after the other
// items have been reported.
func Track[T any](s Stream[T], done func(item T, err error)) Stream[T] {
	return withNewReceipts(s, withFunc(declare("Track", s.node), done), func(st *stage) func(T, Receipt) Receipt {
		return newTracker(st, done).admit
	})
}

// withNewReceipts returns the stream of a stage that exchanges the receipt of each item
// for one of its own. Each run calls start for the function that does so.
func withNewReceipts[T any](s Stream[T], n *node, start func(*stage) func(T, Receipt) Receipt) Stream[T] {
	out := newStream(n.markTracked(), func(st *stage, emit emitFunc[T]) error {
		admit := start(st)
		return s.open(st.scope, func(item T, r Receipt) error { return emit(item, admit(item, r)) })
	})
	if s.runBulk != nil {
		out.runBulk = func(st *stage, emit bulkEmit[T]) error { return s.openBulk(st.scope, admitAll(start(st), emit)) }
	}
	return out
}

// admitAll exchanges the receipt of each item in a chunk for the one that admit returns.
func admitAll[T any](admit func(T, Receipt) Receipt, emit bulkEmit[T]) bulkEmit[T] {
	var receipts []Receipt
	return func(c chunk[T]) (int, error) {
		receipts = receipts[:0]
		for i := range c.items {
			receipts = append(receipts, admit(c.items[i], c.receipt(i)))
		}
		return emit(chunk[T]{c.items, receipts})
	}
}

// A tracker is one run of a Track.
type tracker[T any] struct {
	run     *run
	done    func(T, error)
	filling *page[T] // only admit uses it

	mu    sync.Mutex // held during done
	pages list.List  // those with an item that is not reported yet, oldest first
	spare []*page[T]
}

const (
	pageSize   = 64 // items that share an allocation; each is let go of when it is reported
	sparePages = 16 // kept for use again
)

// A page holds the tracker's records of consecutive items.
type page[T any] struct {
	tracker  *tracker[T]
	place    *list.Element
	admitted int // written by admit, and read by others only when it is not running
	entries  [pageSize]trackedItem[T]
	reported int
}

type trackedItem[T any] struct {
	counter
	page     *page[T]
	upstream Receipt
	item     T
}

func newTracker[T any](st *stage, done func(T, error)) *tracker[T] {
	t := &tracker[T]{run: st.run, done: done}
	st.atCutoff(t.reportRest)
	return t
}

// admit starts tracking an item, and returns the receipt that takes the place of
// upstream. Calls must not overlap.
func (t *tracker[T]) admit(item T, upstream Receipt) Receipt {
	p := t.filling
	if p == nil || p.admitted == pageSize {
		p = t.addPage()
	}
	e := &p.entries[p.admitted]
	p.admitted++
	e.upstream, e.item = upstream, item
	return Receipt{&e.counter}
}

func (t *tracker[T]) addPage() *page[T] {
	t.mu.Lock()
	if last := len(t.spare) - 1; last >= 0 {
		t.filling, t.spare = t.spare[last], t.spare[:last]
	} else {
		t.filling = &page[T]{tracker: t}
	}
	p := t.filling
	p.place, p.admitted, p.reported = t.pages.PushBack(p), 0, 0
	t.mu.Unlock()
	for i := range p.entries {
		e := &p.entries[i]
		e.counter, e.page = counter{owner: e}, p
	}
	return p
}

func (e *trackedItem[T]) finish() {
	upstream := e.upstream
	e.upstream = Receipt{}
	e.page.tracker.report(e, nil)
	upstream.Release()
}

// report calls done, unless reportRest has dealt with the item's page already.
func (t *tracker[T]) report(e *trackedItem[T], err error) {
	t.mu.Lock()
	returned := false
	defer func() {
		if !returned {
			t.run.recordPanic(recover())
		}
		t.mu.Unlock()
	}()
	if p := e.page; p.place != nil {
		if p.reported++; p.reported == pageSize {
			t.pages.Remove(p.place)
			if err == nil && len(t.spare) < sparePages {
				t.spare = append(t.spare, p)
			}
		}
		var item T
		item, e.item = e.item, item
		t.done(item, err)
	}
	returned = true
}

// reportRest is an endHook. Whatever has not finished by then never will.
func (t *tracker[T]) reportRest(reason error) {
	for t.pages.Len() > 0 {
		p := t.pages.Front().Value.(*page[T])
		for i := range p.admitted {
			if e := &p.entries[i]; !e.finished() {
				t.report(e, reason)
			}
		}
		t.pages.Remove(p.place)
		p.place = nil
	}
}
