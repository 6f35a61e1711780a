package pipeline

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/grace"
)

// An outcomeSink is the half of a Consumer that hears what became of items.
type outcomeSink[T any] interface {
	Settle(ctx context.Context, outcomes []Outcome[T]) error
	Close(ctx context.Context) error
}

// A settler tracks leased items, and passes on their outcomes in groups, from a
// goroutine of its own. It closes the outcomeSink as soon as the input has ended and
// every item is settled.
type settler[T any] struct {
	*settlerControl
	st      *stage
	to      outcomeSink[T]
	tracker *tracker[T]

	unreported atomic.Int64 // items, and one more until the input ends

	mu       sync.Mutex
	outcomes []Outcome[T]
	oldest   time.Time // of the outcomes
}

// A grouping says when outcomes are settled: once there are size of them, or the
// first is delay old. While the source has nothing to give, none waits.
type grouping struct {
	size  int
	delay time.Duration
}

// settlerControl is the part of a settler that its source uses, without the type of the items.
type settlerControl struct {
	grouping
	waiting atomic.Int64 // outcomes that are not being settled yet
	urgent  atomic.Bool
	changed chan struct{} // a group may be due
	taken   chan struct{} // a group has left
}

// signal wakes the receiver of a channel with room for one, now or when it next waits.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// setUrgent says whether outcomes are to be settled without waiting for a full group.
func (g *settlerControl) setUrgent(urgent bool) {
	if g.urgent.Load() != urgent {
		g.urgent.Store(urgent)
		signal(g.changed)
	}
}

// awaitRoom keeps the source from outrunning a slow Settle.
func (g *settlerControl) awaitRoom(ctx context.Context) bool {
	for g.waiting.Load() >= 2*int64(g.size) {
		select {
		case <-g.taken:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// startSettler returns a settler on which the caller must call endInput.
func startSettler[T any](st *stage, to outcomeSink[T], g grouping) *settler[T] {
	s := &settler[T]{st: st, to: to, settlerControl: &settlerControl{grouping: g, changed: make(chan struct{}, 1), taken: make(chan struct{}, 1)}}
	s.unreported.Store(1)
	s.tracker = newTracker(st, s.report)
	st.startReporter(func(ctx context.Context, _ <-chan struct{}) { s.run(ctx) })
	return s
}

func (s *settler[T]) admit(item T, upstream Receipt) Receipt {
	s.unreported.Add(1)
	return s.tracker.admit(item, upstream)
}

func (s *settler[T]) endInput() {
	s.unreported.Add(-1)
	s.setUrgent(true)
	signal(s.changed)
}

func (s *settler[T]) report(item T, err error) {
	s.mu.Lock()
	s.outcomes = append(s.outcomes, Outcome[T]{item, err})
	n := len(s.outcomes)
	if s.waiting.Store(int64(n)); n == 1 {
		s.oldest = time.Now()
	}
	last := s.unreported.Add(-1) == 0
	s.mu.Unlock()
	s.st.meter.addQueued(1)
	if n == 1 || n == s.size || last {
		signal(s.changed)
	}
}

// run settles until nothing is left or a call fails. Each call has a grace
// period of its own after ctx has ended, but none follows one that used it up.
func (s *settler[T]) run(ctx context.Context) {
	call, release := grace.Extend(ctx)
	defer s.st.protect(func() {
		defer release()
		for s.unreported.Load() > 0 { // after a failure, which has aborted the run
			<-s.changed
		}
		s.st.failReport(s.to.Close(call))
	})
	s.st.protect(func() {
		timer := time.NewTimer(s.delay)
		var group []Outcome[T]
		for {
			group = s.nextGroup(group, timer)
			release()
			if call, release = grace.Extend(ctx); len(group) == 0 || !s.settle(call, group) {
				return
			}
		}
	})
}

func (s *settler[T]) settle(ctx context.Context, group []Outcome[T]) bool {
	s.st.meter.addQueued(-len(group))
	s.st.meter.enter()
	err := s.to.Settle(ctx, group)
	s.st.meter.leave()
	s.st.failReport(err)
	return err == nil
}

// nextGroup waits for a group that is due, which is empty if there will be no
// more. It reuses the array of the one before.
func (s *settler[T]) nextGroup(previous []Outcome[T], timer *time.Timer) []Outcome[T] {
	clear(previous)
	for {
		s.mu.Lock()
		group, wait := s.outcomes, s.delay-time.Since(s.oldest)
		if s.unreported.Load() == 0 || len(group) >= s.size || len(group) > 0 && (wait <= 0 || s.urgent.Load()) {
			s.outcomes = previous[:0]
			s.waiting.Store(0)
			s.mu.Unlock()
			signal(s.taken)
			return group
		}
		s.mu.Unlock()
		if timer.Stop(); len(group) > 0 {
			timer.Reset(wait)
		}
		select {
		case <-s.changed:
		case <-timer.C:
		}
	}
}
