// Package pgsem provides a k-out-of-l semaphore that processes on any number
// of machines share through PostgreSQL 15 or later.
//
// Requests are served in the order in which they reach the database. Units are
// held as a [Lease], which renews itself. If the holder dies or loses the
// database, the lease's context ends first, and then the units pass on.
//
// State lives in the schema braid_pgsem, which [Open] creates or migrates.
package pgsem

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/internal/pgdb"
)

var (
	// ErrBusy means that [Semaphore.TryAcquire] would have had to wait.
	ErrBusy = errors.New("pgsem: units are not free")
	// ErrTooLarge means that a request is for more units than there are.
	ErrTooLarge = errors.New("pgsem: request is larger than the semaphore")
	// ErrUnitsMismatch means that the database has other units under this name.
	ErrUnitsMismatch = errors.New("pgsem: clients disagree on the units")
	// ErrClosed means that the Semaphore was closed.
	ErrClosed = errors.New("pgsem: closed")
	// ErrLeaseLost means that a lease could not be renewed in time.
	ErrLeaseLost = errors.New("pgsem: lease lost")
)

// An Option configures [Open].
type Option func(*Semaphore)

// TTL sets how long the database keeps a lease, or a place in the queue, that
// is not renewed. The default is 8 s. Clients of one semaphore may differ in
// it. TTL panics if d is under 10 ms.
func TTL(d time.Duration) Option {
	if d < 10*time.Millisecond {
		panic("pgsem: TTL under 10 ms")
	}
	return func(s *Semaphore) { s.ttl = d }
}

// A Semaphore is one client of a named semaphore. It is safe for concurrent use.
type Semaphore struct {
	name  string
	id    string // a UUID
	units int64
	ttl   time.Duration

	client   *client
	requests requests
	listens  atomic.Int64 // how often listening has begun

	mu         sync.Mutex      // orders the start of a call with Close
	open       context.Context // ends at Close
	markClosed context.CancelFunc
	calls      sync.WaitGroup
	closeOnce  func() error
}

// Open joins the semaphore called name, creating it with the given units if it
// is new. If it exists with other units, the error is [ErrUnitsMismatch]. Open
// panics if units is not positive.
//
// The pool lends its settings and hooks, and no call waits for its connections, so
// it may be as busy or as idle as it likes. All the Semaphores of one pool share
// two to five connections of their own, until the last of them is closed. Close
// them before the pool: once that is closed, leases lapse and waiters fail.
//
// Open waits out an outage as [Semaphore.Acquire] does, provided that a Semaphore
// with the same pool and TTL is open. Otherwise it fails without waiting.
func Open(ctx context.Context, pool *pgxpool.Pool, name string, units int64, opts ...Option) (*Semaphore, error) {
	if units <= 0 {
		panic("pgsem: units must be positive")
	}
	s := &Semaphore{name: name, units: units, ttl: 8 * time.Second, requests: requests{byToken: make(map[int64]*Lease)}}
	for _, opt := range opts {
		opt(s)
	}
	var releaseClient func()
	s.client, releaseClient = shareClient(pool, s.ttl)
	if err := s.register(ctx); err != nil {
		releaseClient()
		return nil, err
	}
	stopListening := s.client.db.Listen(s.id, pgdb.Listener{Timeout: s.client.timeout, Notify: s.notified, CatchUp: s.catchUp})
	s.client.awaitListening(ctx)
	s.open, s.markClosed = context.WithCancel(context.Background())
	s.closeOnce = sync.OnceValue(func() error {
		defer releaseClient()
		defer stopListening()
		return s.close()
	})
	return s, nil
}

// Acquire waits for n units. After an error nothing is held; the error is
// ctx.Err() if ctx ended, even where the units were free. ctx has no bearing on
// the lease once it is returned. Acquire panics if n is negative.
//
// Acquire waits out a restart or a failover of the database, and fails if the
// database stays silent or out of reach for longer than the TTL.
func (s *Semaphore) Acquire(ctx context.Context, n int64) (*Lease, error) {
	return s.acquire(ctx, acquireArgs{units: n, mayWait: true})
}

// TryAcquire is like [Semaphore.Acquire], but waits only for the database's
// answer. The error is [ErrBusy] if the units are not free or anybody is waiting,
// and the queue is then as it was.
func (s *Semaphore) TryAcquire(ctx context.Context, n int64) (*Lease, error) {
	return s.acquire(ctx, acquireArgs{units: n})
}

func (s *Semaphore) acquire(ctx context.Context, d acquireArgs) (*Lease, error) {
	if d.units < 0 {
		panic("pgsem: negative units")
	}
	if d.units > s.units {
		return nil, ErrTooLarge
	}
	for d.retryFor = s.ttl; ; {
		lease, err := s.join(ctx, d)
		if err != nil {
			return nil, err
		}
		select {
		case <-lease.granted:
		case <-lease.Context().Done():
		case <-ctx.Done():
		}
		if err := cmp.Or(ctx.Err(), s.client.checkPool()); err != nil {
			s.goCall(func() { _ = lease.Release() }) // if that fails, the place lapses
			return nil, err
		}
		if lease.Context().Err() == nil {
			return lease, nil
		}
		// The place has lapsed, or s is closed, which join reports. If an outage
		// is the reason, it has lasted for the rest of a TTL already.
		d.retryFor = s.ttl * 3 / 8
	}
}

// join takes a place in the queue. The statement outlives ctx, because only its
// answer says what there is to withdraw.
func (s *Semaphore) join(ctx context.Context, d acquireArgs) (*Lease, error) {
	if err := cmp.Or(ctx.Err(), s.client.checkPool()); err != nil {
		return nil, err
	}
	type outcome struct {
		lease *Lease
		err   error
	}
	joined := make(chan outcome)
	s.goCall(func() {
		lease, err := s.enqueue(ctx, d)
		select {
		case joined <- outcome{lease, err}:
		case <-s.open.Done():
		case <-ctx.Done():
			if err == nil {
				_ = lease.Release() // if that fails, the place lapses
			}
		}
	})
	select {
	case o := <-joined:
		if o.err == nil || ctx.Err() == nil && s.open.Err() == nil {
			return o.lease, o.err
		}
	case <-s.open.Done():
	case <-ctx.Done():
	}
	return nil, cmp.Or(ctx.Err(), ErrClosed)
}

// notified handles a notification, which carries the last granted token.
func (s *Semaphore) notified(payload string) {
	if token, err := strconv.ParseInt(payload, 10, 64); err == nil {
		s.requests.grant(token)
	}
}

// catchUp asks for the grants that may have been made while nobody listened.
func (s *Semaphore) catchUp() {
	s.listens.Add(1)
	s.client.markListening()
	if s.requests.anyWaiting() {
		s.client.keeper.RenewWithin(0)
	}
}

// beginCall begins a call that Close waits for, unless s is closed.
func (s *Semaphore) beginCall() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return false
	}
	s.calls.Add(1)
	return true
}

// goCall runs call in a goroutine that Close waits for. Once s is closed it does
// nothing, as Close releases everything.
func (s *Semaphore) goCall(call func()) {
	if s.beginCall() {
		go func() {
			defer s.calls.Done()
			call()
		}()
	}
}

// Close fails waiting calls with [ErrClosed], ends the context of every lease
// and returns its units. It leaves the pool open, and is harmless twice.
func (s *Semaphore) Close() error { return s.closeOnce() }

func (s *Semaphore) close() error {
	s.mu.Lock()
	s.markClosed()
	s.mu.Unlock()
	s.calls.Wait()
	return s.release(s.requests.endAll(ErrClosed)...)
}
