// Package sqlite keeps the queues of package durable in a SQLite database,
// through any driver for database/sql. It needs SQLite 3.24 or later.
//
// Its tables have names that begin with braid_durable_, and it changes no setting
// of the database. Open that in WAL mode, which is several times faster. Give it a
// busy timeout and immediate transactions, so that your own statements wait for
// the queue's. Processes on one machine may share the file.
package sqlite

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/braid/braid/pipeline/durable/store"
)

const formatVersion = 1

//go:embed schema.sql
var schema string

// A Store is a [store.Store]. It is safe for concurrent use.
type Store struct {
	db      *sql.DB
	writing chan struct{} // held by the one writer, since SQLite's own lock is neither fair nor prompt
	open    context.Context
	close   context.CancelFunc

	mu       sync.Mutex
	watchers map[*watcher]struct{}
}

// Open creates the store's tables in db if they are missing. It refuses tables
// of another format version, and leaves them as they are.
func Open(ctx context.Context, db *sql.DB) (*Store, error) {
	s := &Store{db: db, writing: make(chan struct{}, 1), watchers: map[*watcher]struct{}{}}
	s.open, s.close = context.WithCancel(context.Background())
	var exists bool
	err := s.read(ctx, func(c session) (err error) {
		exists, err = checkFormat(c)
		return err
	})
	if err == nil && !exists {
		err = s.write(ctx, createTables)
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("durable/sqlite: open: %w", err)
	}
	return s, nil
}

func checkFormat(c session) (exists bool, err error) {
	if err := c.get(`SELECT count(*) > 0 FROM sqlite_master WHERE name = 'braid_durable_format'`, nil, &exists); err != nil || !exists {
		return false, err
	}
	var version int
	if err := c.get(`SELECT version FROM braid_durable_format`, nil, &version); err != nil {
		return true, fmt.Errorf("read the format version: %w", err)
	}
	if version != formatVersion {
		return true, fmt.Errorf("the tables have format version %d, and this program knows %d", version, formatVersion)
	}
	return true, nil
}

func createTables(c session) error {
	if exists, err := checkFormat(c); err != nil || exists {
		return err
	}
	// Not every driver takes several statements at once.
	for statement := range strings.SplitSeq(strings.TrimSpace(schema), ";") {
		if statement == "" {
			continue
		}
		if _, err := c.exec(statement); err != nil {
			return err
		}
	}
	_, err := c.exec(`INSERT INTO braid_durable_format VALUES (?)`, formatVersion)
	return err
}

// Close makes later calls, and so the runs that still use the store, fail. It
// leaves the database open.
func (s *Store) Close() error {
	s.close()
	return nil
}

// Queue implements [store.Store]. Programs call durable.Open instead.
func (s *Store) Queue(ctx context.Context, name string) (store.Queue, error) {
	q := &queue{Store: s}
	find := func(c session) error {
		return c.get(`SELECT id FROM braid_durable_queues WHERE name = ?`, []any{[]byte(name)}, &q.id)
	}
	err := s.read(ctx, find)
	if errors.Is(err, sql.ErrNoRows) {
		err = s.write(ctx, func(c session) error {
			if _, err := c.exec(`INSERT INTO braid_durable_queues (name) VALUES (?) ON CONFLICT DO NOTHING`, []byte(name)); err != nil {
				return err
			}
			return find(c)
		})
	}
	if err != nil {
		return nil, err
	}
	return q, nil
}
