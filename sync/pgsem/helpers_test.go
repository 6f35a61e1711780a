package pgsem_test

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

const (
	// shortTTL is for tests that wait for a lapse.
	shortTTL = 2 * time.Second
	// patience bounds a wait for something that must happen.
	patience = 30 * time.Second
)

// noRenewals makes sure that only a notification can wake a waiter.
var noRenewals = pgsem.TTL(time.Hour)

type suite struct{ *testing.M }

func (s suite) Run() int { return pgtest.Run(s.M) }

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // whatever the cores: the tests mostly wait out a TTL
	goleak.VerifyTestMain(suite{m})
}

func connect(tb testing.TB, url string) *pgxpool.Pool {
	tb.Helper()
	pool, err := pgxpool.New(tb.Context(), url)
	require.NoError(tb, err)
	tb.Cleanup(pool.Close)
	return pool
}

func open(tb testing.TB, pool *pgxpool.Pool, units int64, opts ...pgsem.Option) *pgsem.Semaphore {
	tb.Helper()
	sem, err := pgsem.Open(tb.Context(), pool, "test", units, opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = sem.Close() })
	return sem
}

func acquire(tb testing.TB, sem *pgsem.Semaphore, n int64) *pgsem.Lease {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	lease, err := sem.Acquire(ctx, n)
	require.NoError(tb, err)
	return lease
}

type result struct {
	lease *pgsem.Lease
	err   error
}

// request starts an Acquire, and returns once the database has queued it.
func request(ctx context.Context, tb testing.TB, pool *pgxpool.Pool, sem *pgsem.Semaphore, n int64) <-chan result {
	tb.Helper()
	before := lastToken(tb, pool)
	done := later(func() (*pgsem.Lease, error) { return sem.Acquire(ctx, n) })
	eventually(tb, func() bool { return lastToken(tb, pool) > before })
	return done
}

// later makes a call in a goroutine.
func later(call func() (*pgsem.Lease, error)) <-chan result {
	done := make(chan result, 1)
	go func() {
		lease, err := call()
		done <- result{lease, err}
	}()
	return done
}

func cycle(tb testing.TB, sem *pgsem.Semaphore) error {
	lease, err := sem.Acquire(tb.Context(), 1)
	if err != nil {
		return err
	}
	return lease.Release()
}

func await(tb testing.TB, done <-chan result) result {
	tb.Helper()
	select {
	case r := <-done:
		return r
	case <-time.After(patience):
		tb.Fatal("Acquire did not return")
		return result{}
	}
}

func granted(tb testing.TB, done <-chan result) *pgsem.Lease {
	tb.Helper()
	r := await(tb, done)
	require.NoError(tb, r.err)
	return r.lease
}

func number(tb testing.TB, pool *pgxpool.Pool, query string) (n int64) {
	tb.Helper()
	require.NoError(tb, pool.QueryRow(tb.Context(), query).Scan(&n))
	return n
}

func queued(tb testing.TB, pool *pgxpool.Pool) int64 {
	return number(tb, pool, "SELECT count(*) FROM braid_pgsem.requests")
}

func lastToken(tb testing.TB, pool *pgxpool.Pool) int64 {
	return number(tb, pool, "SELECT sum(last_token) FROM braid_pgsem.queues")
}

// blocked returns the number of statements that wait for a lock.
func blocked(tb testing.TB, pool *pgxpool.Pool) int64 {
	return number(tb, pool, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
}

// keepSnapshot stops the server from removing dead rows, as pg_dump does.
func keepSnapshot(tb testing.TB, pool *pgxpool.Pool) {
	tx, err := pool.BeginTx(tb.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, tx.Rollback(context.Background())) })
	_, err = tx.Exec(tb.Context(), "SELECT 1")
	require.NoError(tb, err)
}

// admit gives a role the rights that the documentation asks for.
func admit(tb testing.TB, owner *pgxpool.Pool, guest pgtest.Role) {
	_, err := owner.Exec(tb.Context(), fmt.Sprintf(`GRANT USAGE ON SCHEMA braid_pgsem TO %s;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA braid_pgsem TO %[1]s`, guest.Name))
	require.NoError(tb, err)
}

func eventually(tb testing.TB, holds func() bool) {
	tb.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		require.Less(tb, time.Since(start), patience, "the condition never held")
	}
}
