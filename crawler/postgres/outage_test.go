package postgres

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgdb"
	"github.com/braid/braid/internal/pgtest"
)

// commitLater starts a commit, and returns a function that waits for it to succeed.
func (w worker) commitLater(result store.Result) (wait func()) {
	var commit errgroup.Group
	commit.Go(func() error {
		ctx, cancel := context.WithTimeout(w.tb.Context(), patience)
		defer cancel()
		_, err := w.Commit(ctx, store.Batch{Results: []store.Result{result}})
		return err
	})
	return func() { require.NoError(w.tb, commit.Wait()) }
}

// lockGraph takes the shared lock until the transaction ends.
func lockGraph(t *testing.T, db *pgxpool.Pool) pgx.Tx {
	tx, err := db.Begin(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	_, err = tx.Exec(t.Context(), "SELECT lock_graph()")
	require.NoError(t, err)
	return tx
}

func TestWorkerWaitsForAStandbyToBePromoted(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	url := cluster.URL(t)
	var stores []*Store
	var commits []func() (wait func())
	for _, setting := range []string{"&schema=a", "&schema=b&target_session_attrs=read-write", "&schema=c&target_session_attrs=primary"} {
		s := mustOpen(t, url+setting)
		s.leaseTTL = time.Minute
		w := join(t, s)
		w.seed("http://a.test/")
		result := visited(w.awaitTasks().Tasks[0], "kept")
		stores, commits = append(stores, s), append(commits, func() func() { return w.commitLater(result) })
	}
	cluster.Stop(t)
	cluster.ResumeAsStandby(t)
	for _, commit := range commits {
		defer commit()()
	}

	// Workers that start now wait too, and say so, whether or not their crawl exists.
	var newcomers errgroup.Group
	var waiting atomic.Int64
	starts := []struct {
		open    func(context.Context, string) (*Store, error)
		setting string
		want    error
	}{
		{Open, "&schema=a", nil},
		{Open, "&schema=new", nil},
		{OpenExisting, "&schema=b&target_session_attrs=read-write", nil},
		{OpenExisting, "&schema=none&target_session_attrs=primary", store.ErrNotFound},
	}
	for _, start := range starts {
		newcomers.Go(func() error {
			s, err := start.open(t.Context(), url+start.setting)
			if err != nil {
				return err
			}
			defer s.Close()
			s.leaseTTL = 2 * time.Second
			s.OnOutage = func(error) { time.AfterFunc(s.leaseTTL+time.Second, func() { waiting.Add(1) }) }
			session, err := s.Join(t.Context())
			if assert.ErrorIs(t, err, start.want, start.setting) && err == nil {
				return session.Close()
			}
			return nil
		})
	}
	reader := mustOpen(t, url+"&schema=a&target_session_attrs=read-write")
	_, err := reader.Counts(t.Context())
	assert.ErrorContains(t, err, "read only connection", "a reader does not wait long")
	eventually(t, func() bool { return waiting.Load() >= int64(len(starts)) })

	cluster.Promote(t)
	require.NoError(t, newcomers.Wait())
	for _, s := range stores {
		eventually(t, func() bool { return total(t, s, "kept") == 1 })
	}
}

func TestWorkerIsBoundByNoTimeLimitOfItsRole(t *testing.T) {
	t.Parallel()
	role := pgtest.NewRole(t, pgtest.URL(t))
	admin := mustOpen(t, role.URL)
	role.Alter(t, "SET statement_timeout = '1s'")
	role.Alter(t, "SET lock_timeout = '10ms'")
	w := join(t, admin)
	w.seed("http://a.test/")
	result := visited(w.awaitTasks().Tasks[0], "kept")

	tx := lockGraph(t, admin.pool)
	wait := w.commitLater(result)
	eventually(t, func() bool {
		return number(t, admin, `SELECT count(*) FROM pg_locks l JOIN pg_stat_activity USING (pid)
			WHERE datname = current_database() AND NOT granted AND waitstart < now() - interval '1.2s'`) > 0
	})
	// An administrator's job that cancels long statements is no reason to fail either.
	assert.Positive(t, number(t, admin, `SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event_type = 'Lock'`))
	require.NoError(t, tx.Rollback(t.Context()))
	wait()
	assert.Equal(t, 1, total(t, admin, "kept"))

	limits, err := collect(t.Context(), admin, pgx.RowTo[string], "SHOW statement_timeout")
	require.NoError(t, err)
	assert.Equal(t, []string{"0"}, limits, "nor are the crawl's reads")
}

func TestWorkerGoesOnWhenItsOldConnectionsHangWithTheSharedLock(t *testing.T) {
	t.Parallel()
	url := newCrawl(t)
	network := pgtest.NewProxy(t, url)
	s := mustOpen(t, network.URL)
	s.leaseTTL = 3 * time.Second
	w := join(t, s)
	w.seed("http://a.test/")
	result := visited(w.awaitTasks().Tasks[0], "kept")
	defer network.Reset()
	lockGraph(t, w.Session.(*session).pool.Pool) // as a commit does whose end never arrives

	network.Orphan()
	w.commitLater(result)()
	assert.Equal(t, 1, total(t, mustOpen(t, url), "kept"))
}

func TestLongStatementOutlivesAHeartbeatThatFails(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, pgtest.URL(t))
	w := join(t, s).Session.(*session)
	tx := lockGraph(t, s.pool)
	attempts := 0
	var long errgroup.Group
	long.Go(func() error {
		return w.untilAnswered(t.Context(), func(ctx context.Context) error {
			attempts++
			_, err := w.pool.Exec(ctx, "SELECT lock_graph()")
			return err
		})
	})
	eventually(t, func() bool {
		return number(t, s, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") == 1
	})

	probe := func(statement string) error {
		return w.pool.probe(t.Context(), func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, statement)
			return err
		})
	}
	require.Error(t, probe("SELECT pg_terminate_backend(pg_backend_pid())"))
	require.NoError(t, probe("SELECT"))
	require.NoError(t, tx.Rollback(t.Context()))
	require.NoError(t, long.Wait())
	assert.Equal(t, 1, attempts)
}

