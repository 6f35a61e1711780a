package pgsem_test

import (
	"context"
	"testing"
	"time"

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

func TestMain(m *testing.M) { goleak.VerifyTestMain(suite{m}) }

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
	const lastToken = "SELECT last_token FROM braid_pgsem.semaphores"
	before := number(tb, pool, lastToken)
	done := make(chan result, 1)
	go func() {
		lease, err := sem.Acquire(ctx, n)
		done <- result{lease, err}
	}()
	eventually(tb, func() bool { return number(tb, pool, lastToken) > before })
	return done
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

func eventually(tb testing.TB, holds func() bool) {
	tb.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		require.Less(tb, time.Since(start), patience, "the condition never held")
	}
}
