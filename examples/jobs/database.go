package main

import (
	"context"
	"database/sql"
	"errors"
	"net/url"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/postgres"
	"github.com/braid/braid/pipeline/durable/sqlite"
)

// A database holds the queue, and beside it a table with the total.
type database interface {
	durable.Store
	// begin makes the row for the total and adds the jobs, unless the row exists.
	begin(ctx context.Context, below int64, queue *durable.Queue[span], jobs []durable.Job[span]) error
	// addToTotal also marks the task as done, in the same transaction.
	addToTotal(ctx context.Context, primes int64, task *durable.Task[span]) error
	total(ctx context.Context) (below, total int64, err error)
	Close() error
}

const (
	createTable = `CREATE TABLE IF NOT EXISTS primes (id int PRIMARY KEY, below bigint, total bigint)`
	insertRow   = `INSERT INTO primes VALUES (1, $1, 0) ON CONFLICT DO NOTHING`
	addToTotal  = `UPDATE primes SET total = total + $1`
	selectTotal = `SELECT below, total FROM primes`
)

type sqliteDatabase struct {
	*sqlite.Store
	db *sql.DB
}

func openSQLite(ctx context.Context, file string) (database, error) {
	db, err := sql.Open("sqlite3", "file:"+url.PathEscape(file)+"?_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)")
	if err != nil {
		return nil, err
	}
	store, err := sqlite.Open(ctx, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return sqliteDatabase{store, db}, nil
}

func (d sqliteDatabase) inTx(ctx context.Context, statements func(*sql.Tx) error) error {
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := statements(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func (d sqliteDatabase) begin(ctx context.Context, below int64, queue *durable.Queue[span], jobs []durable.Job[span]) error {
	return d.inTx(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, createTable); err != nil {
			return err
		}
		result, err := tx.ExecContext(ctx, insertRow, below)
		if err != nil {
			return err
		}
		if inserted, err := result.RowsAffected(); err != nil || inserted == 0 {
			return err
		}
		return sqlite.AddTx(ctx, tx, queue, jobs...)
	})
}

func (d sqliteDatabase) addToTotal(ctx context.Context, primes int64, task *durable.Task[span]) error {
	return d.inTx(ctx, func(tx *sql.Tx) error {
		if err := sqlite.DoneTx(ctx, tx, task); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, addToTotal, primes)
		return err
	})
}

func (d sqliteDatabase) total(ctx context.Context) (below, total int64, err error) {
	err = d.db.QueryRowContext(ctx, selectTotal).Scan(&below, &total)
	return below, total, err
}

func (d sqliteDatabase) Close() error { return errors.Join(d.Store.Close(), d.db.Close()) }

type postgresDatabase struct {
	*postgres.Store
	pool *pgxpool.Pool
}

func openPostgres(ctx context.Context, url string) (database, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, err
	}
	store, err := postgres.Open(ctx, pool)
	if err != nil {
		pool.Close()
		return nil, err
	}
	return postgresDatabase{store, pool}, nil
}

func (d postgresDatabase) begin(ctx context.Context, below int64, queue *durable.Queue[span], jobs []durable.Job[span]) error {
	return pgx.BeginFunc(ctx, d.pool, func(tx pgx.Tx) error {
		// Without the lock, one of two processes that create the table at once would fail.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('primes'));`+createTable); err != nil {
			return err
		}
		if result, err := tx.Exec(ctx, insertRow, below); err != nil || result.RowsAffected() == 0 {
			return err
		}
		return postgres.AddTx(ctx, tx, queue, jobs...)
	})
}

func (d postgresDatabase) addToTotal(ctx context.Context, primes int64, task *durable.Task[span]) error {
	return pgx.BeginFunc(ctx, d.pool, func(tx pgx.Tx) error {
		if err := postgres.DoneTx(ctx, tx, task); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, addToTotal, primes)
		return err
	})
}

func (d postgresDatabase) total(ctx context.Context) (below, total int64, err error) {
	err = d.pool.QueryRow(ctx, selectTotal).Scan(&below, &total)
	return below, total, err
}

func (d postgresDatabase) Close() error {
	defer d.pool.Close()
	return d.Store.Close()
}
