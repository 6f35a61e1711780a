package pipeline

import (
	"context"
	"slices"
	"time"
)

// A Processor is a stage with state and a timer, written as a passive state
// machine. Its methods are called one at a time. An error from any of them
// fails the run.
type Processor[A, B any] interface {
	// Item takes the next item.
	Item(ctx context.Context, a A, emit func(B) error) error

	// Deadline is asked after each call of another method, and says when Expire
	// is next due. The zero time means never.
	Deadline() time.Time

	// Expire is called soon after the deadline has passed, whether the input is
	// busy or silent. Between two calls the stage either delivers an item or
	// takes in those that are waiting, so a deadline may stay in the past.
	Expire(ctx context.Context, now time.Time, emit func(B) error) error

	// Flush emits whatever the processor has kept back, and leaves it with no
	// deadline. It is called when the input has ended. In a loop it is called
	// instead whenever the loop runs dry, and more items may follow.
	Flush(ctx context.Context, emit func(B) error) error
}

// A Holder is a [Processor] that says which items it holds, so that it can follow
// [Track], [Checkpoint] or an [Inbox]. Each item comes with a [Receipt]. The Holder
// keeps that for as long as the item can still affect a result, and then passes
// it to emit with the result, or releases it. Its methods are called as those of
// a Processor are.
type Holder[A, B any] interface {
	Item(ctx context.Context, a A, r Receipt, emit func(B, Receipt) error) error
	Deadline() time.Time
	Expire(ctx context.Context, now time.Time, emit func(B, Receipt) error) error
	Flush(ctx context.Context, emit func(B, Receipt) error) error
}

// A Previewer is a [Processor] or [Holder] that wants to see waiting items before
// it is given them one by one, so as to fetch what they need together. Preview
// must neither change nor keep the slice.
type Previewer[A any] interface{ Preview(items []A) }

// Hold runs a [Holder] as a stage. Each run calls start for a new one. The stages
// before it run on a goroutine of their own.
func Hold[A, B any](s Stream[A], start func() Holder[A, B]) Stream[B] {
	return hold(s, withFunc(declare("Hold", s.node), start).resetReadAhead(), start)
}

// HoldMerged is [Hold] of the [Merge] of streams, for a Holder that must tell a
// silent input from a backlog, or a stop from the end. The streams write to the
// stage's own queue, so every item that they have handed over shows in the [InputQueue].
func HoldMerged[A, B any](streams []Stream[A], start func(*InputQueue[A]) Holder[A, B]) Stream[B] {
	n := withFunc(declareJoin("HoldMerged", streams), start).resetReadAhead()
	return holdMerged(slices.Clone(streams), n, start)
}

// Process runs a [Processor] as a stage. Each run calls start for a new one. The
// stages before it run on a goroutine of their own. It panics after [Track],
// [Checkpoint], [Consume] or an [Inbox]: use [Hold] there.
func Process[A, B any](s Stream[A], start func() Processor[A, B]) Stream[B] {
	n := withFunc(declare("Process", s.node).refuseTracked(), start).resetReadAhead()
	return hold(s, n, func() Holder[A, B] { return &withoutReceipts[A, B]{Processor: start()} })
}

// withoutReceipts makes a Holder of a Processor.
type withoutReceipts[A, B any] struct {
	Processor[A, B]
	emit func(B) error
}

// plain relies on a driver always passing the same emit.
func (p *withoutReceipts[A, B]) plain(emit func(B, Receipt) error) func(B) error {
	if p.emit == nil {
		p.emit = func(b B) error { return emit(b, Receipt{}) }
	}
	return p.emit
}

func (p *withoutReceipts[A, B]) Item(ctx context.Context, a A, _ Receipt, emit func(B, Receipt) error) error {
	return p.Processor.Item(ctx, a, p.plain(emit))
}

func (p *withoutReceipts[A, B]) Expire(ctx context.Context, now time.Time, emit func(B, Receipt) error) error {
	return p.Processor.Expire(ctx, now, p.plain(emit))
}

func (p *withoutReceipts[A, B]) Flush(ctx context.Context, emit func(B, Receipt) error) error {
	return p.Processor.Flush(ctx, p.plain(emit))
}

func (p *withoutReceipts[A, B]) Preview(items []A) {
	if previewer, ok := p.Processor.(Previewer[A]); ok {
		previewer.Preview(items)
	}
}
