package sqlite

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/ncruces/go-sqlite3"
)

// A reader is a connection that only reads. In WAL mode it neither waits for a
// crawl nor holds one up.
type reader struct {
	sql *statements

	// checkUnchanged is set if the connection takes the file to be immutable; see
	// connectReadOnly.
	checkUnchanged func() error
}

// newReader disconnects if it fails.
func newReader(sql *statements) (*reader, error) {
	// Without this, SQLite plans some statements again whenever their arguments change.
	_, _ = sql.conn.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true) // fails only for an unknown option
	if err := checkConnection(sql); err != nil {
		return nil, errors.Join(err, sql.disconnect())
	}
	return &reader{sql: sql}, nil
}

func (s *Store) connectReader() (r *reader, err error) {
	sql, err := s.connect()
	if err == nil {
		r, err = newReader(sql)
	}
	if errors.Is(err, sqlite3.CANTOPEN) || errors.Is(err, sqlite3.READONLY) {
		return connectReadOnly(s.path)
	}
	return r, err
}

// read calls f in a transaction, so that it sees the crawl as of one commit.
func (s *Store) read(ctx context.Context, f func(*statements) error) error {
	readers := &s.readers
	if s.copy != nil {
		if due, err := s.needsUpgrade(ctx); err != nil || due {
			readers = &s.copy.readers
		}
	}
	return s.wrap(readers.read(ctx, f))
}

// A readerPool keeps readers between uses.
type readerPool struct {
	connect func() (*reader, error)

	mu     sync.Mutex
	idle   []*reader // the last used, with the warmest cache, on top
	closed bool
}

// read calls f in a transaction.
func (p *readerPool) read(ctx context.Context, f func(*statements) error) error {
	r, err := p.take()
	if r == nil && err == nil {
		r, err = p.connect()
	}
	if err != nil {
		return err
	}
	defer p.put(r)
	err = r.sql.transact(ctx, `BEGIN`, func() error { return f(r.sql) })
	if r.checkUnchanged != nil {
		err = cmp.Or(r.checkUnchanged(), err)
	}
	return err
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
	if !p.closed && r.checkUnchanged == nil && len(p.idle) < maxSearches() && r.sql.conn.GetAutocommit() {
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
