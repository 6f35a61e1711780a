package durable

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/braid/braid/pipeline/durable/store"
)

const (
	maxSharedAdd = 16 << 10               // bytes, for a call to share a commit
	maxShareWait = 100 * time.Millisecond // for the commit before, whose connection may have died
)

// An adder lets the small calls of Add that arrive during one commit share the
// next. PostgreSQL's own group commit does not help, as it commits notifications one by one.
// Jobs with IDs go alone, because they may have to wait for a user's transaction.
type adder struct {
	mu     sync.Mutex
	latest *sharedAdd // nil while no commit is in progress
}

// A sharedAdd is one commit. It is guarded by the adder's mutex until it has begun.
type sharedAdd struct {
	calls   []*[]store.Job
	begun   bool
	waiting int                // callers; the last to give up cancels the commit
	cancel  context.CancelFunc // nil for a commit that is its one caller's own
	done    chan struct{}
	err     error
}

func (a *adder) add(ctx context.Context, to store.Queue, jobs []store.Job) error {
	if store.Size(jobs) > maxSharedAdd || slices.ContainsFunc(jobs, func(j store.Job) bool { return j.ID != "" }) {
		return to.Add(ctx, jobs)
	}
	a.mu.Lock()
	s := a.latest
	if s == nil {
		s = &sharedAdd{begun: true, done: make(chan struct{})}
		a.latest = s
		a.mu.Unlock()
		defer a.end(s)
		return to.Add(ctx, jobs)
	}
	if s.begun {
		s = a.startAfter(ctx, s, to)
	}
	s.calls, s.waiting = append(s.calls, &jobs), s.waiting+1
	a.mu.Unlock()

	select {
	case <-s.done:
		return s.err
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	jobs = nil // withdraws them, unless the commit has begun
	if s.waiting--; s.waiting == 0 && s.begun {
		s.cancel()
	}
	return ctx.Err()
}

// startAfter returns a new commit, which gathers calls until previous is done. It needs a.mu.
func (a *adder) startAfter(ctx context.Context, previous *sharedAdd, to store.Queue) *sharedAdd {
	s := &sharedAdd{done: make(chan struct{})}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	a.latest = s
	go func() {
		defer s.cancel()
		defer a.end(s)
		select {
		case <-previous.done:
		case <-time.After(maxShareWait):
		}
		var jobs []store.Job
		a.mu.Lock()
		s.begun = true
		for _, call := range s.calls {
			jobs = append(jobs, *call...)
		}
		a.mu.Unlock()
		if len(jobs) > 0 {
			s.err = to.Add(ctx, jobs)
		}
	}()
	return s
}

func (a *adder) end(s *sharedAdd) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest == s {
		a.latest = nil
	}
	close(s.done)
}
