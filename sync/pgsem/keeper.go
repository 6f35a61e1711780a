package pgsem

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/internal/pgdb"
)

// A keeper is the goroutine that listens for grants and renews a client's
// requests, on a connection of its own. A renewal also reads the queue's
// standing, which makes up for notifications missed while disconnected.
type keeper struct {
	sem    *Semaphore
	source *pgxpool.Pool // of one connection: only a pool runs the user's connection hooks
	period time.Duration
	done   chan struct{}

	mu        sync.Mutex
	due       time.Time          // of the next renewal
	interrupt context.CancelFunc // ends the current wait for notifications
}

func startKeeper(ctx context.Context, s *Semaphore) (*keeper, error) {
	config := s.ownConfig()
	config.ConnConfig.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) {
		if token, err := strconv.ParseInt(n.Payload, 10, 64); err == nil && n.Channel == s.id.String() {
			s.ledger.grant(token)
		}
	}
	// This handler ends a wait and leaves the connection usable.
	config.ConnConfig.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.DeadlineContextWatcherHandler{Conn: conn.Conn()}
	}
	source, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	k := &keeper{sem: s, source: source, period: s.ttl / 4, done: make(chan struct{}), interrupt: func() {}}
	k.due = time.Now().Add(k.period)
	conn, err := k.connect(ctx)
	if err != nil {
		source.Close()
		return nil, err
	}
	go k.run(s.open, conn)
	return k, nil
}

func (k *keeper) connect(ctx context.Context) (*pgx.Conn, error) {
	pooled, err := k.source.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{k.sem.id.String()}.Sanitize()); err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

// run keeps trying whatever goes wrong. The ledger ends the leases meanwhile.
func (k *keeper) run(ctx context.Context, conn *pgx.Conn) {
	defer close(k.done)
	defer k.source.Close()
	for {
		if conn != nil {
			k.serve(ctx, conn)
			hangUp(conn)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(k.period/8, 250*time.Millisecond)):
		}
		attempt, cancel := context.WithTimeout(ctx, k.period)
		conn, _ = k.connect(attempt)
		cancel()
		k.renewWithin(0)
	}
}

// serve returns when ctx ends or conn fails.
func (k *keeper) serve(ctx context.Context, conn *pgx.Conn) {
	for ctx.Err() == nil {
		k.mu.Lock()
		due := !time.Now().Before(k.due)
		if due {
			k.due = time.Now().Add(k.period)
		}
		wait, interrupt := context.WithDeadline(ctx, k.due)
		k.interrupt = interrupt
		k.mu.Unlock()

		if due && k.renew(ctx, conn) != nil {
			interrupt()
			return
		}
		for conn.PgConn().WaitForNotification(wait) == nil {
		}
		failed := wait.Err() == nil
		interrupt()
		if failed {
			return
		}
	}
}

// renew gives up on a silent connection while there is still time for another.
func (k *keeper) renew(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, k.period*3/2)
	defer cancel()
	return pgdb.RetryConflicts(func() error { return k.sem.renew(ctx, conn) })
}

// renewWithin brings the next renewal forward.
func (k *keeper) renewWithin(d time.Duration) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if due := time.Now().Add(d); due.Before(k.due) {
		k.due = due
		k.interrupt()
	}
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed even if the goodbye fails
}
