package sqlite

import (
	"context"
	"errors"
	"sync"

	"github.com/ncruces/go-sqlite3"
)

// A reader is a connection that only reads. In WAL mode it neither waits for a
// crawl nor holds one up.
type reader struct {
	sql       *statements
	immutable bool // see connectReadOnly
}

// read calls f in a transaction, so that it sees the crawl as of one commit.
func (s *Store) read(ctx context.Context, f func(*statements) error) error {
	return s.wrap(s.readRaw(ctx, f))
}

// readRaw is read, but does not name the file in its error.
func (s *Store) readRaw(ctx context.Context, f func(*statements) error) error {
	r, err := s.readers.take()
	if r == nil && err == nil {
		r, err = s.connectReader()
	}
	if err != nil {
		return err
	}
	defer s.readers.put(r)
	return r.sql.transact(ctx, `BEGIN`, func() error { return f(r.sql) })
}

func (s *Store) connectReader() (*reader, error) {
	var err error
	r := new(reader)
	if r.sql, err = s.connect(0); err == nil {
		err = s.prepareReader(r.sql)
	}
	if errors.Is(err, sqlite3.CANTOPEN) || errors.Is(err, sqlite3.READONLY) {
		if r.sql, r.immutable, err = s.connectReadOnly(); err == nil {
			err = s.prepareReader(r.sql)
		}
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// prepareReader disconnects if it fails.
func (s *Store) prepareReader(sql *statements) error {
	// Without this, SQLite plans some statements again whenever their arguments change.
	_, _ = sql.conn.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true) // fails only for an unknown option
	if err := s.check(sql); err != nil {
		return errors.Join(err, sql.disconnect())
	}
	return nil
}

// A readerPool keeps readers between uses.
type readerPool struct {
	mu     sync.Mutex
	idle   []*reader // the last used, with the warmest cache, on top
	closed bool
}

// take returns an idle reader, or nil if there is none.
func (p *readerPool) take() (r *reader, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	if last := len(p.idle) - 1; last >= 0 {
		r, p.idle = p.idle[last], p.idle[:last]
	}
	return r, nil
}

// put keeps r for later, or else disconnects it.
func (p *readerPool) put(r *reader) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A transaction is still open if its function panicked.
	if !p.closed && !r.immutable && len(p.idle) < maxSearches() && r.sql.conn.GetAutocommit() {
		p.idle = append(p.idle, r)
		return
	}
	_ = r.sql.disconnect() // it has written nothing
}

// close disconnects the idle readers now, and the others as they come back.
func (p *readerPool) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.idle {
		err = errors.Join(err, r.sql.disconnect())
	}
	p.idle, p.closed = nil, true
	return err
}