func TestReadGoesOnWhenTheWorkersConnectionsHang(t *testing.T) {
	t.Parallel()
	url := newCrawl(t)
	network := pgtest.NewProxy(t, url)
	s := mustOpen(t, network.URL)
	s.leaseTTL = 3 * time.Second
	join(t, s).seed("http://a.test/")
	defer network.Reset()

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	failover := sync.OnceFunc(network.Orphan)
	require.NoError(t, s.read(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		return db.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			failover()
			return conn.Ping(ctx)
		})
	}))
}

func TestReadWaitsForTheDatabaseOnlyWhileTheStoreHasAWorker(t *testing.T) {
	t.Parallel()
	network := pgtest.NewProxy(t, newCrawl(t))
	s := mustOpen(t, network.URL)
	reported := make(chan struct{}, 1)
	s.OnOutage = func(error) { signal(reported) }
	w := join(t, s)
	network.Close()
	read := make(chan error, 1)
	go func() {
		_, err := s.Counts(t.Context())
		read <- err
	}()
	<-reported
	select {
	case err := <-read:
		t.Fatal("the read gave up: ", err)
	case <-time.After(readerPatience + time.Second):
	}
	require.NoError(t, w.Close())
	assert.True(t, pgdb.IsTransient(<-read))
}

func TestCrawlThatStartsInAnOutageWaits(t *testing.T) {
	t.Parallel()
	network := pgtest.NewProxy(t, newCrawl(t))
	s := mustOpen(t, network.URL)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.OnOutage = func(error) { cancel() }
	network.Close()
	c, err := crawler.New(crawler.Config{Seeds: []string{t.TempDir()}})
	require.NoError(t, err)
	assert.ErrorIs(t, c.Run(ctx, s), context.Canceled)
}
