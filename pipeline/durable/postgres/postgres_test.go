package postgres_test

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/postgres"
	"github.com/braid/braid/pipeline/durable/store"
	"github.com/braid/braid/pipeline/durable/store/storetest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Run(m)) }

func connect(t *testing.T, url string) *pgxpool.Pool {
	pool, err := pgxpool.New(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func open(t *testing.T, pool *pgxpool.Pool) *postgres.Store {
	st, err := postgres.Open(t.Context(), pool)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	return st
}

func TestConformance(t *testing.T) {
	for name, settings := range map[string]string{
		"defaults":       "",
		"other settings": "&default_transaction_isolation=serializable&default_query_exec_mode=exec&pool_max_conns=1&search_path=nowhere",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := pgtest.URL(t) + settings
			storetest.Run(t, func(t *testing.T) store.Store { return open(t, connect(t, url)) })
		})
	}
}

func execute(t *testing.T, pool *pgxpool.Pool, script string) {
	_, err := pool.Exec(t.Context(), script)
	require.NoError(t, err)
}

func openQueue(t *testing.T, pool *pgxpool.Pool, opts ...durable.Option) *durable.Queue[int] {
	q, err := durable.Open[int](t.Context(), open(t, pool), "q", opts...)
	require.NoError(t, err)
	return q
}

func storedQueue(t *testing.T, url string) store.Queue {
	q, err := open(t, connect(t, url)).Queue(t.Context(), "q")
	require.NoError(t, err)
	return q
}

func claim(t *testing.T, q store.Queue, limit int) []store.Running {
	jobs, err := q.Claim(t.Context(), store.Claim{Token: rand.Int64(), Worker: 1, Limit: limit, Bytes: 1 << 20})
	require.NoError(t, err)
	return jobs
}

func TestOpenRefusesAnotherFormat(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	open(t, pool)
	execute(t, pool, `UPDATE braid_durable.braid_format SET version = 99`)
	_, err := postgres.Open(t.Context(), pool)
	require.ErrorContains(t, err, "another format version: 99, and this program knows 1")
}

func TestQueueWorksBesideTheUsersTablesAndWhileItsPoolIsTaken(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t)+"&pool_max_conns=1")
	execute(t, pool, `CREATE TABLE jobs (n int); CREATE PUBLICATION everything FOR ALL TABLES`)
	q := openQueue(t, pool)
	require.NoError(t, q.Add(t.Context(), make([]durable.Job[int], 10)...))
	tx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { assert.NoError(t, tx.Rollback(t.Context())) }()
	_, err = tx.Exec(t.Context(), `CREATE TEMP TABLE jobs (n int)`)
	require.NoError(t, err)
	require.NoError(t, postgres.AddTx(t.Context(), tx, q, durable.Job[int]{}))

	tasks, err := q.UntilEmpty().Collect(t.Context())
	require.NoError(t, err)
	assert.Len(t, tasks, 10)
}

// Without its notification, each such job would wait a second for the next poll.
func TestJobThatCommitsLateWakesAWorkerThatHasPassedItsPlace(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool := connect(t, url)
	q, ran := openQueue(t, pool), make(chan int)
	ctx, cancel := context.WithCancel(t.Context())
	var worker errgroup.Group
	elsewhere := openQueue(t, connect(t, url))
	worker.Go(func() error {
		return pipeline.Map(elsewhere.Stream(), func(_ context.Context, task *durable.Task[int]) (int, error) { return task.Value, nil }).ToChan(ctx, ran)
	})
	var waits []time.Duration
	for range 9 {
		tx, err := pool.Begin(ctx)
		require.NoError(t, err)
		require.NoError(t, postgres.AddTx(ctx, tx, q, durable.Job[int]{Value: 1}))
		require.NoError(t, q.Add(ctx, durable.Job[int]{Value: 2}))
		require.Equal(t, 2, <-ran)
		require.NoError(t, tx.Commit(ctx))
		committed := time.Now()
		require.Equal(t, 1, <-ran)
		waits = append(waits, time.Since(committed))
	}
	cancel()
	require.ErrorIs(t, worker.Wait(), context.Canceled)
	assert.Less(t, slices.Min(waits[1:]), 300*time.Millisecond)
}

// The stores repeat what a deadlock has rolled back, but a user's transaction would fail.
func TestTransactionsThatAddEachOthersIDsDoNotDeadlock(t *testing.T) {
	t.Parallel()
	const workers, each = 2, 300
	pool := connect(t, pgtest.URL(t))
	q := openQueue(t, pool)
	shuffled := func(value int) (jobs []durable.Job[int]) {
		for _, id := range rand.Perm(workers * each) {
			jobs = append(jobs, durable.Job[int]{Value: value, ID: strconv.Itoa(id)})
		}
		return jobs
	}
	var adders errgroup.Group
	for range 3 {
		adders.Go(func() error {
			return pgx.BeginFunc(t.Context(), pool, func(tx pgx.Tx) error { return postgres.AddTx(t.Context(), tx, q, shuffled(0)...) })
		})
	}
	require.NoError(t, adders.Wait())

	var holding sync.WaitGroup
	holding.Add(workers)
	err := pipeline.Batch(pipeline.Take(q.Stream(), workers*each), each, 0).Each(t.Context(), func(ctx context.Context, tasks []*durable.Task[int]) error {
		tasks[0].Then(shuffled(1)...)
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			holding.Done()
			holding.Wait()
			return postgres.DoneTx(ctx, tx, tasks...)
		})
	}, pipeline.Workers(workers))
	require.NoError(t, err)
	counts, err := q.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, durable.Counts{Queued: workers * each}, counts)
}

func TestCallWhoseAnswerIsLostTakesEffectOnce(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	proxy := pgtest.NewProxy(t, url)
	direct, q := storedQueue(t, url), storedQueue(t, proxy.URL)
	require.NoError(t, direct.Add(t.Context(), slices.Repeat([]store.Job{{Value: []byte("1")}}, 10)))
	// These prepare the statements, so that each later call is one message.
	require.NoError(t, q.Settle(t.Context(), []store.Done{{Ref: claim(t, q, 1)[0].Ref}}, nil))

	loseAnswer := func(want store.Counts, call func()) {
		proxy.DropAnswers()
		var caller sync.WaitGroup
		caller.Go(call)
		isAsWanted := func() bool { n, err := direct.Counts(t.Context()); return err == nil && n == want }
		assert.Eventually(t, isAsWanted, time.Minute, time.Millisecond)
		proxy.Reset()
		caller.Wait()
		assert.True(t, isAsWanted())
	}
	var jobs []store.Running
	loseAnswer(store.Counts{Queued: 6, Running: 3}, func() { jobs = claim(t, q, 3) })
	require.Len(t, jobs, 3)
	require.NoError(t, q.Settle(t.Context(), []store.Done{{Ref: jobs[0].Ref}}, nil))
	loseAnswer(store.Counts{Queued: 7, Running: 1}, func() {
		assert.NoError(t, q.Settle(t.Context(), []store.Done{{Ref: jobs[1].Ref, Then: []store.Job{{Value: []byte("2")}}}}, nil))
	})
}
