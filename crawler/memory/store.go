// Package memory keeps a crawl in the memory of one process. It touches no file,
// so nothing is left behind however the process ends, and nothing can be resumed
// after it has. Memory grows with the crawl: by the text of its pages, unless it
// has no index, and by the links.
package memory

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/braid/braid/crawler/internal/index"
	"github.com/braid/braid/crawler/store"
)

// A Store is a [store.Store] in memory. It takes one crawl at a time.
type Store struct {
	mu     sync.RWMutex // guards everything below, and the session
	tables *tables
	index  index.Index

	settings   []byte
	run        store.Run
	joined     bool
	refreshing bool
}

var _ store.Store = (*Store)(nil)

// New returns an empty store.
func New() *Store { return &Store{tables: newTables()} }

// Join implements [store.Store]. It fails with [store.ErrBusy] while the store
// has another session.
func (s *Store) Join(ctx context.Context) (store.Session, error) {
	var joined store.Session
	err := s.write(ctx, func() error {
		if s.joined {
			return store.ErrBusy
		}
		s.joined, s.run = true, store.Run{State: store.Running, Started: now()}
		joined = &session{Store: s, leases: map[*host]bool{}}
		return nil
	})
	return joined, err
}

// Close does nothing. The crawl lasts as long as the Store is referred to.
func (s *Store) Close() error { return nil }

// Setup implements [store.Reader].
func (s *Store) Setup(ctx context.Context) (setup store.Setup, err error) {
	err = s.read(ctx, func() error {
		setup.Seeds, setup.Settings = s.tables.seedsFrom(0), slices.Clone(s.settings)
		return nil
	})
	return setup, err
}

// LatestRun implements [store.Reader].
func (s *Store) LatestRun(ctx context.Context) (run store.Run, err error) {
	err = s.read(ctx, func() error {
		run = s.run
		return nil
	})
	return run, err
}

func (s *Store) read(ctx context.Context, f func() error) error {
	return locked(ctx, s.mu.RLocker(), f)
}

func (s *Store) write(ctx context.Context, f func() error) error { return locked(ctx, &s.mu, f) }

func locked(ctx context.Context, mu sync.Locker, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	mu.Lock()
	defer mu.Unlock()
	return f()
}

func now() time.Time { return time.UnixMilli(time.Now().UnixMilli()) }
