package pgsem

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// A ledger is a client's view of its own requests, waiting and granted. It does
// no I/O, so a lease ends on time whatever the database is doing.
//
// A lease is in live exactly until its context ends. Its deadline counts from
// when the statement that set its expiry was sent, so the database still has
// every live lease.
type ledger struct {
	trust time.Duration // the TTL, less a margin for late timers and clock rates

	mu      sync.Mutex
	live    map[int64]*Lease
	waiting []*Lease // by token
	granted int64    // every request up to this token is granted or gone
}

func newLedger(ttl time.Duration) *ledger {
	return &ledger{trust: ttl - ttl/10, live: make(map[int64]*Lease)}
}

// add records a request made by a statement sent at the given time.
func (g *ledger) add(sem *Semaphore, token int64, sent time.Time) *Lease {
	l := &Lease{sem: sem, token: token, granted: make(chan struct{}), deadline: sent.Add(g.trust)}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())

	g.mu.Lock()
	defer g.mu.Unlock()
	l.timer = time.AfterFunc(time.Until(l.deadline), func() { g.expire(l) })
	g.live[token] = l
	at, _ := g.place(token)
	g.waiting = slices.Insert(g.waiting, at, l)
	g.wake() // the notification may have overtaken the answer
	return l
}

// grant wakes the waiters up to a token.
func (g *ledger) grant(token int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.granted = max(g.granted, token)
	g.wake()
}

func (g *ledger) wake() {
	for len(g.waiting) > 0 && g.waiting[0].token <= g.granted {
		close(g.waiting[0].granted)
		g.waiting[0] = nil
		g.waiting = g.waiting[1:]
	}
}

func (g *ledger) place(token int64) (int, bool) {
	return slices.BinarySearchFunc(g.waiting, token, func(l *Lease, token int64) int { return cmp.Compare(l.token, token) })
}

func (g *ledger) tokens() []int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.live))
}

// extend records the answer to a renewal of asked, sent at the given time.
func (g *ledger) extend(asked, renewed []int64, sent time.Time) {
	slices.Sort(renewed)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, token := range asked {
		l := g.live[token]
		if l == nil {
			continue
		}
		if _, ok := slices.BinarySearch(renewed, token); !ok {
			g.remove(l, ErrLeaseLost)
			continue
		}
		l.deadline = sent.Add(g.trust)
		l.timer.Reset(time.Until(l.deadline))
	}
}

// expire ends l if it is past its deadline.
func (g *ledger) expire(l *Lease) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !time.Now().Before(l.deadline) {
		g.remove(l, ErrLeaseLost)
	}
}

// end ends l, and reports whether it was live.
func (g *ledger) end(l *Lease, cause error) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.remove(l, cause)
}

// endAll ends every live lease and returns their tokens.
func (g *ledger) endAll(cause error) (tokens []int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = nil
	for token, l := range g.live {
		tokens = append(tokens, token)
		g.remove(l, cause)
	}
	return tokens
}

func (g *ledger) remove(l *Lease, cause error) bool {
	if g.live[l.token] != l {
		return false
	}
	delete(g.live, l.token)
	if at, ok := g.place(l.token); ok {
		g.waiting = slices.Delete(g.waiting, at, at+1)
	}
	l.timer.Stop()
	l.cancel(cause)
	return true
}
