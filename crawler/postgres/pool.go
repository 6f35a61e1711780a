package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/internal/pgdb"
	"github.com/braid/braid/sync/semaphore"
)

var errSilent = fmt.Errorf("the database does not answer: %w", os.ErrDeadlineExceeded)

// A workerPool is one worker's connections, under a name by which they can be
// told from others.
//
// A commit may rightly wait for minutes, so no timeout can tell that its
// connection has died in silence. The keeper's statements are quick, and have a
// connection that nothing else takes. When that one fails, the others are given up
// too, as soon as the server is seen not to be working for them, or stays away.
type workerPool struct {
	*pgxpool.Pool
	reads       *semaphore.Semaphore // so that readers leave the worker its connections
	prober      *pgdb.Client
	closeProber func()
	timeout     time.Duration // for a probe

	probing      sync.Mutex // keeps the prober to one connection, and guards the times
	failingSince time.Time  // zero if the latest probe was answered
	suspectUntil time.Time  // connections from before this may be dead; zero if there are none

	mu            sync.Mutex
	generation    context.Context // ends when the connections are given up
	endGeneration context.CancelFunc
}

func newWorkerPool(config *pgxpool.Config, timeout time.Duration) (*workerPool, error) {
	reads := semaphore.New(int64(config.MaxConns))
	config.MaxConns += 3 // to claim, commit and merge
	config.MinConns, config.MinIdleConns = 0, 0
	config.ConnConfig.RuntimeParams["application_name"] = "braid worker " + rand.Text()
	// Under a role's time limits, a refresh that takes longer could never be made,
	// however often it were tried.
	configure := config.AfterConnect
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT set_config(name, '0', false)
			FROM unnest('{statement_timeout, lock_timeout, transaction_timeout}'::text[]) name
			WHERE current_setting(name, true) <> '0'`)
		if err != nil {
			return err
		}
		return configure(ctx, conn)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	p := &workerPool{Pool: pool, reads: reads, timeout: timeout}
	p.prober, p.closeProber = pgdb.Share(pool)
	p.generation, p.endGeneration = context.WithCancel(context.Background())
	return p, nil
}

func (p *workerPool) Close() {
	p.closeProber()
	p.Pool.Close()
}

// attempt runs statements until they end or the connections are given up.
func (p *workerPool) attempt(ctx context.Context, statements func(context.Context) error) error {
	p.mu.Lock()
	generation := p.generation
	p.mu.Unlock()
	attempt, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(generation, cancel)()

	err := statements(attempt)
	if pgdb.IsStandby(err) {
		p.Reset()
	} else if err != nil && attempt.Err() != nil && ctx.Err() == nil {
		err = errSilent
	}
	return err
}

// probe runs quick statements on the keeper's connection.
func (p *workerPool) probe(ctx context.Context, statements func(context.Context, *pgx.Conn) error) error {
	p.probing.Lock()
	defer p.probing.Unlock()
	err := p.prober.Do(ctx, pgdb.Call{Timeout: p.timeout}, func(ctx context.Context, conn *pgx.Conn) error {
		if err := statements(ctx, conn); err != nil || p.suspectUntil.IsZero() {
			return err
		}
		return p.dropSuspects(ctx, conn)
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // a renewal's own timeout is a silence too
	}
	if !pgdb.IsTransient(err) {
		p.failingSince = time.Time{}
		return err
	}
	p.Reset()
	if p.suspectUntil = time.Now(); p.failingSince.IsZero() {
		p.failingSince = p.suspectUntil
	} else if time.Since(p.failingSince) >= p.timeout {
		p.giveUp()
	}
	return err
}

// dropSuspects ends the server's side of the suspect connections that it is
// waiting for. One that was cut in the middle of a commit would keep its locks for
// hours. The others are left to finish, since the server may only have been slow.
func (p *workerPool) dropSuspects(ctx context.Context, conn *pgx.Conn) error {
	var working int
	err := conn.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE CASE WHEN wait_event_type = 'Client' THEN NOT pg_terminate_backend(pid) ELSE true END)
		FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()
			AND backend_start < now() - $1::interval`, time.Since(p.suspectUntil)).Scan(&working)
	if conn.IsClosed() {
		return err
	}
	if working == 0 { // also where the role may not end connections
		p.suspectUntil = time.Time{}
		p.giveUp()
	}
	return nil
}

// giveUp ends the attempts that are under way.
func (p *workerPool) giveUp() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endGeneration()
	p.generation, p.endGeneration = context.WithCancel(context.Background())
}
