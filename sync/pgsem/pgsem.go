// Package pgsem provides a k-out-of-l semaphore that processes on any number
// of machines share through PostgreSQL 15 or later.
//
// Requests are served in the order in which they reach the database. Units are
// held as a [Lease], which renews itself. If the holder dies or loses the
// database, the lease's context ends first, and then the units pass on.
//
// State lives in the schema braid_pgsem, which the first [Open] creates.
package pgsem

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/internal/pgdb"
)

var (
	// ErrTooLarge means that a request is for more units than there are.
	ErrTooLarge = errors.New("pgsem: request is larger than the semaphore")
	// ErrUnitsMismatch means that the database has other units under this name.
	ErrUnitsMismatch = errors.New("pgsem: clients disagree on the units")
	// ErrClosed means that the Semaphore was closed.
	ErrClosed = errors.New("pgsem: closed")
	// ErrLeaseLost means that a lease could not be renewed in time.
	ErrLeaseLost = errors.New("pgsem: lease lost")
)

//go:embed schema.sql
var ddl string

var schema = pgdb.Schema{Name: "braid_pgsem", Version: 1, DDL: ddl}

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
	pool  *pgxpool.Pool
	spare *pgxpool.Pool // for a release when pool is exhausted
	name  string
	id    pgtype.UUID
	units int64
	ttl   time.Duration

	ledger *ledger
	keeper *keeper

	mu      sync.Mutex      // orders the start of a call with Close
	open    context.Context // ends at Close
	shut    context.CancelFunc
	calls   sync.WaitGroup
	closing func() error
}

// Open joins the semaphore called name, creating it with the given units if it
// is new. If it exists with other units, the error is [ErrUnitsMismatch]. Open
// panics if units is not positive.
//
// Acquire and Release borrow a connection from pool for one statement each.
// The Semaphore also opens one of its own with the pool's settings, so that a
// busy pool cannot cost it a lease, and a second if that pool holds up a
// Release. Close the Semaphore before the pool.
func Open(ctx context.Context, pool *pgxpool.Pool, name string, units int64, opts ...Option) (*Semaphore, error) {
	if units <= 0 {
		panic("pgsem: units must be positive")
	}
	s := &Semaphore{pool: pool, name: name, units: units, ttl: 8 * time.Second}
	s.open, s.shut = context.WithCancel(context.Background())
	for _, opt := range opts {
		opt(s)
	}
	s.ledger = newLedger(s.ttl)
	s.closing = sync.OnceValue(s.close)

	actual, err := s.register(ctx)
	if err == nil && actual != units {
		return nil, fmt.Errorf("%w: %q has %d, not %d", ErrUnitsMismatch, name, actual, units)
	}
	if err == nil {
		err = s.connect(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("pgsem: open %q: %w", name, err)
	}
	return s, nil
}

func (s *Semaphore) connect(ctx context.Context) (err error) {
	if s.spare, err = pgxpool.NewWithConfig(ctx, s.ownConfig()); err != nil {
		return err
	}
	if s.keeper, err = startKeeper(ctx, s); err != nil {
		s.spare.Close()
	}
	return err
}

// Acquire waits for n units. After an error nothing is held; the error is
// ctx.Err() if ctx ended, even where the units were free. ctx has no bearing on
// the lease once it is returned. Acquire panics if n is negative.
//
// Acquire waits out a database restart, and fails if the database stays out of
// reach for longer than the TTL.
func (s *Semaphore) Acquire(ctx context.Context, n int64) (*Lease, error) {
	if n < 0 {
		panic("pgsem: negative units")
	}
	if n > s.units {
		return nil, ErrTooLarge
	}
	for {
		lease, err := s.join(ctx, n)
		if err != nil {
			return nil, err
		}
		select {
		case <-lease.granted:
		case <-lease.ctx.Done():
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			s.start(func() { _ = lease.Release() }) // if that fails, the place lapses
			return nil, err
		}
		if lease.Context().Err() == nil {
			return lease, nil
		}
		// The place lapsed, or s is closed, which join reports.
	}
}

// join takes a place in the queue. The statement outlives ctx, because only its
// answer says what there is to withdraw.
func (s *Semaphore) join(ctx context.Context, n int64) (*Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	type outcome struct {
		lease *Lease
		err   error
	}
	joined := make(chan outcome)
	s.start(func() {
		lease, err := s.enqueue(ctx, n)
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

// start runs call in a goroutine that Close waits for. Once s is closed it does
// nothing, as Close releases everything.
func (s *Semaphore) start(call func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() == nil {
		s.calls.Go(call)
	}
}

// Close fails waiting calls with [ErrClosed], ends the context of every lease
// and returns its units. It leaves the pool open, and is harmless twice.
func (s *Semaphore) Close() error { return s.closing() }

func (s *Semaphore) close() error {
	defer s.spare.Close()
	s.mu.Lock()
	s.shut()
	s.mu.Unlock()
	s.calls.Wait()
	<-s.keeper.done
	return s.release(s.ledger.endAll(ErrClosed)...)
}
