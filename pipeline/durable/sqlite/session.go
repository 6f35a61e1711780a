package sqlite

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/braid/braid/internal/sleep"
	"github.com/braid/braid/pipeline/durable/store"
)

// A session runs statements on one connection, or in a user's transaction.
type session struct {
	ctx  context.Context
	conn interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		QueryRowContext(context.Context, string, ...any) *sql.Row
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
}

// exec returns the number of rows that the statement changed.
func (c session) exec(statement string, args ...any) (int, error) {
	return rowsChanged(c.conn.ExecContext(c.ctx, statement, args...))
}

// execEach runs a statement once for each item, and counts the rows that it changed.
func execEach[T any](c session, statement string, items []T, args func(T) []any) (changed int, err error) {
	if len(items) == 0 {
		return 0, nil
	}
	prepared, err := c.conn.PrepareContext(c.ctx, statement)
	if err != nil {
		return 0, err
	}
	defer prepared.Close()
	for _, item := range items {
		n, err := rowsChanged(prepared.ExecContext(c.ctx, args(item)...))
		if err != nil {
			return 0, err
		}
		changed += n
	}
	return changed, nil
}

func rowsChanged(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

// get scans the one row of a query into dest.
func (c session) get(query string, args []any, dest ...any) error {
	return c.conn.QueryRowContext(c.ctx, query, args...).Scan(dest...)
}

// list returns the rows of a query. fields says where in a T each column goes.
func list[T any](c session, query string, args []any, fields func(*T) []any) ([]T, error) {
	rows, err := c.conn.QueryContext(c.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	var row T
	for dest := fields(&row); rows.Next(); all = append(all, row) {
		if err := rows.Scan(dest...); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}

func itself[T any](column *T) []any { return []any{column} }

// read runs statements on a connection, again and again while the database is
// locked. ctx ends the waits, but interrupts no statement, since some drivers
// would then discard the connection.
func (s *Store) read(ctx context.Context, statements func(session) error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if s.open.Err() != nil {
			return store.ErrClosed
		}
		conn, err := s.db.Conn(ctx)
		if err == nil {
			err = statements(session{context.WithoutCancel(ctx), conn})
			_ = conn.Close() // only returns it to the pool
		}
		if !isBusy(err) {
			return err
		}
		if err := sleep.For(ctx, rand.N(pause)); err != nil {
			return err
		}
	}
}

// write is read within a transaction. It begins that itself, because
// database/sql cannot ask for the write lock at the start.
func (s *Store) write(ctx context.Context, statements func(session) error) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.read(ctx, func(c session) error {
		_, err := c.conn.ExecContext(ctx, `BEGIN IMMEDIATE`) // may wait for the busy timeout
		if err == nil {
			err = statements(c)
		} else if ctx.Err() != nil {
			err = ctx.Err()
		}
		if err == nil {
			_, err = c.exec(`COMMIT`)
		}
		if err != nil {
			_, _ = c.exec(`ROLLBACK`) // fails if no transaction is open
		}
		return err
	})
}

// isBusy goes by SQLite's own texts for SQLITE_BUSY and SQLITE_LOCKED, which are
// all that the drivers' errors have in common.
func isBusy(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "database is locked") || strings.Contains(err.Error(), "table is locked"))
}
