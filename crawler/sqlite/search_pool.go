package sqlite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"golang.org/x/sync/semaphore"

	"github.com/braid/braid/crawler/search"
)

// A searcher answers searches on connections of its own, which it opens as they
// are needed. In WAL mode they neither wait for a crawl nor hold it up.
type searcher struct {
	open  func() (*sqlite3.Conn, error)
	size  int64
	slots *semaphore.Weighted // one for each reader in use

	mu     sync.Mutex
	idle   []*indexReader // the last used, with the warmest cache, on top
	closed bool
}

func newSearcher(open func() (*sqlite3.Conn, error)) *searcher {
	// Searching is all CPU. The spares let quick searches past a few slow ones.
	size := int64(runtime.GOMAXPROCS(0) + 2)
	return &searcher{open: open, size: size, slots: semaphore.NewWeighted(size)}
}

func (s *searcher) search(ctx context.Context, req search.Request) (search.Results, error) {
	query, err := req.Parse()
	if err != nil {
		return search.Results{}, err
	}
	var results search.Results
	err = s.read(ctx, func(r *indexReader) (err error) {
		results, err = r.search(req, query)
		return err
	})
	return results, err
}

func (s *searcher) hosts(ctx context.Context) ([]search.Host, error) {
	var hosts []search.Host
	err := s.read(ctx, func(r *indexReader) error {
		return r.sql.each(`SELECT name, pages FROM index_hosts WHERE pages > 0 ORDER BY pages DESC, name`,
			func(row *sqlite3.Stmt) {
				hosts = append(hosts, search.Host{Name: row.ColumnText(0), Pages: row.ColumnInt(1)})
			})
	})
	return hosts, err
}

// read calls f in a transaction, so that it sees the index as of one commit. If
// ctx ends, f's statements fail and read returns ctx.Err().
func (s *searcher) read(ctx context.Context, f func(*indexReader) error) (err error) {
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.slots.Release(1)
	r, err := s.take()
	if err != nil {
		return fmt.Errorf("searching: %w", err)
	}
	reusable := false // stays so if the driver panics, as it does when out of memory
	defer func() {
		if !reusable {
			_ = r.close() // the panic says more
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.idle = append(s.idle, r)
	}()

	conn := r.sql.conn
	tx := conn.Begin()
	conn.SetInterrupt(ctx)
	err = f(r)
	conn.SetInterrupt(context.Background())
	tx.End(&err)
	reusable = true
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("searching: %w", err)
}

// take returns an idle reader, or else a new one.
func (s *searcher) take() (*indexReader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the store is closed")
	}
	if last := len(s.idle) - 1; last >= 0 {
		r := s.idle[last]
		s.idle = s.idle[:last]
		return r, nil
	}
	conn, err := s.open()
	if err != nil {
		return nil, err
	}
	return newIndexReader(conn)
}

// close waits for the searches in progress. Later ones fail.
func (s *searcher) close() error {
	err := s.slots.Acquire(context.Background(), s.size)
	defer s.slots.Release(s.size)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.idle {
		err = errors.Join(err, r.close())
	}
	s.idle, s.closed = nil, true
	return err
}
