package events

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3/driver"
)

// A Store is an SQLite database with the table events (id, level, text).
type Store struct{ *sql.DB }

// Open opens the store at path, or creates it.
func Open(path string) (Store, error) {
	db, err := driver.Open(path)
	if err != nil {
		return Store{}, err
	}
	if _, err := db.Exec(`CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, level TEXT, text TEXT)`); err != nil {
		return Store{}, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return Store{db}, nil
}

// Save writes all of the batch to disk or none of it, and returns its length. An
// event may be saved again, as happens after a crash between a commit and its
// acknowledgements.
func (s Store) Save(ctx context.Context, batch []Event) (int, error) {
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	for _, e := range batch {
		if _, err := tx.ExecContext(ctx, `REPLACE INTO events VALUES (?, ?, ?)`, e.ID, e.Level, e.Text); err != nil {
			return 0, err
		}
	}
	if err := tx.Commit(); err != nil {
		return 0, err
	}
	return len(batch), nil
}
