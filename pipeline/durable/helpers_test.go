package durable_test

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/ncruces/go-sqlite3/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/postgres"
	"github.com/braid/braid/pipeline/durable/sqlite"
	"github.com/braid/braid/pipeline/durable/store/storetest"
)

type (
	queue = durable.Queue[int]
	job   = durable.Job[int]
	task  = durable.Task[int]
)

var errBoom = errors.New("boom")

// asChild is set by the tests that start this program again, where there are any.
var asChild = func() {}

func TestMain(m *testing.M) {
	asChild()
	_ = flag.Set("test.parallel", "4") // whatever the cores: the tests mostly wait out a TTL
	status := pgtest.Run(m)
	if err := goleak.Find(); err != nil && status == 0 {
		fmt.Println(err)
		status = 1
	}
	os.Exit(status)
}

// inMemory runs a test on the model store, in fake time.
func inMemory(t *testing.T, test func(*testing.T, durable.Store)) {
	synctest.Test(t, func(t *testing.T) { test(t, new(storetest.Memory)) })
}

func open(t *testing.T, st durable.Store, opts ...durable.Option) *queue {
	q, err := durable.Open[int](t.Context(), st, "test", opts...)
	require.NoError(t, err)
	return q
}

func add(t *testing.T, q *queue, jobs ...job) { require.NoError(t, q.Add(t.Context(), jobs...)) }

// numbered returns the jobs from first to before end, all with one key.
func numbered(first, end int, key string) (jobs []job) {
	for n := first; n < end; n++ {
		jobs = append(jobs, job{Value: n, Key: key})
	}
	return jobs
}

func upTo(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

func counts(t *testing.T, q *queue) durable.Counts {
	n, err := q.Counts(t.Context())
	require.NoError(t, err)
	return n
}

func dead(t *testing.T, q *queue) (all []durable.DeadJob[int]) {
	for job, err := range q.Dead(t.Context()) {
		require.NoError(t, err)
		all = append(all, job)
	}
	return all
}

// workOff runs the queue until it is empty, and returns the values in the order
// in which f, if any, got them.
func workOff(t *testing.T, q *queue, f func(*task)) (seen []int) {
	require.NoError(t, q.UntilEmpty().Each(t.Context(), func(_ context.Context, tk *task) error {
		if seen = append(seen, tk.Value); f != nil {
			f(tk)
		}
		return nil
	}))
	return seen
}

// background calls run on a goroutine. The function that it returns cancels the
// context, and returns the error.
func background(t *testing.T, run func(context.Context) error) (cancel func() error) {
	ctx, abort := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- run(ctx) }()
	cancel = sync.OnceValue(func() error { abort(); return <-result })
	t.Cleanup(func() { _ = cancel() })
	return cancel
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A database is a real store, with a table of effects beside its queues.
type database struct {
	source string
	store  interface {
		durable.Store
		Close() error
	}
	begin   func(context.Context) (transaction, error)
	effects func(context.Context) ([]int, error) // in order of value
	close   func()
}

type transaction struct {
	exec   func(statement string) error
	add    func(*queue, ...job) error
	done   func(...*task) error
	finish func(commit bool) error
}

// apply records the effects of tasks and marks them as done.
func (tx transaction) apply(tasks ...*task) error {
	for _, tk := range tasks {
		if err := tx.exec(fmt.Sprintf("INSERT INTO effects VALUES (%d)", tk.Value)); err != nil {
			return err
		}
	}
	return tx.done(tasks...)
}

// within runs statements in a transaction, which it commits unless they fail.
func (d *database) within(ctx context.Context, statements func(transaction) error) error {
	tx, err := d.begin(ctx)
	if err != nil {
		return err
	}
	if err := statements(tx); err != nil {
		_ = tx.finish(false)
		return err
	}
	return tx.finish(true)
}

func connect(ctx context.Context, source string) (*database, error) {
	if strings.HasPrefix(source, "postgres:") {
		return connectPostgres(ctx, source)
	}
	db, err := sql.Open("sqlite3", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	d := &database{source: source, close: func() { _ = db.Close() }}
	d.begin = func(ctx context.Context) (transaction, error) {
		tx, err := db.Begin()
		return transaction{
			exec: func(statement string) error { _, err := tx.Exec(statement); return err },
			add:  func(q *queue, jobs ...job) error { return sqlite.AddTx(ctx, tx, q, jobs...) },
			done: func(tasks ...*task) error { return sqlite.DoneTx(ctx, tx, tasks...) },
			finish: func(commit bool) error {
				if commit {
					return tx.Commit()
				}
				return tx.Rollback()
			},
		}, err
	}
	d.effects = func(ctx context.Context) (all []int, err error) {
		rows, err := db.QueryContext(ctx, "SELECT n FROM effects ORDER BY n")
		for n := 0; err == nil && rows.Next(); all = append(all, n) {
			err = rows.Scan(&n)
		}
		return all, err
	}
	d.store, err = sqlite.Open(ctx, db)
	return d, err
}

func connectPostgres(ctx context.Context, url string) (*database, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, err
	}
	d := &database{source: url, close: pool.Close}
	d.begin = func(ctx context.Context) (transaction, error) {
		tx, err := pool.Begin(ctx)
		return transaction{
			exec: func(statement string) error { _, err := tx.Exec(ctx, statement); return err },
			add:  func(q *queue, jobs ...job) error { return postgres.AddTx(ctx, tx, q, jobs...) },
			done: func(tasks ...*task) error { return postgres.DoneTx(ctx, tx, tasks...) },
			finish: func(commit bool) error {
				if commit {
					return tx.Commit(ctx)
				}
				return tx.Rollback(ctx)
			},
		}, err
	}
	d.effects = func(ctx context.Context) ([]int, error) {
		rows, _ := pool.Query(ctx, "SELECT n FROM effects ORDER BY n")
		return pgx.AppendRows([]int(nil), rows, pgx.RowTo[int])
	}
	d.store, err = postgres.Open(ctx, pool)
	return d, err
}

func newDatabase(t *testing.T, source string) *database {
	d, err := connect(t.Context(), source)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, d.store.Close())
		d.close()
	})
	require.NoError(t, d.within(t.Context(), func(tx transaction) error { return tx.exec("CREATE TABLE IF NOT EXISTS effects (n int)") }))
	return d
}

func effects(t *testing.T, d *database) []int {
	all, err := d.effects(t.Context())
	require.NoError(t, err)
	return all
}

// onEachDatabase runs a test on SQLite, with one connection, and on PostgreSQL.
func onEachDatabase(t *testing.T, test func(*testing.T, *database)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, newDatabase(t, "file:"+filepath.ToSlash(filepath.Join(t.TempDir(), "jobs.db"))+
			"?_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)"))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newDatabase(t, pgtest.URL(t)))
	})
}
