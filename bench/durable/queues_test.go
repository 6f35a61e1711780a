package durable

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/ncruces/go-sqlite3/driver"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/require"
	"maragu.dev/goqite"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/postgres"
	"github.com/braid/braid/pipeline/durable/sqlite"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Run(m)) }

type payload struct {
	N int `json:"n"`
}

func (payload) Kind() string { return "noop" }

// A queue is one implementation on an empty database.
type queue interface {
	// add adds the jobs from first to before end, in one transaction.
	add(first, end int)
	// workOff returns when n jobs have been run and their done marks committed.
	workOff(n int)
	// serve calls ran in each job, until the benchmark ends.
	serve(ran func())
}

func newPool(b *testing.B) *pgxpool.Pool {
	pool, err := pgxpool.New(b.Context(), pgtest.URL(b)+"&pool_max_conns=16")
	require.NoError(b, err)
	b.Cleanup(pool.Close)
	return pool
}

// newFile allows one connection, as River and goqite advise.
func newFile(b *testing.B) *sql.DB {
	db, err := sql.Open("sqlite3", "file:"+filepath.ToSlash(filepath.Join(b.TempDir(), "jobs.db"))+
		"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)")
	require.NoError(b, err)
	db.SetMaxOpenConns(1)
	b.Cleanup(func() { require.NoError(b, db.Close()) })
	return db
}

// inBackground runs work until the benchmark ends.
func inBackground(b *testing.B, work func(context.Context)) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		work(b.Context())
	}()
	b.Cleanup(func() { <-ended })
}

type braidQueue struct {
	b     *testing.B
	queue *durable.Queue[payload]
	keys  int
}

func newBraid(b *testing.B, database string, keys int) braidQueue {
	var st interface {
		durable.Store
		Close() error
	}
	var err error
	if database == "postgres" {
		st, err = postgres.Open(b.Context(), newPool(b))
	} else {
		st, err = sqlite.Open(b.Context(), newFile(b))
	}
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, st.Close()) })
	q, err := durable.Open[payload](b.Context(), st, "bench", durable.PerKey(1))
	require.NoError(b, err)
	return braidQueue{b, q, keys}
}

func (q braidQueue) add(first, end int) {
	jobs := make([]durable.Job[payload], end-first)
	for i := range jobs {
		if jobs[i].Value.N = first + i; q.keys > 0 {
			jobs[i].Key = strconv.Itoa((first + i) % q.keys)
		}
	}
	require.NoError(q.b, q.queue.Add(q.b.Context(), jobs...))
}

const braidWorkers = 100

func (q braidQueue) workOff(n int) {
	ran := pipeline.Map(q.queue.UntilEmpty(), func(context.Context, *durable.Task[payload]) (int, error) { return 1, nil },
		pipeline.Workers(braidWorkers), pipeline.Unordered())
	require.NoError(q.b, ran.Each(q.b.Context(), func(context.Context, int) error { n--; return nil }))
	require.Zero(q.b, n)
}

func (q braidQueue) serve(ran func()) {
	inBackground(q.b, func(ctx context.Context) {
		_ = q.queue.Stream().Each(ctx, func(context.Context, *durable.Task[payload]) error { ran(); return nil }, pipeline.Workers(braidWorkers))
	})
}

type riverQueue[Tx any] struct {
	b      *testing.B
	client *river.Client[Tx]
	ran    func()
}

func newRiver(b *testing.B, database string) queue {
	if database == "postgres" {
		return newRiverOn(b, riverpgxv5.New(newPool(b)))
	}
	return newRiverOn(b, riversqlite.New(newFile(b)))
}

func newRiverOn[Tx any](b *testing.B, driver riverdriver.Driver[Tx]) queue {
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	require.NoError(b, err)
	_, err = migrator.Migrate(b.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(b, err)

	// River works off a little faster with the longer interval, and wakes sooner with the shorter.
	poll := 20 * time.Millisecond
	if strings.HasPrefix(b.Name(), "BenchmarkLoneJob") {
		poll = time.Millisecond
	}
	q := &riverQueue[Tx]{b: b, ran: func() {}}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[payload]) error { q.ran(); return nil }))
	q.client, err = river.NewClient(driver, &river.Config{
		FetchCooldown: river.FetchCooldownMin, FetchPollInterval: poll, Logger: quiet, Workers: workers,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2000}},
	})
	require.NoError(b, err)
	return q
}

func (q *riverQueue[Tx]) add(first, end int) {
	var err error
	if end-first == 1 {
		_, err = q.client.Insert(q.b.Context(), payload{first}, nil)
	} else {
		jobs := make([]river.InsertManyParams, end-first)
		for i := range jobs {
			jobs[i].Args = payload{first + i}
		}
		_, err = q.client.InsertManyFast(q.b.Context(), jobs)
	}
	require.NoError(q.b, err)
}

func (q *riverQueue[Tx]) workOff(n int) {
	completed, unsubscribe := q.client.SubscribeConfig(&river.SubscribeConfig{ChanSize: n, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	defer unsubscribe()
	q.serve(func() {})
	for range n {
		<-completed
	}
}

func (q *riverQueue[Tx]) serve(ran func()) {
	q.ran = ran
	require.NoError(q.b, q.client.Start(context.Background()))
	q.b.Cleanup(func() { require.NoError(q.b, q.client.Stop(context.Background())) })
}

type goqiteQueue struct {
	b     *testing.B
	db    *sql.DB
	queue *goqite.Queue
}

func newGoqite(b *testing.B) goqiteQueue {
	// goqite leaves it to the program to run its schema, which it does not export.
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "maragu.dev/goqite").Output()
	require.NoError(b, err)
	schema, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema_sqlite.sql"))
	require.NoError(b, err)
	db := newFile(b)
	_, err = db.Exec(string(schema))
	require.NoError(b, err)
	return goqiteQueue{b, db, goqite.New(goqite.NewOpts{DB: db, Name: "bench", Timeout: time.Minute})}
}

func (q goqiteQueue) add(first, end int) {
	tx, err := q.db.Begin()
	require.NoError(q.b, err)
	for n := first; n < end; n++ {
		body, _ := json.Marshal(payload{n})
		require.NoError(q.b, q.queue.SendTx(q.b.Context(), tx, goqite.Message{Body: body}))
	}
	require.NoError(q.b, tx.Commit())
}

func (q goqiteQueue) workOff(n int) {
	for range n {
		require.NoError(q.b, q.runOne(q.b.Context(), func() {}))
	}
}

func (q goqiteQueue) runOne(ctx context.Context, ran func()) error {
	message, err := q.queue.Receive(ctx)
	if message == nil && err == nil {
		message, err = q.queue.ReceiveAndWait(ctx, time.Millisecond)
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(message.Body, new(payload)); err != nil {
		return err
	}
	ran()
	return q.queue.Delete(ctx, message.ID)
}

func (q goqiteQueue) serve(ran func()) {
	inBackground(q.b, func(ctx context.Context) {
		for q.runOne(ctx, ran) == nil {
		}
	})
}
