// Package sqlite keeps a crawl in one SQLite file, with nothing to install or
// start. One crawl at a time may write to the file, while any number of
// processes read it.
//
// The queue, the records and the search index change in one transaction, so a
// crawl that is killed or runs out of disk resumes where it last committed.
package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/sync/semaphore"
)

const busyTimeout = 10 * time.Second

var errClosed = errors.New("the store is closed")

// A Store is a [store.Store] in a file.
type Store struct {
	name     string // as the user gave it
	path     string // absolute, and so never one of SQLite's special names
	readers  readerPool
	searches *semaphore.Semaphore // one for each search in progress
	index    index.Index
	copy     *upgradedCopy // nil unless OpenExisting was denied an upgrade
}

var _ store.Store = (*Store)(nil)

// Open opens the store at path, creating it if the file is missing or empty. A
// file that is something else, or is newer, is left untouched, and the error
// wraps [store.ErrForeign] or [store.ErrNewer].
//
// An older store is upgraded, in one transaction that indexes its pages again. Open
// waits for another process that is doing so, and fails with [store.ErrBusy] while
// an older crawler is running on it.
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := locate(ctx, path)
	if err == nil || errors.Is(err, store.ErrNotFound) {
		err = s.create(ctx)
	}
	if err == nil {
		err = s.upgrade(ctx)
	}
	if err != nil {
		return nil, errors.Join(s.wrap(err), s.Close())
	}
	return s, nil
}

// OpenExisting is like [Open], but fails with [store.ErrNotFound] rather than
// create a store. If an older store cannot be upgraded, for lack of rights or room or
// because a crawl is running, it reads a temporary copy as of this moment, until
// somebody upgrades the file.
func OpenExisting(ctx context.Context, path string) (*Store, error) {
	s, err := locate(ctx, path)
	if err == nil {
		if err = s.upgrade(ctx); isDenied(err) {
			denial := err
			if s.copy, err = s.copyAndUpgrade(ctx); err != nil {
				err = fmt.Errorf("cannot upgrade it (%w), nor a copy in the temporary folder: %w", denial, err)
			}
		}
	}
	if err != nil {
		return nil, errors.Join(s.wrap(err), s.Close())
	}
	return s, nil
}

// locate returns a Store even with an error.
func locate(ctx context.Context, name string) (*Store, error) {
	path, err := filepath.Abs(name)
	if err = cmp.Or(err, ctx.Err()); err == nil {
		err = checkHeader(path)
	}
	s := &Store{name: name, path: path, searches: semaphore.New(int64(maxSearches()))}
	s.readers.connect = s.connectReader
	return s, err
}

// create gives the file its schema, unless it has one. It does so before the
// write-ahead log is turned on, so that the file's own header names the format.
func (s *Store) create(ctx context.Context) (err error) {
	sql, err := connect(s.path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sql.disconnect()) }()
	if err := checkConnection(sql); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err := sql.conn.Exec(`PRAGMA page_size = 8192`); err != nil {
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
func (s *Store) connect() (*statements, error) { return connect(s.path, sqlite3.OPEN_READWRITE) }

func connect(name string, flags sqlite3.OpenFlag) (*statements, error) {
	conn, err := sqlite3.OpenFlags(name, flags)
	if err != nil {
		return nil, err
	}
	if err := conn.BusyTimeout(busyTimeout); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &statements{conn: conn}, nil
}

// wrap names the file in an error, unless that is nil or a context's.
func (s *Store) wrap(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if errors.Is(err, sqlite3.IOERR_WRITE) { // as from a quota, which SQLite does not count as full
		err = fmt.Errorf("%w (is there no room left?)", err)
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

// Path returns the absolute path of the file.
func (s *Store) Path() string { return s.path }

// Close releases the file. Close any session first.
func (s *Store) Close() error {
	err := s.readers.close()
	if s.copy != nil {
		err = errors.Join(err, s.copy.close())
	}
	return s.wrap(err)
}
