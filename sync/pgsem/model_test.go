package pgsem_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

// A model is a queue that keeps no totals: a request is granted once it and all
// before it fit.
type model struct {
	units    int64
	requests []modelRequest
}

type modelRequest struct {
	token, units int64
	granted      bool
}

func (m *model) settle() (free int64, waiting bool) {
	free = m.units
	for i := range m.requests {
		r := &m.requests[i]
		if !r.granted && r.units > free {
			return free, true
		}
		r.granted, free = true, free-r.units
	}
	return free, false
}

// The schema's functions are called with requests that wait or do not, last or
// lapse at once, while the semaphore is resized.
func TestQueueAgreesWithAModel(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	open(t, pool, 1)
	tx, err := pool.Begin(t.Context()) // spares the disk
	require.NoError(t, err)
	defer func() { assert.NoError(t, tx.Rollback(t.Context())) }()
	for seed := range uint64(4) {
		random, m := rand.New(rand.NewPCG(seed, 0)), model{units: 5}
		var id string
		require.NoError(t, tx.QueryRow(t.Context(), "SELECT sem::text FROM braid_pgsem.register($1::int::text, 5)", seed).Scan(&id))
		for range 300 {
			granted, told := m.step(t, tx, id, random)
			m.settle()
			for _, r := range m.requests {
				require.True(t, !told || r.granted == (r.token <= granted), "seed %d: %+v, up to %d", seed, m, granted)
			}
		}
	}
}

// step makes a call, and returns the last granted token if the answer has it.
func (m *model) step(t *testing.T, tx pgx.Tx, id string, random *rand.Rand) (granted int64, told bool) {
	switch choice := random.IntN(20); {
	case choice < 9:
		units, mayWait, lasts := random.Int64N(4), random.IntN(3) > 0, random.IntN(4) > 0
		ttl := time.Duration(0)
		if lasts {
			ttl = time.Duration(1+random.IntN(9)) * time.Hour
		}
		var token *int64
		require.NoError(t, tx.QueryRow(t.Context(), "SELECT issued, granted FROM braid_pgsem.enqueue($1, $2, $3, $4, $5)",
			id, m.units, units, ttl, mayWait).Scan(&token, &granted))
		free, waiting := m.settle()
		require.Equal(t, mayWait || !waiting && units <= free, token != nil)
		if token != nil && lasts {
			m.requests = append(m.requests, modelRequest{token: *token, units: units})
		}
		return granted, true
	case choice < 16 && len(m.requests) > 0:
		i := random.IntN(len(m.requests))
		_, err := tx.Exec(t.Context(), "SELECT braid_pgsem.release($1, $2)", id, []int64{m.requests[i].token, m.requests[i].token})
		require.NoError(t, err)
		m.requests = slices.Delete(m.requests, i, i+1)
		return 0, false
	case choice == 16:
		m.units = 3 + random.Int64N(5)
		_, err := tx.Exec(t.Context(), "UPDATE braid_pgsem.semaphores SET units = $2 WHERE id = $1", id, m.units)
		require.NoError(t, err)
	}
	tokens, renewed := []int64{}, []int64{}
	for _, r := range m.requests {
		tokens = append(tokens, r.token)
	}
	require.NoError(t, tx.QueryRow(t.Context(), "SELECT coalesce(renewed, '{}'), granted FROM braid_pgsem.renew($1, $2, '5 h')",
		id, tokens).Scan(&renewed, &granted))
	require.Equal(t, tokens, renewed)
	return granted, true
}
