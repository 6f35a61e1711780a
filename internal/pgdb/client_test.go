package pgdb

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgtest"
)

var (
	patient = Call{Timeout: time.Minute}
	hasty   = Call{Timeout: 500 * time.Millisecond}
)

const others = "FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"

func share(t *testing.T, url string) *Client {
	client, release := Share(newPool(t, url))
	t.Cleanup(release)
	return client
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		require.Less(t, time.Since(start), time.Minute, "the condition never held")
	}
}

// occupy makes n calls that keep their connections until free is called.
func occupy(t *testing.T, c *Client, call Call, n int) (free func()) {
	freed, begun := make(chan struct{}), make(chan struct{}, n)
	var calls errgroup.Group
	for range n {
		calls.Go(func() error {
			return c.Do(t.Context(), call, func(context.Context, *pgx.Conn) error {
				begun <- struct{}{}
				<-freed
				return nil
			})
		})
		<-begun
	}
	return func() {
		close(freed)
		require.NoError(t, calls.Wait())
	}
}

// subscribe returns what a listener is told, with "" for a call of CatchUp.
func subscribe(c *Client, channel string, timeout time.Duration) (events <-chan string, stop func()) {
	told := make(chan string, 100)
	return told, c.Listen(channel, Listener{
		Timeout: timeout, Notify: func(payload string) { told <- payload }, CatchUp: func() { told <- "" }})
}

func TestUsersOfAPoolShareAClientWithItsHooks(t *testing.T) {
	config, err := pgxpool.ParseConfig(pgtest.URL(t))
	require.NoError(t, err)
	var open atomic.Int64
	config.AfterConnect = func(context.Context, *pgx.Conn) error { open.Add(1); return nil }
	config.BeforeClose = func(*pgx.Conn) { open.Add(-1) }
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	defer pool.Close()

	a, releaseA := Share(pool)
	b, releaseB := Share(pool)
	assert.Same(t, a, b)
	releaseA()
	releaseA()
	exec(t, b.Querier(patient), "SELECT")
	assert.EqualValues(t, 1, open.Load())
	assert.Zero(t, pool.Stat().TotalConns())
	releaseB()
	assert.Zero(t, open.Load())
}

func TestUrgentCallPassesOrdinaryOnesAndSpareConnectionsAreClosed(t *testing.T) {
	c := share(t, pgtest.URL(t))
	free := occupy(t, c, patient, maxOrdinary)
	_, err := c.Querier(Call{Timeout: 50 * time.Millisecond}).Exec(t.Context(), "SELECT")
	assert.True(t, IsTransient(err), err)
	exec(t, c.Querier(Call{Timeout: time.Minute, Urgent: true}), "SELECT")
	free()

	db := c.Querier(patient)
	c.conns.trim()
	assert.Equal(t, maxConns-1, number(t, db, "SELECT count(*) "+others), "all were needed in that period")
	c.conns.trim()
	eventually(t, func() bool { return number(t, db, "SELECT count(*) "+others) == 0 })
}

func TestLongLineIsNoSilence(t *testing.T) {
	t.Parallel()
	c := share(t, pgtest.URL(t))
	occupy(t, c, patient, maxOrdinary)()
	var calls errgroup.Group
	for range 50 * maxOrdinary {
		calls.Go(func() error {
			_, err := c.Querier(Call{Timeout: time.Second}).Exec(t.Context(), "SELECT pg_sleep(0.03)")
			return err
		})
	}
	assert.NoError(t, calls.Wait())
}

func TestFailoverCostsOneTimeoutHoweverManyConnectionsHang(t *testing.T) {
	t.Parallel()
	network := pgtest.NewProxy(t, pgtest.URL(t))
	c := share(t, network.URL)
	occupy(t, c, patient, maxOrdinary)()
	network.Orphan()
	_, err := c.Querier(hasty).Exec(t.Context(), "SELECT")
	assert.EqualError(t, err, "the database has not answered for 500ms")
	exec(t, c.Querier(patient), "SELECT")
}

func TestReleaseLeavesNoGoroutineWaitingForASilentServer(t *testing.T) {
	network := pgtest.NewProxy(t, pgtest.URL(t))
	pool := newPool(t, network.URL)
	before := goleak.IgnoreCurrent()
	c, release := Share(pool)
	exec(t, c.Querier(patient), "SELECT")
	network.Silence()
	_, err := c.Querier(Call{Timeout: 10 * time.Millisecond}).Exec(t.Context(), "SELECT")
	require.Error(t, err)
	release()
	goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/braid/braid/internal/pgtest.forward"))
}

func TestDialThatHangsHoldsUpNoLaterCall(t *testing.T) {
	t.Parallel()
	network := pgtest.NewProxy(t, pgtest.URL(t))
	db := share(t, network.URL+"&connect_timeout=3600").Querier(hasty)
	network.Silence()
	_, err := db.Exec(t.Context(), "SELECT")
	require.True(t, IsTransient(err), err)
	network.Orphan()
	assert.NoError(t, Retry(t.Context(), time.Minute, func() error {
		_, err := db.Exec(t.Context(), "SELECT")
		return err
	}))
}

func TestFinishLetsAStatementOutliveItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c, call := share(t, pgtest.URL(t)), Call{Timeout: time.Minute, Finish: true}
	statements := func(ctx context.Context, conn *pgx.Conn) error {
		cancel()
		return conn.Ping(ctx)
	}
	assert.NoError(t, c.Do(ctx, call, statements))
	assert.Equal(t, context.Canceled, c.Do(ctx, call, statements))
}

func TestCallsMakeDoWithAnyConnectionWhenTheServerIsFull(t *testing.T) {
	url := pgtest.URL(t)
	role := pgtest.NewRole(t, url)
	c := share(t, role.URL)
	db := c.Querier(patient)
	pid := number(t, db, "SELECT pg_backend_pid()")
	events, _ := subscribe(c, "news", time.Minute)
	<-events
	role.Alter(t, "CONNECTION LIMIT 0")

	c.conns.doubt()
	var calls errgroup.Group
	for range 20 {
		calls.Go(func() error {
			_, err := db.Exec(t.Context(), "SELECT pg_sleep(0.005)")
			return err
		})
	}
	require.NoError(t, calls.Wait())

	exec(t, newPool(t, url), fmt.Sprintf("SELECT pg_terminate_backend(%d, 60000)", pid))
	var channels int
	require.NoError(t, Retry(t.Context(), time.Minute, func() error {
		return db.QueryRow(t.Context(), "SELECT count(*) FROM pg_listening_channels()").Scan(&channels)
	}), "the one that listened is handed over")
	assert.Zero(t, channels)

	role.Alter(t, "CONNECTION LIMIT -1")
	assert.Empty(t, <-events, "listening resumes")
}

func TestListenersGetTheirChannelAndCatchUpAfterEachBreak(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	network, sender := pgtest.NewProxy(t, url), newPool(t, url)
	c := share(t, network.URL)
	stopped, stop := subscribe(c, `it's "odd"`, time.Minute)
	<-stopped
	stop()
	for i := range 2 * maxListenBatch {
		subscribe(c, fmt.Sprint("other", i), time.Minute)
	}
	events, _ := subscribe(c, `it's "odd"`, time.Second)
	for _, fault := range []func(){func() {}, network.Reset, network.Orphan} {
		fault()
		require.Empty(t, <-events)
		exec(t, sender, `SELECT pg_notify('other1', 'no'), pg_notify('it''s "odd"', 'yes')`)
		require.Equal(t, "yes", <-events)
	}
	assert.Empty(t, stopped)
}
