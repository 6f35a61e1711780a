package pgsem

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/braid/braid/internal/lease"
)

// A request names a place in a semaphore's queue, waiting or granted.
type request struct {
	sem   *Semaphore
	token int64
}

// requests is a Semaphore's view of its own places in the queue. It does no I/O.
// A place is in it until it is lost, or somebody has undertaken to release it.
type requests struct {
	mu      sync.Mutex
	byToken map[int64]*Lease
	waiting []*Lease // by token
	granted int64    // every request up to this token is granted or gone
}

func (r *requests) add(kept *lease.Lease[request]) *Lease {
	l := &Lease{request: kept.Key(), kept: kept, granted: make(chan struct{})}
	r.mu.Lock()
	defer r.mu.Unlock()
	l.unwatch = context.AfterFunc(kept.Context(), func() {
		if errors.Is(kept.Err(), ErrLeaseLost) { // its holder need not call Release
			r.remove(l)
		}
	})
	r.byToken[l.token] = l
	at, _ := r.indexOf(l.token)
	r.waiting = slices.Insert(r.waiting, at, l)
	r.wake() // the notification may have overtaken the answer
	return l
}

func (r *requests) remove(l *Lease) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byToken, l.token)
	if at, ok := r.indexOf(l.token); ok {
		r.waiting = slices.Delete(r.waiting, at, at+1)
	}
}

// lose ends a request that the database no longer has.
func (r *requests) lose(token int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.byToken[token]; l != nil {
		l.kept.End(ErrLeaseLost)
	}
}

// endAll ends every request, and returns their tokens in order.
func (r *requests) endAll(cause error) []int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.byToken {
		l.unwatch()
		l.kept.End(cause)
	}
	tokens := slices.Sorted(maps.Keys(r.byToken))
	r.byToken, r.waiting = nil, nil
	return tokens
}

// grant wakes the waiters up to a token.
func (r *requests) grant(token int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.granted = max(r.granted, token)
	r.wake()
}

func (r *requests) lastGranted() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.granted
}

// rewind forgets the grants after a token. A crash or a failover has undone them,
// and their tokens may go to requests that have to wait.
func (r *requests) rewind(token int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.granted = min(r.granted, token)
}

func (r *requests) anyWaiting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.waiting) > 0
}

func (r *requests) wake() {
	for len(r.waiting) > 0 && r.waiting[0].token <= r.granted {
		close(r.waiting[0].granted)
		r.waiting[0] = nil
		r.waiting = r.waiting[1:]
	}
}

func (r *requests) indexOf(token int64) (int, bool) {
	return slices.BinarySearchFunc(r.waiting, token, func(l *Lease, token int64) int { return cmp.Compare(l.token, token) })
}
