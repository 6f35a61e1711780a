package pipeline

import (
	"context"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"
)

// A meter measures one stage of an observed run. In any other run it is nil,
// its methods do nothing, and the wrappers in this file return their argument.
type meter struct {
	start    time.Time
	out      atomic.Int64
	failed   atomic.Int64
	queued   atomic.Int64
	gauge    atomic.Pointer[func() int] // replaces queued, if set
	calls    atomic.Int64               // in flight
	busy     stopwatch
	waiting  stopwatch // for room in a queue
	labelled context.Context
	outside  context.Context // has the labels of the sink's caller
}

// A stopwatch sums intervals that may overlap, and can be read during them.
type stopwatch struct {
	mu      sync.Mutex
	running int
	sum     time.Duration // every stop time less every start time
}

func (w *stopwatch) shift(by int, now time.Duration) {
	w.mu.Lock()
	w.running += by
	w.sum -= time.Duration(by) * now
	w.mu.Unlock()
}

func (w *stopwatch) read(now time.Duration) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return max(0, w.sum+time.Duration(w.running)*now)
}

func (m *meter) addQueued(n int) {
	if m != nil {
		m.queued.Add(int64(n))
	}
}

func (m *meter) gaugeQueue(length func() int) {
	if m != nil {
		m.gauge.Store(&length)
	}
}

func (m *meter) countFailure() {
	if m != nil {
		m.failed.Add(1)
	}
}

func (m *meter) block() {
	if m != nil {
		m.waiting.shift(1, time.Since(m.start))
	}
}

func (m *meter) unblock() {
	if m != nil {
		m.waiting.shift(-1, time.Since(m.start))
	}
}

// enter and leave bracket the stage's own work.
func (m *meter) enter() {
	if m != nil {
		pprof.SetGoroutineLabels(m.labelled)
		m.busy.shift(1, time.Since(m.start))
	}
}

func (m *meter) leave() {
	if m != nil {
		m.busy.shift(-1, time.Since(m.start))
		pprof.SetGoroutineLabels(m.outside)
	}
}

func withLabel(ctx context.Context, n *node) context.Context {
	return pprof.WithLabels(ctx, pprof.Labels("stage", n.label()))
}

// labelGoroutine marks a goroutine of the stage's own in profiles, if the stage
// is named or observed.
func (st *stage) labelGoroutine() {
	if st.node.name != "" || st.meter != nil {
		pprof.SetGoroutineLabels(withLabel(st.ctx, st.node))
	}
}

// counted counts what passes through emit as the stage's output.
func counted[T any](m *meter, emit emitFunc[T]) emitFunc[T] {
	if m == nil {
		return emit
	}
	return func(item T, r Receipt) error {
		m.out.Add(1)
		return emit(item, r)
	}
}

func countedBulk[T any](m *meter, emit bulkEmit[T]) bulkEmit[T] {
	if m == nil {
		return emit
	}
	return func(c chunk[T]) (int, error) {
		m.out.Add(int64(c.len()))
		return emit(c)
	}
}

// metered counts the calls of do as the stage's own work.
func metered[A, B any](m *meter, do Func[A, B]) Func[A, B] {
	if m == nil {
		return do
	}
	return func(ctx context.Context, a A) (B, error) {
		m.calls.Add(1)
		m.enter()
		b, err := do(ctx, a)
		m.leave()
		m.calls.Add(-1)
		return b, err
	}
}

// unmetered keeps the time in emit, when called from within the stage's own
// work, from counting as such.
func unmetered[T any](m *meter, emit emitFunc[T]) emitFunc[T] {
	if m == nil {
		return emit
	}
	return func(item T, r Receipt) error {
		m.leave()
		err := emit(item, r)
		m.enter()
		return err
	}
}
