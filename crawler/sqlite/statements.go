package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

// statements runs SQL on a connection, preparing each text once.
type statements struct {
	conn     *sqlite3.Conn
	prepared map[string]*sqlite3.Stmt
}

// each runs query with args, which are strings, integers, bools and blobs, and
// calls row for each row of its result.
func (s *statements) each(query string, row func(*sqlite3.Stmt), args ...any) error {
	return s.while(query, func(stmt *sqlite3.Stmt) bool { row(stmt); return true }, args...)
}

// while is like each, but stops when row returns false.
func (s *statements) while(query string, row func(*sqlite3.Stmt) bool, args ...any) (err error) {
	stmt := s.prepared[query]
	if stmt == nil {
		if stmt, _, err = s.conn.Prepare(query); err != nil {
			return err
		}
		if s.prepared == nil {
			s.prepared = map[string]*sqlite3.Stmt{}
		}
		s.prepared[query] = stmt
	}
	defer func() { _ = stmt.ClearBindings() }() // SQLite's copies may be whole pages; it cannot fail
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			err = stmt.BindText(i+1, arg)
		case int64:
			err = stmt.BindInt64(i+1, arg)
		case int:
			err = stmt.BindInt(i+1, arg)
		case bool:
			err = stmt.BindBool(i+1, arg)
		case []byte:
			if arg == nil { // which would be NULL
				arg = []byte{}
			}
			err = stmt.BindBlob(i+1, arg)
		default:
			panic(fmt.Sprintf("sqlite: cannot bind a %T", arg))
		}
		if err != nil {
			return err
		}
	}
	for more := true; more && stmt.Step(); {
		more = row(stmt)
	}
	if err := stmt.Err(); err != nil {
		_ = stmt.Reset() // it repeats err
		return err
	}
	return stmt.Reset()
}

// exec runs a statement that returns no rows.
func (s *statements) exec(query string, args ...any) error { return s.each(query, nil, args...) }

func (s *statements) close() (err error) {
	for _, stmt := range s.prepared {
		err = errors.Join(err, stmt.Close())
	}
	s.prepared = nil
	return err
}

// transact runs f in a transaction, which begin starts. Its statements fail
// once ctx ends, and the error is then ctx.Err().
func (s *statements) transact(ctx context.Context, begin string, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.conn.SetInterrupt(ctx)
	err := s.exec(begin)
	if err == nil {
		err = f()
	}
	s.conn.SetInterrupt(context.Background())
	if err == nil {
		err = s.exec(`COMMIT`)
	}
	if err == nil {
		return nil
	}
	if !s.conn.GetAutocommit() { // some errors roll back by themselves
		_ = s.exec(`ROLLBACK`) // err says more
	}
	return cmp.Or(ctx.Err(), err)
}

// disconnect closes the statements and their connection.
func (s *statements) disconnect() error { return errors.Join(s.close(), s.conn.Close()) }
