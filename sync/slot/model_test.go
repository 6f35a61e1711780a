package slot_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/sync/slot"
)

// model is the slot as a value and a list of requests.
type model struct {
	value    int // 0 while empty
	closed   bool
	requests []*request // oldest first
}

type request struct {
	put, answered bool
	value         int // to put, or that was taken
	err           error

	// The real one is a turn, or a call.
	turn  *slot.Turn[int]
	call  *modeltest.Call
	taken int
}

func (r *request) holdsBuffer() bool { return r.turn != nil && r.answered && r.err == nil }

func (m *model) refuses(r *request) bool { return m.closed && (r.put || m.value == 0) }

func (m *model) move(r *request) {
	if r.put {
		m.value = r.value
	} else {
		r.value, m.value = m.value, 0
	}
}

func (m *model) settle() {
	for _, r := range m.requests {
		switch {
		case r.answered:
			continue
		case m.refuses(r):
			r.err = slot.ErrClosed
		case r.put != (m.value == 0) || slices.ContainsFunc(m.requests, (*request).holdsBuffer):
			continue
		case r.turn == nil:
			m.move(r)
		}
		r.answered = true
		m.settle()
	}
}

// twins is a slot and its model.
type twins struct {
	*modeltest.Script
	real *slot.Slot[int]
	model
}

func (p *twins) ask(r *request, selecting bool) {
	switch {
	case selecting && r.put:
		r.turn = p.real.RequestPut()
	case selecting:
		r.turn = p.real.RequestTake()
	case r.put:
		r.call = p.Start(func(ctx context.Context) error { return p.real.Put(ctx, r.value) })
	default:
		r.call = p.Start(func(ctx context.Context) (err error) {
			r.taken, err = p.real.Take(ctx)
			return err
		})
	}
	p.requests = append(p.requests, r)
}

func (p *twins) drop(r *request) {
	if r.turn != nil {
		r.turn.Release()
	} else {
		modeltest.Agree(p.Script, "cancelled call", r.call.Settle(), context.Canceled)
	}
	p.requests = slices.DeleteFunc(p.requests, func(other *request) bool { return other == r })
}

func (p *twins) commit(r *request) {
	buffer, _ := r.turn.Buffer()
	if r.put {
		*buffer = r.value
	} else {
		modeltest.Agree(p.Script, "buffer", *buffer, p.value)
	}
	if p.refuses(r) {
		r.err = slot.ErrClosed
	} else {
		p.move(r)
	}
	modeltest.Agree(p.Script, "Commit", r.turn.Commit(), r.err)
	p.drop(r)
}

// compare also forgets the requests that are over.
func (p *twins) compare() {
	p.settle()
	got := p.real.Stats()
	modeltest.Agree(p.Script, "Full", got.Full, p.value != 0)
	p.AgreeOnWaits(got.Waiting, got.Waits, got.Waited, modeltest.Count(p.requests, func(r *request) bool { return !r.answered }))
	p.requests = slices.DeleteFunc(p.requests, func(r *request) bool {
		if r.turn != nil {
			modeltest.Agree(p.Script, "ready", modeltest.IsClosed(r.turn.Ready()), r.answered)
			if r.answered {
				_, err := r.turn.Buffer()
				modeltest.Agree(p.Script, "Buffer", err, r.err)
			}
			return r.err != nil
		}
		modeltest.Agree(p.Script, "returned", modeltest.IsClosed(r.call.Done()), r.answered)
		if r.answered {
			modeltest.Agree(p.Script, "error", r.call.Settle(), r.err)
			if !r.put {
				modeltest.Agree(p.Script, "taken", r.taken, r.value)
			}
		}
		return r.answered
	})
}

func TestAgreesWithModel(t *testing.T) {
	modeltest.Check(t, func(s *modeltest.Script) {
		p, selecting, step := &twins{Script: s, real: slot.New[int]()}, s.Forms(), 0
		s.Play(func() []modeltest.Action {
			step++
			actions := []modeltest.Action{
				{Name: "put", Do: func() { p.ask(&request{put: true, value: step}, selecting()) }},
				{Name: "take", Do: func() { p.ask(&request{}, selecting()) }},
			}
			for i, r := range p.requests {
				actions = append(actions, modeltest.Action{Name: fmt.Sprint("release or cancel #", i), Do: func() { p.drop(r) }})
				if r.holdsBuffer() {
					actions = append(actions, modeltest.Action{Name: "commit", Do: func() { p.commit(r) }})
				}
			}
			if s.MayEnd() {
				actions = append(actions, modeltest.Action{Name: "close", Do: func() { p.real.Close(); p.closed = true }})
			}
			return actions
		}, p.compare)
	})
}
