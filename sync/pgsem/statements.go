package pgsem

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/braid/braid/internal/pgdb"
)

// minOpenTimeout allows for connecting and for creating the schema, however short the TTL.
const minOpenTimeout = 3 * time.Second

// register finds or creates the schema and the semaphore, and sets s.id.
func (s *Semaphore) register(ctx context.Context) error {
	var units int64
	db := s.client.db.Querier(pgdb.Call{Timeout: max(s.client.timeout, minOpenTimeout)})
	try := func() error {
		if err := schema.Ensure(ctx, db); err != nil {
			return err
		}
		return db.QueryRow(ctx, "SELECT sem::text, total FROM braid_pgsem.register($1, $2)", s.name, s.units).Scan(&s.id, &units)
	}
	err := try()
	if pgdb.IsTransient(err) {
		// Until an Open has succeeded the address may be wrong, and gets only a second
		// try, in case a connection that another client opened has died since.
		if s.client.beforeListening.Err() == nil {
			err = try()
		} else {
			err = pgdb.Retry(ctx, s.ttl, try)
		}
	}
	if err != nil {
		return fmt.Errorf("pgsem: open %q: %w", s.name, err)
	}
	if units != s.units {
		return fmt.Errorf("%w: %q has %d, not %d", ErrUnitsMismatch, s.name, units, s.units)
	}
	return nil
}

// acquireArgs are what a caller asks for.
type acquireArgs struct {
	units    int64
	mayWait  bool          // for other holders
	retryFor time.Duration // how long to keep trying a database that is out of reach
}

// A queueStatus is what the database says of a queue after a change, in columns or as JSON.
type queueStatus struct {
	Granted pgtype.Int8    // the last granted token
	Lapse   *time.Duration // no request expires sooner; nil if nobody waits
}

// applyStatus wakes the waiters that are granted. If any is left, it plans a renewal for
// when a holder may lapse, since the database announces no lapse by itself.
func (s *Semaphore) applyStatus(queue queueStatus) {
	s.requests.grant(queue.Granted.Int64)
	if queue.Lapse != nil && s.requests.anyWaiting() {
		s.client.keeper.RenewWithin(*queue.Lapse)
	}
}

// enqueue adds a request. The end of ctx stops the wait for a connection, but not
// a statement that has been sent. One whose answer is lost is sent again, and
// then finds the request that it may have added.
func (s *Semaphore) enqueue(ctx context.Context, d acquireArgs) (*Lease, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()

	var (
		token           pgtype.Int8
		queue           queueStatus
		sent            time.Time
		grantedWhenSent int64
	)
	c, nonce, listens := s.client, rand.Int64(), s.listens.Load()
	err := pgdb.Retry(ctx, d.retryFor, func() error {
		return c.db.Do(ctx, pgdb.Call{Timeout: c.timeout, Finish: true}, func(ctx context.Context, conn *pgx.Conn) error {
			sentBefore := !sent.IsZero()
			sent, grantedWhenSent = c.keeper.Now(), s.requests.lastGranted()
			return conn.QueryRow(ctx, "SELECT * FROM braid_pgsem.enqueue($1, $2, $3, $4, $5, $6, $7)",
				s.id, s.units, d.units, c.interval(), d.mayWait, nonce, sentBefore).Scan(&token, &queue.Granted, &queue.Lapse)
		})
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("pgsem: acquire %q: %w", s.name, err)
	case !queue.Granted.Valid:
		return nil, fmt.Errorf("%w: %q no longer has %d", ErrUnitsMismatch, s.name, s.units)
	case !token.Valid:
		return nil, ErrBusy
	}
	rewound := queue.Granted.Int64 < grantedWhenSent
	if rewound {
		s.requests.rewind(queue.Granted.Int64)
	}
	lease := s.requests.add(c.keeper.Hold(request{s, token.Int64}, sent))
	s.applyStatus(queue)
	missed := rewound || s.listens.Load() != listens // a grant was forgotten, or catchUp did not see this waiter
	if missed && token.Int64 > queue.Granted.Int64 {
		c.keeper.RenewWithin(0)
	}
	return lease, nil
}

// release removes requests, given in order. It gives up when they have lapsed anyway.
func (s *Semaphore) release(tokens ...int64) error {
	if len(tokens) == 0 {
		return nil
	}
	ctx := context.Background()
	db := s.client.db.Querier(pgdb.Call{Timeout: s.client.timeout})
	err := pgdb.Retry(ctx, s.ttl, func() error {
		_, err := db.Exec(ctx, "SELECT braid_pgsem.release($1, $2)", s.id, tokens)
		return err
	})
	if err != nil {
		return fmt.Errorf("pgsem: release %q: %w", s.name, err)
	}
	return nil
}
