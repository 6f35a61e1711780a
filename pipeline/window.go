package pipeline

import (
	"context"
	"reflect"
	"slices"
	"time"
)

// Batch groups items into slices of at most size, which the receiver owns. A
// batch leaves when it is full, when its first item has waited for wait, or
// when the input ends. A wait of zero sets no time limit.
//
// With a wait, batches do not queue: a later stage with [Workers] takes one only
// when a worker is free, so under load batches grow instead of piling up.
func Batch[T any](s Stream[T], size int, wait time.Duration) Stream[[]T] {
	check(size > 0, "Batch", "size must be positive")
	check(wait >= 0, "Batch", "negative wait")
	return hold(s, declare("Batch", s.node).limitBatches(size, wait > 0), func() Holder[T, []T] {
		return &countWindow[T]{size: size, step: size, wait: wait}
	})
}

// CountWindows emits the latest size items, first when there are that many and
// then after every step more. The windows tumble if step equals size, and slide
// if it is less. Items that are in no window when the input ends leave in a last,
// shorter one. The receiver owns each slice.
func CountWindows[T any](s Stream[T], size, step int) Stream[[]T] {
	check(0 < step && step <= size, "CountWindows", "step must be between 1 and size")
	return hold(s, declare("CountWindows", s.node).limitBatches(step, false), func() Holder[T, []T] {
		return &countWindow[T]{size: size, step: step}
	})
}

// TimeWindows emits, every step, the items that it accepted during the latest
// span. While a later stage blocks it, it accepts none, so the backlog falls
// into the next window. The windows tumble if step equals span, and slide if it
// is a whole fraction of it.
//
// No window is empty: instead, the clock starts again with the next item. Items
// that are in no window when the input ends leave in a last, early one. The
// receiver owns each slice.
func TimeWindows[T any](s Stream[T], span, step time.Duration) Stream[[]T] {
	check(0 < step && step <= span && span%step == 0, "TimeWindows", "span must be a positive multiple of step")
	return hold(s, declare("TimeWindows", s.node).limitBatches(unlimited, true), func() Holder[T, []T] {
		return &timeWindow[T]{steps: int64(span / step), step: step}
	})
}

// A window is the items that the next slice will hold.
type window[T any] struct {
	held     chunk[T]
	unsent   bool // some item has been in no slice yet
	deadline time.Time
	slab     []T // small slices of numbers are cut from it, to share an allocation
}

const slabSize = 64

func (w *window[T]) add(item T, r Receipt) {
	w.held.add(item, r)
	w.unsent = true
}

// send emits a copy of the items, and lets go of the oldest drop of them.
func (w *window[T]) send(drop int, emit emitFunc[[]T]) error {
	out := w.copyItems()
	for _, r := range w.held.slice(drop, w.held.len()).receipts {
		r.Clone()
	}
	r := Join(w.held.receipts...)
	w.held.deleteFirst(drop)
	if w.unsent = false; w.held.len() == 0 {
		w.deadline = time.Time{}
	}
	return emit(out, r)
}

// copyItems shares an allocation between slices only if their items are
// numbers. A slice that is kept would otherwise keep its neighbours' items alive.
func (w *window[T]) copyItems() (out []T) {
	n := w.held.len()
	if len(w.slab) < n {
		if n > slabSize/4 || reflect.TypeFor[T]().Kind() > reflect.Complex128 {
			return slices.Clone(w.held.items)
		}
		w.slab = make([]T, slabSize)
	}
	out, w.slab = w.slab[:n:n], w.slab[n:]
	copy(out, w.held.items)
	return out
}

func (w *window[T]) Deadline() time.Time { return w.deadline }

func (w *window[T]) Flush(_ context.Context, emit emitFunc[[]T]) error {
	if w.unsent {
		return w.send(w.held.len(), emit)
	}
	releaseAll(w.held.receipts)
	*w = window[T]{}
	return nil
}

type countWindow[T any] struct {
	window[T]
	size, step int
	wait       time.Duration
}

func (w *countWindow[T]) Item(_ context.Context, item T, r Receipt, emit emitFunc[[]T]) error {
	if w.add(item, r); w.held.len() == w.size {
		return w.send(w.step, emit)
	}
	if w.held.len() == 1 && w.wait > 0 {
		w.deadline = time.Now().Add(w.wait)
	}
	return nil
}

// takeMore implements bulkHolder.
func (w *countWindow[T]) takeMore(c chunk[T]) int {
	if !w.unsent {
		return 0
	}
	n := min(c.len(), w.size-w.held.len()-1)
	w.held.addAll(c.slice(0, n))
	return n
}

func (w *countWindow[T]) Expire(ctx context.Context, _ time.Time, emit emitFunc[[]T]) error {
	return w.Flush(ctx, emit)
}

type timeWindow[T any] struct {
	window[T]
	step    time.Duration
	stepEnd time.Time
	steps   int64       // in a span
	tick    int64       // steps gone by
	panes   deque[pane] // divides up the items
}

// A pane is the items that arrived in one step.
type pane struct {
	tick  int64
	items int
}

func (w *timeWindow[T]) Item(_ context.Context, item T, r Receipt, _ emitFunc[[]T]) error {
	if w.held.len() == 0 {
		if now := time.Now(); !now.Before(w.stepEnd) {
			w.stepEnd = now.Add(w.step)
		}
		w.deadline, w.panes.len = w.stepEnd, 0
	}
	if w.panes.len == 0 || w.panes.at(w.panes.len-1).tick != w.tick {
		*w.panes.extend() = pane{tick: w.tick}
	}
	w.panes.at(w.panes.len-1).items++
	w.add(item, r)
	return nil
}

// takeMore implements bulkHolder.
func (w *timeWindow[T]) takeMore(c chunk[T]) int {
	w.panes.at(w.panes.len - 1).items += c.len()
	w.held.addAll(c)
	return c.len()
}

func (w *timeWindow[T]) Expire(_ context.Context, _ time.Time, emit emitFunc[[]T]) error {
	for w.held.len() > 0 && !time.Now().Before(w.deadline) {
		w.tick++
		w.stepEnd = w.stepEnd.Add(w.step)
		w.deadline = w.stepEnd
		drop := 0
		if w.panes.at(0).tick+w.steps == w.tick {
			drop = w.panes.pop().items
		}
		if err := w.send(drop, emit); err != nil {
			return err
		}
	}
	return nil
}
