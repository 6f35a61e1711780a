package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3/driver"
)

var errTaken = errors.New("the name is taken")

func open(path string) (*sql.DB, error) {
	db, err := driver.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec(`CREATE TABLE IF NOT EXISTS users (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)`); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return db, nil
}

// insert adds users in one transaction and returns their IDs, with 0 for a name
// that is taken.
func insert(ctx context.Context, db *sql.DB, names []string) ([]int64, error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	ids := make([]int64, len(names))
	for i, name := range names {
		row := tx.QueryRowContext(ctx, `INSERT INTO users (name) VALUES (?) ON CONFLICT DO NOTHING RETURNING id`, name)
		if err := row.Scan(&ids[i]); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return nil, err
		}
	}
	return ids, tx.Commit()
}
