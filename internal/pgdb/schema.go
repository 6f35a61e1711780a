// Package pgdb holds what the packages that keep state in PostgreSQL share:
// a versioned schema of their own, and the patience to wait out an outage.
package pgdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The reasons for which a schema is refused. It is left as it was.
var (
	ErrMissing = errors.New("does not exist")
	ErrForeign = errors.New("belongs to another program")
	ErrVersion = errors.New("has another format version")
)

// A Schema is a PostgreSQL schema whose table braid_format holds its version.
type Schema struct {
	Name    string
	Version int
	DDL     string // creates the other objects, with the schema as search path
}

// Check returns nil if the schema exists and is of this version.
func (s Schema) Check(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := s.inspect(ctx, pool)
	return err
}

// Ensure creates the schema if it is missing or empty, and checks it otherwise.
// Any number of clients may call it at once.
func (s Schema) Ensure(ctx context.Context, pool *pgxpool.Pool) error {
	exists, err := s.inspect(ctx, pool)
	if !errors.Is(err, ErrMissing) {
		return err
	}
	// One message is one transaction, which no stalled client can hold open.
	// Of several creators, all but the first fail at their first statement.
	script := fmt.Sprintf(`SET LOCAL search_path = %s;
		CREATE TABLE braid_format (version int NOT NULL);
		INSERT INTO braid_format VALUES (%d);
		%s`, s.Identifier(), s.Version, s.DDL)
	if !exists { // even IF NOT EXISTS would need the right to create schemas
		script = "CREATE SCHEMA " + s.Identifier() + ";" + script
	}
	_, failure := pool.Exec(ctx, script)
	if err := s.Check(ctx, pool); failure == nil || !errors.Is(err, ErrMissing) {
		return err
	}
	return fmt.Errorf("create schema %s: %w", s.Name, failure)
}

// Identifier returns the name, quoted for SQL.
func (s Schema) Identifier() string { return pgx.Identifier{s.Name}.Sanitize() }

func (s Schema) inspect(ctx context.Context, pool *pgxpool.Pool) (exists bool, err error) {
	var used, ours bool
	err = pool.QueryRow(ctx, `
		SELECT count(*) > 0, count(c.oid) > 0, count(*) FILTER (WHERE c.relname = 'braid_format') > 0
		FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid
		WHERE n.nspname = $1`, s.Name).Scan(&exists, &used, &ours)
	switch {
	case err != nil:
		return false, err
	case !used:
		return exists, fmt.Errorf("schema %s %w", s.Name, ErrMissing)
	case !ours:
		return true, fmt.Errorf("schema %s %w", s.Name, ErrForeign)
	}
	var version int
	if err := pool.QueryRow(ctx, "SELECT version FROM "+s.Identifier()+".braid_format").Scan(&version); err != nil {
		return true, err
	}
	if version != s.Version {
		return true, fmt.Errorf("schema %s %w: %d, and this program knows %d", s.Name, ErrVersion, version, s.Version)
	}
	return true, nil
}
