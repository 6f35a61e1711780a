package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/examples/consumer/events"
	"github.com/braid/braid/pipeline"
)

func newStore(t *testing.T) events.Store {
	store, err := events.Open(filepath.Join(t.TempDir(), "events.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func rows(t *testing.T, store events.Store) (n int) {
	require.NoError(t, store.QueryRow(`SELECT count(*) FROM events`).Scan(&n))
	return n
}

func TestEveryMessageIsSavedOrFilteredAndAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		store := newStore(t)
		require.NoError(t, run(t.Context(), &out, &broker{backlog: 200}, store, nil))
		assert.Equal(t, "200 delivered, 150 saved, 200 acknowledged, 0 handed back\n", out.String())
		assert.Equal(t, 150, rows(t, store))
	})
}

func TestStopFinishesWhatWasDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		store, stop := newStore(t), make(chan struct{})
		time.AfterFunc(79500*time.Microsecond, func() { close(stop) })
		require.NoError(t, run(t.Context(), &out, &broker{backlog: 1000}, store, stop))
		assert.Equal(t, "80 delivered, 60 saved, 80 acknowledged, 0 handed back\n", out.String())
		assert.Equal(t, 60, rows(t, store))
	})
}

func TestUnsavedMessagesAreHandedBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		store := newStore(t)
		_, err := store.Exec(`CREATE TRIGGER fail BEFORE INSERT ON events WHEN new.id = 30 BEGIN SELECT RAISE(ABORT, 'disk full'); END`)
		require.NoError(t, err)
		require.ErrorContains(t, run(t.Context(), &out, &broker{backlog: 40}, store, nil), "disk full")
		assert.Equal(t, "40 delivered, 0 saved, 10 acknowledged, 30 handed back\n", out.String())
		assert.Zero(t, rows(t, store))
	})
}

func TestPassingFailureIsRetriedBeforeAnyAcknowledgement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, failures := &broker{backlog: 3}, 2
		var attempts []string
		saved, err := events.Consume(t.Context(), pipeline.From(b.deliver), func(_ context.Context, batch []events.Event) (int, error) {
			attempts = append(attempts, fmt.Sprint(len(batch), " events, ", b.acked, " acknowledged"))
			if len(attempts) <= failures {
				return 0, errors.New("try later")
			}
			return len(batch), nil
		}, nil)
		require.NoError(t, err)
		assert.Equal(t, slices.Repeat([]string{"3 events, 0 acknowledged"}, 3), attempts)
		assert.Equal(t, 3, saved)
		assert.Equal(t, 3, b.acked)
	})
}
