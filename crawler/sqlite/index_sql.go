package sqlite

import (
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

// statements runs SQL on a connection, preparing each text once.
type statements struct {
	conn     *sqlite3.Conn
	prepared map[string]*sqlite3.Stmt
}

// each runs query with args, which are strings and int64s, and calls row for
// each row of its result.
func (s *statements) each(query string, row func(*sqlite3.Stmt), args ...any) (err error) {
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
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			err = stmt.BindText(i+1, arg)
		case int64:
			err = stmt.BindInt64(i+1, arg)
		default:
			panic(fmt.Sprintf("sqlite: cannot bind a %T", arg))
		}
		if err != nil {
			return err
		}
	}
	for stmt.Step() {
		row(stmt)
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
