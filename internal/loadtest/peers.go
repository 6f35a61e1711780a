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
