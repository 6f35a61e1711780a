package loadtest

import (
	"context"
	"sync"
	"testing"

	"golang.org/x/sync/semaphore"
)

// Send is the cancellable send that a user of plain channels writes.
func Send[T any](ctx context.Context, c chan<- T, v T) error {
	select {
	case c <- v:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Receive is the cancellable receive that a user of plain channels writes.
func Receive[T any](ctx context.Context, c <-chan T) (v T, err error) {
	select {
	case v = <-c:
		return v, nil
	case <-ctx.Done():
		return v, ctx.Err()
	}
}

// Selectable gives x/sync's semaphore what a ticket has: a wait that is a select
// case. That takes a goroutine, unless the units are free.
type Selectable struct {
	*semaphore.Weighted
	held chan error // closed
}

// NewSelectable returns a Selectable of n units.
func NewSelectable(n int64) Selectable {
	s := Selectable{semaphore.NewWeighted(n), make(chan error)}
	close(s.held)
	return s
}

// Acquire selects on the acquisition and ctx, which must not end.
func (s Selectable) Acquire(ctx context.Context, n int64) error {
	outcome := s.held
	if !s.TryAcquire(n) {
		waited := make(chan error, 1)
		go func() { waited <- s.Weighted.Acquire(ctx, n) }()
		outcome = waited
	}
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A Weighted is a semaphore with x/sync's signatures.
type Weighted interface {
	Acquire(ctx context.Context, n int64) error
	Release(n int64)
}

// Check stops a benchmark on an error. It is small enough to inline.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// UncontendedPeers benchmarks the usual ways to take and free an exclusive lock
// that nobody else wants.
func UncontendedPeers(b *testing.B) {
	b.Run("xsync", func(b *testing.B) {
		s, ctx := semaphore.NewWeighted(1), b.Context()
		for b.Loop() {
			Check(s.Acquire(ctx, 1))
			s.Release(1)
		}
	})
	b.Run("channel", func(b *testing.B) {
		c, ctx := make(chan struct{}, 1), b.Context()
		for b.Loop() {
			Check(Send(ctx, c, struct{}{}))
			<-c
		}
	})
	b.Run("ref-mutex", func(b *testing.B) {
		var mu sync.Mutex
		for b.Loop() {
			mu.Lock()
			mu.Unlock() //nolint:staticcheck // the empty section is what is timed
		}
	})
}
