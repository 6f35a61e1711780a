package pgsem

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/internal/pgdb"
)

// poolPatience is how long a release waits for the user's pool.
const poolPatience = 50 * time.Millisecond

// call runs a query as one transaction and scans its row. The schema's functions
// must see what was committed while they waited for their lock, so it overrides
// the server's isolation level. BEGIN would do that too, but an error would then
// leave the transaction open.
func call(ctx context.Context, conn *pgx.Conn, query string, args []any, dest ...any) error {
	var batch pgx.Batch
	batch.Queue("SET transaction_isolation = 'read committed'")
	batch.Queue(query, args...).QueryRow(func(row pgx.Row) error { return row.Scan(dest...) })
	return conn.SendBatch(ctx, &batch).Close()
}

// register finds or creates the semaphore's row, and returns its units.
func (s *Semaphore) register(ctx context.Context) (units int64, err error) {
	err = pgdb.RetryConflicts(func() error {
		if err := schema.Ensure(ctx, s.pool); err != nil {
			return err
		}
		return s.pool.QueryRow(ctx, `
			INSERT INTO braid_pgsem.semaphores (name, units) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET name = excluded.name
			RETURNING id, units`, s.name, s.units).Scan(&s.id, &units)
	})
	return units, err
}

// A standing is what the database says of the queue after a change.
type standing struct {
	granted pgtype.Int8    // the last granted token
	lapse   *time.Duration // until a request next expires; nil if nobody waits
}

// enqueue adds a request for n units. The end of ctx stops the wait for a
// connection, but not a statement that has been sent. If an answer is lost and
// the statement repeated, the first request lapses like a dead client's.
func (s *Semaphore) enqueue(ctx context.Context, n int64) (*Lease, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()

	var (
		token pgtype.Int8
		queue standing
		sent  time.Time
	)
	err := pgdb.Retry(ctx, s.ttl, func() error {
		return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.ttl)
			defer cancel()
			sent = time.Now()
			return call(ctx, conn.Conn(), "SELECT * FROM braid_pgsem.enqueue($1, $2, $3, $4)", []any{s.id, s.units, n, s.interval()},
				&token, &queue.granted, &queue.lapse)
		})
	})
	if err != nil {
		return nil, fmt.Errorf("pgsem: acquire %q: %w", s.name, err)
	}
	if !token.Valid {
		return nil, fmt.Errorf("%w: %q no longer has %d", ErrUnitsMismatch, s.name, s.units)
	}
	lease := s.ledger.add(s, token.Int64, sent)
	s.observe(queue)
	return lease, nil
}

// renew extends every live request.
func (s *Semaphore) renew(ctx context.Context, conn *pgx.Conn) error {
	tokens := s.ledger.tokens()
	if len(tokens) == 0 {
		return nil
	}
	// An empty pool may be a closed one, through which nothing could be released.
	if s.pool.Stat().TotalConns() == 0 {
		if err := s.pool.Ping(ctx); err != nil {
			return err
		}
	}
	var (
		renewed []int64
		queue   standing
	)
	sent := time.Now()
	err := call(ctx, conn, "SELECT * FROM braid_pgsem.renew($1, $2, $3)", []any{s.id, tokens, s.interval()},
		&renewed, &queue.granted, &queue.lapse)
	if err != nil {
		return err
	}
	s.ledger.extend(tokens, renewed, sent)
	s.observe(queue)
	return nil
}

func (s *Semaphore) observe(queue standing) {
	s.ledger.grant(queue.granted.Int64)
	if queue.lapse != nil {
		s.keeper.renewWithin(*queue.lapse)
	}
}

// release removes requests. It gives up when they have lapsed anyway.
func (s *Semaphore) release(tokens ...int64) error {
	if len(tokens) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.ttl)
	defer cancel()
	err := pgdb.Retry(ctx, s.ttl, func() error {
		conn, err := s.connectionToRelease(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		return call(ctx, conn.Conn(), "SELECT braid_pgsem.release($1, $2)", []any{s.id, tokens}, nil)
	})
	if err != nil {
		return fmt.Errorf("pgsem: release %q: %w", s.name, err)
	}
	return nil
}

// connectionToRelease does not wait long for the user's pool, whose connections
// may all be with the caller or with those who wait for its units.
func (s *Semaphore) connectionToRelease(ctx context.Context) (*pgxpool.Conn, error) {
	brief, cancel := context.WithTimeout(ctx, poolPatience)
	defer cancel()
	conn, err := s.pool.Acquire(brief)
	if err != nil && brief.Err() != nil {
		return s.spare.Acquire(ctx)
	}
	return conn, err
}

// ownConfig describes a pool of one connection, opened on demand with the
// settings and hooks of the user's pool.
func (s *Semaphore) ownConfig() *pgxpool.Config {
	config := s.pool.Config()
	config.MaxConns, config.MinConns, config.MinIdleConns = 1, 0, 0
	config.MaxConnIdleTime = s.ttl
	config.ConnConfig.ConnectTimeout = max(s.ttl/4, 2*time.Second) // a stuck attempt keeps the only slot
	return config
}

func (s *Semaphore) interval() pgtype.Interval {
	return pgtype.Interval{Microseconds: s.ttl.Microseconds(), Valid: true}
}
