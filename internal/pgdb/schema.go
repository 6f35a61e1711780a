// Package pgdb holds what the packages that keep state in PostgreSQL share:
// a versioned schema of their own, connections outside the user's pool, and the
// patience to wait out an outage.
package pgdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The reasons for which a schema is refused. It is left as it was.
var (
	ErrMissing = errors.New("does not exist")
	ErrForeign = errors.New("belongs to another program")
	ErrVersion = errors.New("has another format version")
)

// A Querier is a connection or a pool.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// A Schema is a PostgreSQL schema whose table braid_format holds its version.
// Its scripts run with the schema as their search path.
type Schema struct {
	Name    string
	Version int
	DDL     string // creates the other objects, as they are in this version
	// Migrations has, for each older version that is still accepted, the script
	// that takes it to the next. Older clients may be at work, so a script first
	// locks the tables whose rows it reads.
	Migrations map[int]string
}

// Check returns nil if the schema exists and is of this version.
func (s Schema) Check(ctx context.Context, db Querier) error {
	_, _, err := s.inspect(ctx, db)
	return err
}

// Ensure creates the schema if it is missing or empty, migrates it if it is
// older, and checks it otherwise. A change is one transaction, however many
// versions it spans. Any number of clients may call Ensure at once.
func (s Schema) Ensure(ctx context.Context, db Querier) error {
	return RetryConflicts(func() error {
		exists, version, found := s.inspect(ctx, db)
		var action, script string
		if errors.Is(found, ErrMissing) {
			action, script = "create", s.creation(exists)
		} else if errors.Is(found, ErrVersion) {
			action, script = "migrate", s.migration(version)
		}
		if script == "" {
			return found
		}
		// One message is one transaction, which no stalled client can hold open. It
		// must see what is committed while it waits for a lock, and must not wait
		// long, since the clients at work queue up behind it.
		_, failure := db.Exec(ctx, `SET transaction_isolation = 'read committed';
			SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '100ms';
			SET LOCAL search_path = `+s.Identifier()+";"+script)
		_, now, err := s.inspect(ctx, db)
		if failure == nil || now > version || errors.Is(err, ErrForeign) { // it may have lost to another client
			return err
		}
		return fmt.Errorf("%s schema %s: %w", action, s.Name, failure)
	})
}

// creation returns a script in which all but the first of several creators fail.
func (s Schema) creation(exists bool) string {
	script := fmt.Sprintf(`CREATE TABLE braid_format (version int NOT NULL);
		INSERT INTO braid_format VALUES (%d);
		%s`, s.Version, s.DDL)
	if !exists { // even IF NOT EXISTS would need the right to create schemas
		script = "CREATE SCHEMA " + s.Identifier() + ";" + script
	}
	return script
}

// migration returns a script in which all but the first of several migrators
// fail, or "" if there is no way from that version to this.
func (s Schema) migration(from int) string {
	if from > s.Version {
		return ""
	}
	script := fmt.Sprintf(`DO $$ BEGIN
		UPDATE braid_format SET version = %d WHERE version = %d;
		IF NOT FOUND THEN RAISE 'the format version has changed'; END IF;
		END $$`, s.Version, from)
	for version := from; version < s.Version; version++ {
		step, ok := s.Migrations[version]
		if !ok {
			return ""
		}
		script += "\n;" + step // the last line of a step may be a comment
	}
	return script
}

// Identifier returns the name, quoted for SQL.
func (s Schema) Identifier() string { return pgx.Identifier{s.Name}.Sanitize() }

func (s Schema) inspect(ctx context.Context, db Querier) (exists bool, version int, err error) {
	var used, ours bool
	err = db.QueryRow(ctx, `
		SELECT count(*) > 0, count(c.oid) > 0, count(*) FILTER (WHERE c.relname = 'braid_format') > 0
		FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid
		WHERE n.nspname = $1`, s.Name).Scan(&exists, &used, &ours)
	switch {
	case err != nil:
		return false, 0, err
	case !used:
		return exists, 0, fmt.Errorf("schema %s %w", s.Name, ErrMissing)
	case !ours:
		return true, 0, fmt.Errorf("schema %s %w", s.Name, ErrForeign)
	}
	if err := db.QueryRow(ctx, "SELECT version FROM "+s.Identifier()+".braid_format").Scan(&version); err != nil {
		return true, 0, err
	}
	if version != s.Version {
		return true, version, fmt.Errorf("schema %s %w: %d, and this program knows %d", s.Name, ErrVersion, version, s.Version)
	}
	return true, version, nil
}
