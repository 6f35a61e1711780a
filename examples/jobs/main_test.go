package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Run(m)) }

var errBroken = errors.New("broken pipe")

// breaking is an output that fails after so many lines.
type breaking int

func (b *breaking) Write(line []byte) (int, error) {
	if *b--; *b < 0 {
		return 0, errBroken
	}
	return len(line), nil
}

func countsOnceThroughAFailedRun(t *testing.T, open func(context.Context, string) (database, error), source string) {
	run := func(below int64, out io.Writer) error {
		db, err := open(t.Context(), source)
		require.NoError(t, err)
		return errors.Join(count(t.Context(), db, below, nil, out), db.Close())
	}
	require.ErrorIs(t, run(10_000, new(breaking(30))), errBroken)
	var out strings.Builder
	require.NoError(t, run(5, &out))
	assert.Contains(t, out.String(), "there are 1229 primes below 10000\n")
	assert.LessOrEqual(t, strings.Count(out.String(), "\n"), 70)
}

func TestOnSQLite(t *testing.T) {
	countsOnceThroughAFailedRun(t, openSQLite, filepath.Join(t.TempDir(), "what #1 & 100%.db"))
}

func TestOnPostgreSQL(t *testing.T) { countsOnceThroughAFailedRun(t, openPostgres, pgtest.URL(t)) }
