package postgres

import (
	"context"
	"errors"

	"github.com/braid/braid/crawler/store"
)

// Lookup implements [store.Reader]. Format 1 cannot answer it.
func (s *Store) Lookup(context.Context, string) (store.Entry, error) {
	return store.Entry{}, errors.ErrUnsupported
}

// Setup implements [store.Reader]. Format 1 cannot answer it.
func (s *Store) Setup(context.Context) (store.Setup, error) {
	return store.Setup{}, errors.ErrUnsupported
}

// LatestRun implements [store.Reader]. Format 1 records no runs.
func (s *Store) LatestRun(context.Context) (store.Run, error) { return store.Run{}, nil }

func (*session) Exclude(context.Context, func(string, bool) bool) error { return errors.ErrUnsupported }

func (*session) End(context.Context, store.RunState, string) error { return errors.ErrUnsupported }
