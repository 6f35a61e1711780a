// Package postgres keeps a crawl in PostgreSQL 15 or later, where any number of
// workers on any number of machines can share it.
//
// A worker leases whole hosts, so the fleet is as polite as one process. Hosts
// are shared out evenly, and those of a worker that dies or freezes pass on
// after 10 s by the database's clock; what it then sends is refused. Workers
// wait up to ten minutes for a database that is restarting, failing over or out
// of reach.
package postgres

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgdb"
)

const (
	formatVersion = 2
	defaultSchema = "braid_crawl"

	// How long a worker, and a reader, wait for a database that has gone away.
	workerPatience = 10 * time.Minute
	readerPatience = 2 * time.Second
)

//go:embed sql/*.sql
var sqlFiles embed.FS

// A Store is a crawl in one schema of a database.
type Store struct {
	// OnOutage, if set before Join, is called from any goroutine when a worker
	// starts to wait for the database.
	OnOutage func(cause error)

	pool     *pgxpool.Pool
	schema   pgdb.Schema
	leaseTTL time.Duration

	index index.Index

	sessions  sessionSet
	mayCreate bool
	prepared  atomic.Bool // the schema has been found or made fit for use
}

var _ store.Store = (*Store)(nil)

// Open opens the crawl at a postgres:// URL, and creates it if there is none.
//
// The URL is read as libpq would, along with the PG* environment variables and
// the password file. Its parameter schema names the crawl's schema, by default
// braid_crawl. No error shows the password.
//
// A crawl of an older format is upgraded, which takes the role that owns it, and
// fails with [store.ErrBusy] while older workers are running.
//
// Open fails if no server answers. If one does but is not ready, as during a
// failover, the crawl is checked or created at its first use, so that
// [Store.Join] can wait for the server and say so.
func Open(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, true)
}

// OpenExisting is like [Open], but fails with [store.ErrNotFound] instead of
// creating anything.
func OpenExisting(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, false)
}

func open(ctx context.Context, url string, mayCreate bool) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	params := config.ConnConfig.RuntimeParams
	s := &Store{
		schema:    newSchema(cmp.Or(params["schema"], defaultSchema)),
		leaseTTL:  10 * time.Second,
		mayCreate: mayCreate,
	}
	if len(s.schema.Name) > 63 {
		return nil, errors.New("postgres: the schema's name is longer than 63 bytes")
	}
	delete(params, "schema")
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	config.PingTimeout = cmp.Or(config.PingTimeout, 2*time.Second)           // or a connection that died in silence stalls its next user
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement // the others do not learn the types of arguments
	config.AfterConnect, config.BeforeClose = s.configure, pgdb.CloseIfBroken
	if s.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, fmt.Errorf("postgres: %w", err)
	}

	err = pgdb.Retry(ctx, readerPatience, func() error { return s.prepare(ctx) })
	if err == nil || pgdb.IsNotReady(err) && ctx.Err() == nil {
		return s, nil
	}
	s.pool.Close()
	return nil, s.explain(err)
}

// prepare checks, creates or upgrades the schema, unless that has been done.
func (s *Store) prepare(ctx context.Context) error {
	if s.prepared.Load() {
		return nil
	}
	err := s.upgrade(ctx)
	switch {
	case err == nil:
		s.prepared.Store(true)
	case errors.Is(err, pgdb.ErrMissing):
		return store.ErrNotFound
	case errors.Is(err, pgdb.ErrForeign):
		return store.ErrForeign
	case errors.Is(err, pgdb.ErrVersion):
		return store.ErrNewer
	}
	return err
}

// configure prepares a new connection. Every statement here reaches its rows by
// index, and the planner is held to that: its statistics lag far behind tables
// that grow by thousands of rows a second.
//
// Commits are durable whatever the server prefers. After a crash that lost some,
// the IDs of a worker's tasks could have gone to other URLs.
func (s *Store) configure(ctx context.Context, conn *pgx.Conn) error {
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s, and pages need UTF8", encoding)
	}
	_, err := conn.Exec(ctx, `SET search_path = `+s.schema.Identifier()+`;
		SET client_encoding = UTF8;
		SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
		SET plan_cache_mode = force_generic_plan;
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off`)
	return err
}

func newSchema(name string) pgdb.Schema {
	script := func(names ...string) (sql string) {
		for _, name := range names {
			text, _ := sqlFiles.ReadFile("sql/" + name + ".sql") // embedded, so it cannot fail
			sql += string(text)
		}
		return sql
	}
	return pgdb.Schema{
		Name: name, Version: formatVersion,
		DDL:        script("tables", "since_format_2", "graph", "fleet"),
		Migrations: map[int]string{1: script("from_format_1", "since_format_2", "grants", "graph", "fleet")},
	}
}

// String names the crawl, without any password.
func (s *Store) String() string {
	c := s.pool.Config().ConnConfig
	return fmt.Sprintf("postgres://%s/%s?schema=%s",
		net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), cmp.Or(c.Database, c.User), s.schema.Name)
}

// Close closes the connections. Close any session first.
func (s *Store) Close() error {
	s.pool.Close()
	return nil
}

// explain says which crawl an error is about.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s, oneLine{err})
}
