package pipeline

import (
	"context"
	"errors"
	"sync/atomic"
)

// An emitter stands between a user's function and the stages after it, which
// expect one call at a time, and only while that function runs. Any other use
// of emit aborts the run with a panic.
type emitter[T any] struct {
	st   *stage
	next emitFunc[T]

	// state is zero between calls of the function. During one, it is that call's
	// token, with the bits below. Whoever has set sending may use next and receipt.
	state   atomic.Uint32
	sent    chan struct{} // closed for a waiter
	receipt Receipt       // of the item that the function was given

	// Calls take these in turn. A function for each would cost an allocation, and
	// with a single one, an emit kept from an earlier call would go unnoticed.
	emits [8]func(T) error
	calls uint32
}

const (
	sending = 1 << iota
	awaited // the function has returned in the middle of a send
	firstToken
)

func newEmitter[T any](st *stage, next emitFunc[T]) *emitter[T] {
	return &emitter[T]{st: st, next: unmetered(st.meter, next)}
}

// lend calls f with an emit whose items are made from the item of r, which
// remains the caller's.
func (e *emitter[T]) lend(r Receipt, f func(emit func(T) error) error) error {
	turn := e.calls % uint32(len(e.emits))
	e.calls++
	token := firstToken * (turn + 1)
	if e.emits[turn] == nil {
		e.emits[turn] = func(item T) error { return e.send(token, item, Receipt{}) }
	}
	e.receipt = r
	e.open(token)
	err := f(e.emits[turn])
	e.close(token)
	return err
}

func (e *emitter[T]) open(token uint32) { e.state.Store(token) }

func (e *emitter[T]) close(token uint32) {
	for !e.state.CompareAndSwap(token, 0) {
		e.st.recordPanic(e.misuse("its function returned while it was in use"))
		e.sent = make(chan struct{})
		if e.state.CompareAndSwap(token|sending, token|sending|awaited) {
			<-e.sent
		}
	}
}

var errUnwound = errors.New("pipeline: a stage recovered from the panic of a later one")

// send passes on an item with r, or else with a clone of the call's receipt.
func (e *emitter[T]) send(token uint32, item T, r Receipt) error {
	if !e.state.CompareAndSwap(token, token|sending) {
		return e.refuse(token)
	}
	returned := false
	defer func() {
		if !returned {
			// The function may have deferred a wait on its context, so the run must
			// not wait for the panic. This error is seen only if that never arrives.
			e.st.record(errUnwound)
		}
		if e.state.Swap(token)&awaited != 0 {
			close(e.sent)
		}
	}()
	if r.isZero() {
		r = e.receipt.Clone()
	}
	err := e.next(item, r)
	if err != nil {
		e.receipt.Clone() // never released: the function may give up on its item, and return nil
	}
	returned = true
	return err
}

// refuse has the sink panic if it still can, since emit is probably being called
// on a goroutine where nothing would recover.
func (e *emitter[T]) refuse(token uint32) error {
	problem := e.misuse("it was called after its function had returned")
	if e.state.Load()&^(sending|awaited) == token {
		problem = e.misuse("it was called while another call was in progress")
	}
	if !e.st.recordPanic(problem) {
		panic(problem)
	}
	return context.Canceled
}

func (e *emitter[T]) misuse(problem string) string {
	return "pipeline: emit of stage " + e.st.node.label() + ": " + problem
}
