// Package postgres keeps the queues of package durable in PostgreSQL 15 or
// later, for any number of processes on any number of machines.
//
// Everything is in the schema braid_durable. Calls such as Add and Counts use the
// pool that the store was given. Workers use up to five further connections with
// the pool's settings, so that a busy pool costs no lease.
package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/internal/pgdb"
	"github.com/braid/braid/pipeline/durable/store"
)

const (
	workerPatience = 10 * time.Minute // with an outage, before a run fails
	callerPatience = 2 * time.Second  // enough to replace the connections that a restart broke
	silenceLimit   = 15 * time.Second // for the answer to one of a worker's calls
)

// settings leaves the planner only the plans that the functions were written
// for. The statistics of a queue are always out of date, and a plan made while
// it was empty would read the whole table for ever after.
const settings = `SET search_path = braid_durable, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off
	SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off`

var (
	//go:embed tables.sql
	tables string
	//go:embed functions.sql
	functions string

	schema = pgdb.Schema{Name: "braid_durable", Version: 1, DDL: tables + strings.ReplaceAll(functions, "$settings", settings)}
)

// A Store is a [store.Store]. It is safe for concurrent use.
type Store struct {
	pool    *pgxpool.Pool
	client  *pgdb.Client
	release func()

	open  context.Context
	close context.CancelFunc
	calls sync.RWMutex // shared by the calls on client, which Close must wait for
}

// Open creates the store's schema if it is missing. It refuses a schema of
// another format version, and leaves it as it is.
func Open(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	if err := pgdb.Retry(ctx, callerPatience, func() error { return schema.Ensure(ctx, pool) }); err != nil {
		return nil, fmt.Errorf("durable/postgres: open: %w", err)
	}
	client, release := pgdb.Share(pool)
	s := &Store{pool: pool, client: client, release: sync.OnceFunc(release)}
	s.open, s.close = context.WithCancel(context.Background())
	return s, nil
}

// Close closes the store's own connections, and makes later calls, and so the
// runs that still use the store, fail. It leaves the pool open.
func (s *Store) Close() error {
	s.close()
	s.calls.Lock()
	defer s.calls.Unlock()
	s.release()
	return nil
}

// Queue implements [store.Store]. Programs call durable.Open instead.
func (s *Store) Queue(ctx context.Context, name string) (store.Queue, error) {
	q := &queue{Store: s}
	err := s.ask(ctx, func() error {
		for {
			err := s.pool.QueryRow(ctx, `SELECT id FROM braid_durable.queues WHERE name = $1`, []byte(name)).Scan(&q.id)
			if !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
			if _, err := s.pool.Exec(ctx, `INSERT INTO braid_durable.queues (name) VALUES ($1) ON CONFLICT DO NOTHING`, []byte(name)); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return q, nil
}

// ask runs a user's statements on the pool. They must be safe to repeat.
func (s *Store) ask(ctx context.Context, statements func() error) error {
	if s.open.Err() != nil {
		return store.ErrClosed
	}
	return pgdb.Retry(ctx, callerPatience, statements)
}

// work sends a worker's statements, which must be safe to repeat, in one
// message. build is called anew for each try.
func (s *Store) work(ctx context.Context, call pgdb.Call, build func(*pgx.Batch)) error {
	s.calls.RLock()
	defer s.calls.RUnlock()
	if s.open.Err() != nil {
		return store.ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()
	err := pgdb.Retry(ctx, workerPatience, func() error {
		return s.client.Do(ctx, call, func(ctx context.Context, conn *pgx.Conn) error { return send(ctx, conn, build) })
	})
	if err != nil && s.open.Err() != nil {
		return store.ErrClosed
	}
	return err
}

// ordinary is how a worker's calls are made, renewals aside.
var ordinary = pgdb.Call{Timeout: silenceLimit}

func send(ctx context.Context, conn *pgx.Conn, build func(*pgx.Batch)) error {
	var batch pgx.Batch
	build(&batch)
	err := conn.SendBatch(ctx, &batch).Close()
	if err != nil && !conn.IsClosed() && conn.PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, `ROLLBACK`) // if this fails, the connection is closed
	}
	return err
}

// atomically queues statements as a transaction. The functions must see what
// is committed while they wait for a lock, whatever the database's default.
func atomically(b *pgx.Batch, queue func()) {
	b.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	queue()
	b.Queue(`COMMIT`)
}

// into returns a callback that scans a row.
func into(dest ...any) func(pgx.Row) error {
	return func(row pgx.Row) error { return row.Scan(dest...) }
}
