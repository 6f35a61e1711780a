// Package sqlite keeps a crawl in one SQLite file, with nothing to install or
// start. One crawl at a time may write to the file, while any number of
// processes read it.
//
// The queue, the records and the search index change in one transaction, so a
// crawl that is killed or runs out of disk resumes where it last committed.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

const (
	busyTimeout = 10 * time.Second
	idleReaders = 2
)

var errClosed = errors.New("the store is closed")

// A Store is a [store.Store] in a file.
type Store struct {
	name     string // as the user gave it
	path     string // absolute, and so never one of SQLite's special names
	searcher *searcher

	mu     sync.Mutex
	idle   []*statements // connections for reads other than searches
	closed bool
}

var _ store.Store = (*Store)(nil)

// Open opens the store at path, creating it if the file is missing or empty. A
// file that is something else, or is newer, is left untouched, and the error
// wraps [store.ErrForeign] or [store.ErrNewer].
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := newStore(ctx, path)
	if err == nil || errors.Is(err, store.ErrNotFound) {
		err = s.create(ctx)
	}
	if err != nil {
		return nil, s.wrap(err)
	}
	return s, nil
}

// OpenExisting is like [Open], but fails with [store.ErrNotFound] rather than
// create a store.
func OpenExisting(ctx context.Context, path string) (*Store, error) {
	s, err := newStore(ctx, path)
	if err != nil {
		return nil, s.wrap(err)
	}
	return s, nil
}

// newStore returns a Store even with an error.
func newStore(ctx context.Context, name string) (s *Store, err error) {
	s = &Store{name: name}
	s.searcher = newSearcher(s.connectReader)
	if s.path, err = filepath.Abs(name); err != nil {
		return s, err
	}
	if err := ctx.Err(); err != nil {
		return s, err
	}
	return s, checkHeader(s.path)
}

// create gives the file its schema, unless it has one. It does so before the
// write-ahead log is turned on, so that the file's own header names the format.
func (s *Store) create(ctx context.Context) (err error) {
	sql, err := s.connect(sqlite3.OPEN_CREATE)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sql.disconnect()) }()
	if err := s.check(sql); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err := errors.Join(registerIndex(sql.conn), sql.conn.Exec(`PRAGMA page_size = 8192`)); err != nil {
		return err
	}
	return sql.transact(ctx, `BEGIN IMMEDIATE`, func() error {
		if err := checkDatabase(sql); !errors.Is(err, store.ErrNotFound) {
			return err // another process came first
		}
		return createSchema(sql.conn)
	})
}

// connect opens for writing even to read, as only such a connection can recover
// from a crash, or remove the write-ahead log when it is the last to close.
func (s *Store) connect(flags sqlite3.OpenFlag) (*statements, error) {
	conn, err := sqlite3.OpenFlags(s.path, sqlite3.OPEN_READWRITE|flags)
	if err != nil {
		return nil, err
	}
	if err := conn.BusyTimeout(busyTimeout); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &statements{conn: conn}, nil
}

// check is checkDatabase, and sees to it that closing leaves a refused file as it is.
func (s *Store) check(sql *statements) error {
	err := checkDatabase(sql)
	if errors.Is(err, store.ErrForeign) || errors.Is(err, store.ErrNewer) {
		_, _ = sql.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true) // fails only for an unknown option
	}
	return err
}

func (s *Store) connectReader() (*sqlite3.Conn, error) {
	sql, err := s.connect(0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.check(sql), sql.close()); err != nil {
		return nil, errors.Join(err, sql.conn.Close())
	}
	return sql.conn, nil
}

// read calls f in a transaction, so that it sees the crawl as of one commit.
func (s *Store) read(ctx context.Context, f func(*statements) error) error {
	sql, err := s.takeReader()
	if err != nil {
		return s.wrap(err)
	}
	defer s.returnReader(sql)
	return s.wrap(sql.transact(ctx, `BEGIN`, func() error { return f(sql) }))
}

func (s *Store) takeReader() (*statements, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if last := len(s.idle) - 1; last >= 0 {
		sql := s.idle[last]
		s.idle = s.idle[:last]
		return sql, nil
	}
	conn, err := s.connectReader()
	return &statements{conn: conn}, err
}

func (s *Store) returnReader(sql *statements) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A transaction is still open if the caller's loop over Pages panicked.
	if !s.closed && len(s.idle) < idleReaders && sql.conn.GetAutocommit() {
		s.idle = append(s.idle, sql)
		return
	}
	_ = sql.disconnect() // it has written nothing
}

// wrap names the file in an error, unless that is nil or a context's.
func (s *Store) wrap(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

// Search implements [store.Reader].
func (s *Store) Search(ctx context.Context, req search.Request) (search.Results, error) {
	return s.searcher.search(ctx, req)
}

// Hosts implements [store.Reader].
func (s *Store) Hosts(ctx context.Context) ([]search.Host, error) { return s.searcher.hosts(ctx) }

// Close releases the file. Close any session first.
func (s *Store) Close() error {
	err := s.searcher.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sql := range s.idle {
		err = errors.Join(err, sql.disconnect())
	}
	s.idle, s.closed = nil, true
	return s.wrap(err)
}
