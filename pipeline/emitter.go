package pipeline

import (
	"context"
	"sync/atomic"
)

// An emitRing hands out a few emit functions in turn, one to each call of a user's
// function. Each has a token, by which an emit that was kept from an earlier call
// is recognised. A new function for each call would cost an allocation.
type emitRing[T any] struct {
	newEmit func(token uint32) func(T) error
	emits   [8]func(T) error
	calls   uint32
}

// The low bits of a token are free for an emitter's state. No token is zero.
const (
	sending = 1 << iota // emit is running
	awaited             // the function has returned in the middle of a send
	firstToken
)

func (r *emitRing[T]) next() (uint32, func(T) error) {
	turn := r.calls % uint32(len(r.emits))
	r.calls++
	token := firstToken * (turn + 1)
	if r.emits[turn] == nil {
		r.emits[turn] = r.newEmit(token)
	}
	return token, r.emits[turn]
}

// An emitter stands between a user's function and the stages after it, which
// expect one call at a time, and only while that function runs. Any other use
// of emit aborts the run with a panic.
type emitter[T any] struct {
	st      *stage
	next    emitFunc[T]
	ring    emitRing[T]
	token   uint32  // of the latest call
	receipt Receipt // of the item that the function was given

	// state is zero between calls of the function. During one, it is that call's
	// token and the bits above. Whoever has set sending may use next and receipt.
	state atomic.Uint32
	sent  chan struct{} // closed if awaited is set
}

func newEmitter[T any](st *stage, next emitFunc[T]) *emitter[T] {
	e := &emitter[T]{st: st, next: unmetered(st.meter, next)}
	e.ring.newEmit = func(token uint32) func(T) error {
		return func(item T) error { return e.send(token, item, Receipt{}) }
	}
	return e
}

// open returns the emit for a call of the function, after which close must follow.
func (e *emitter[T]) open() func(T) error {
	token, emit := e.ring.next()
	e.openAs(token)
	return emit
}

func (e *emitter[T]) openAs(token uint32) {
	e.token = token
	e.state.Store(token)
}

// close ends a call of the function. If another goroutine is still in emit, it
// aborts the run and waits for that.
func (e *emitter[T]) close() {
	for !e.state.CompareAndSwap(e.token, 0) {
		_ = e.st.refuseEmit("its function returned while it was in use")
		e.sent = make(chan struct{})
		if e.state.CompareAndSwap(e.token|sending, e.token|sending|awaited) {
			<-e.sent
		}
	}
}

// send passes on an item with r, or else with a clone of the call's receipt.
func (e *emitter[T]) send(token uint32, item T, r Receipt) error {
	if !e.state.CompareAndSwap(token, token|sending) {
		if e.state.Load()&^(sending|awaited) == token {
			return e.st.refuseEmit("it was called while another call was in progress")
		}
		return e.st.refuseEmit(tooLate)
	}
	returned := false
	defer func() {
		e.st.abortUnless(returned)
		if e.state.Swap(token)&awaited != 0 {
			close(e.sent)
		}
	}()
	if r.isZero() {
		r = e.receipt.Clone()
	}
	err := e.next(item, r)
	if err != nil {
		e.receipt.leaveUnfinished() // the function may give up on its item, and return nil
	}
	returned = true
	return err
}

const tooLate = "it was called after its function had returned"

// refuseEmit has the sink panic if it still can, since emit is probably being
// called on a goroutine where nothing would recover.
func (st *stage) refuseEmit(problem string) error {
	message := "pipeline: emit of stage " + st.node.label() + ": " + problem
	if !st.recordPanic(message) {
		panic(message)
	}
	return context.Canceled
}
