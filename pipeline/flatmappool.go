package pipeline

import (
	"context"
	"sync/atomic"
)

// flatMapWork returns the work of a FlatMap for the worker that has ctx and the job j.
func (p *pool[A, B]) flatMapWork(ctx context.Context, j *job[A]) Func[A, B] {
	var current atomic.Uint32 // the token of the running call, or zero
	send := func(token uint32, b B) error {
		if m := p.st.meter; m != nil {
			m.leave()
			defer m.enter()
		}
		p.out.mu.Lock() // which also keeps apart calls that overlap
		if current.Load() != token {
			p.out.mu.Unlock()
			return p.st.refuseEmit(tooLate)
		}
		err := p.emitEarly(j.seq, j.receipt.Clone(), b)
		if err != nil && current.Load() == token {
			j.receipt.leaveUnfinished() // the function may give up on its item, and return nil
		}
		p.out.mu.Unlock()
		return err
	}
	ring := emitRing[B]{newEmit: func(token uint32) func(B) error {
		return func(b B) error { return send(token, b) }
	}}
	watched := watchedContext{Context: ctx}
	return func(_ context.Context, a A) (none B, _ error) {
		token, emit := ring.next()
		current.Store(token)
		err := expand(&watched, p.flatMap, a, j.receipt, emit)
		if j.receipt.isZero() {
			current.Store(0)
		} else {
			p.out.mu.Lock() // so that no stray emit can clone the receipt after its release
			current.Store(0)
			p.out.mu.Unlock()
		}
		return none, orNoResult(err)
	}
}

// emitEarly delivers a result of a job that is still running, and waits while
// too many are undelivered.
func (p *pool[A, B]) emitEarly(seq uint, r Receipt, b B) error {
	out := p.out
	if err := p.st.ctx.Err(); err != nil {
		return err
	}
	if p.inTurn(seq) {
		out.add(b, r)
	} else {
		p.deliverEarly(seq, b, r)
		p.awaitTurn(seq)
	}
	if out.waiting.len() >= p.cfg.capacity && p.inTurn(seq) {
		out.awaitTake(nil)
	}
	if out.abandoned {
		return context.Canceled
	}
	return nil
}
