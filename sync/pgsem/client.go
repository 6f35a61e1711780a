package pgsem

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/puddle/v2"

	"github.com/braid/braid/internal/lease"
	"github.com/braid/braid/internal/pgdb"
)

var errPoolClosed = fmt.Errorf("pgsem: %w", puddle.ErrClosedPool)

// A client is what the semaphores of one pool and TTL share: their connections,
// and a keeper that renews all their requests in one statement.
type client struct {
	pool    *pgxpool.Pool
	db      *pgdb.Client
	keeper  *lease.Keeper[request]
	ttl     time.Duration
	timeout time.Duration // for an answer, before another connection is tried

	beforeListening context.Context // ends when listening first begins, or has been waited for in vain
	markListening   context.CancelFunc

	poolClosed atomic.Bool // as of the latest renewal
}

type clientKey struct {
	pool *pgxpool.Pool
	ttl  time.Duration
}

var clients pgdb.Registry[clientKey, *client]

func shareClient(pool *pgxpool.Pool, ttl time.Duration) (c *client, release func()) {
	return clients.Use(clientKey{pool, ttl}, func() (*client, func()) {
		db, releaseDB := pgdb.Share(pool)
		// A quarter of the TTL leaves time for more tries, but a healthy server may take 250 ms.
		c := &client{pool: pool, db: db, ttl: ttl, timeout: min(max(ttl/4, 250*time.Millisecond), ttl, 10*time.Second)}
		c.beforeListening, c.markListening = context.WithCancel(context.Background())
		c.keeper = lease.NewKeeper(lease.Config[request]{TTL: ttl, Renew: c.renew, Lost: ErrLeaseLost})
		return c, func() {
			c.keeper.Stop(ErrClosed)
			releaseDB()
		}
	})
}

// awaitListening lets the first Open return with both of its connections made,
// which a server that fills up later cannot take away.
func (c *client) awaitListening(ctx context.Context) {
	select {
	case <-c.beforeListening.Done():
	case <-ctx.Done():
	case <-time.After(min(c.timeout, time.Second)):
		c.markListening() // until it listens, renewals wake the waiters
	}
}

// renew extends requests. It also reads how their queues stand, which makes up
// for any notification that was missed.
func (c *client) renew(ctx context.Context, requests []request) (kept []request, err error) {
	if isClosed(ctx, c.pool) {
		c.poolClosed.Store(true)
		return nil, errPoolClosed
	}
	ids, tokens := make([]string, len(requests)), make([]int64, len(requests))
	for i, r := range requests {
		ids[i], tokens[i] = r.sem.id, r.token
	}
	var answers map[string]struct {
		Renewed []int64 // in order
		queueStatus
	}
	err = c.db.Querier(pgdb.Call{Timeout: c.timeout, Urgent: true}).QueryRow(ctx,
		"CALL braid_pgsem.renew_all($1::text[]::uuid[], $2, $3, NULL)", ids, tokens, c.interval()).Scan(&answers)
	if err != nil {
		return nil, err
	}
	for _, r := range requests {
		a := answers[r.sem.id]
		if _, ok := slices.BinarySearch(a.Renewed, r.token); ok {
			kept = append(kept, r)
		} else {
			r.sem.requests.lose(r.token) // first, or the status would make it seem granted
		}
	}
	for _, r := range kept {
		r.sem.applyStatus(answers[r.sem.id].queueStatus)
	}
	return kept, nil
}

func (c *client) interval() pgtype.Interval {
	return pgtype.Interval{Microseconds: c.ttl.Microseconds(), Valid: true}
}

// checkPool fails if the pool is known to be closed, so that nothing would be renewed.
func (c *client) checkPool() error {
	if c.poolClosed.Load() {
		return errPoolClosed
	}
	return nil
}

// isClosed reports whether the program is done with a pool. Only an attempt to use
// it can tell. A closed pool is empty and refuses at once, whereas an open one goes
// on connecting in the background.
func isClosed(ctx context.Context, pool *pgxpool.Pool) bool {
	if pool.Stat().TotalConns() > 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	return errors.Is(pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { return nil }), puddle.ErrClosedPool)
}
