package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/internal/pgdb"
)

var errSilent = fmt.Errorf("the database does not answer: %w", os.ErrDeadlineExceeded)

// A workerPool is one worker's connections, under a name by which they can be
// told from others.
//
// A commit may rightly wait for minutes, so no timeout can tell that its
// connection has died in silence. The keeper's statements are quick, and have a
// connection that nothing else takes. When that one fails, all are given up.
type workerPool struct {
	*pgxpool.Pool
	prober      *pgdb.Client
	closeProber func()
	timeout     time.Duration // for a probe

	probing   sync.Mutex // keeps the prober to one connection
	abandoned time.Time  // when the others were given up; zero once the server has dropped them too

	mu         sync.Mutex
	generation context.Context // ends when the connections are given up
	giveUp     context.CancelFunc
}

func newWorkerPool(config *pgxpool.Config, timeout time.Duration) (*workerPool, error) {
	config.MaxConns = 3 // to claim, commit and merge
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
	p := &workerPool{Pool: pool, timeout: timeout}
	p.prober, p.closeProber = pgdb.Share(pool)
	p.generation, p.giveUp = context.WithCancel(context.Background())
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
	return p.prober.Do(ctx, pgdb.Call{Timeout: p.timeout}, func(ctx context.Context, conn *pgx.Conn) error {
		err := statements(ctx, conn)
		if err == nil && !p.abandoned.IsZero() {
			p.dropAbandoned(ctx, conn)
		}
		if conn.IsClosed() && !errors.Is(context.Cause(ctx), context.Canceled) {
			p.abandon()
		}
		return err
	})
}

func (p *workerPool) abandon() {
	p.Reset()
	p.abandoned = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.giveUp()
	p.generation, p.giveUp = context.WithCancel(context.Background())
}

// dropAbandoned ends the server's side of the connections that were given up.
// One that was cut in the middle of a commit would keep its locks for hours.
func (p *workerPool) dropAbandoned(ctx context.Context, conn *pgx.Conn) {
	_, err := conn.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()
			AND backend_start < now() - $1::interval`, time.Since(p.abandoned))
	if !pgdb.IsTransient(err) && ctx.Err() == nil { // or the next probe tries again
		p.abandoned = time.Time{}
	}
}
