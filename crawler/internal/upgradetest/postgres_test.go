package upgradetest

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/postgres"
	"github.com/braid/braid/internal/pgtest"
)

func TestUpgradedSchemaIsThatOfANewCrawl(t *testing.T) {
	describe := func(url string) []string {
		st, err := postgres.Open(t.Context(), url)
		require.NoError(t, err)
		require.NoError(t, st.Close())
		rows, _ := connectToPostgres(t, url).Query(t.Context(), `
			WITH ours AS (SELECT * FROM pg_class WHERE relnamespace = 'braid_crawl'::regnamespace)
			SELECT concat_ws(' ', relname, relkind, reloptions, pg_get_indexdef(oid), (
				SELECT string_agg(concat_ws(' ', attname, atttypid::regtype, attnotnull, attstorage, attcompression,
					(SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum))), ', ' ORDER BY attnum)
				FROM pg_attribute WHERE attrelid = ours.oid AND attnum > 0 AND NOT attisdropped))
			FROM ours
			UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'braid_crawl'::regnamespace ORDER BY 1`)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		return lines
	}
	assert.Equal(t, describe(pgtest.URL(t)), describe(oldPostgres(t)))
}

func TestUpgradeWaitsForOldWorkersAndThenShutsThemOut(t *testing.T) {
	url := oldPostgres(t)
	const heartbeat = "SELECT heartbeat(1, '1 hour', true)"
	require.NoError(t, runInPostgres(t, url, heartbeat))
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	_, err := postgres.Open(ctx, url)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	frozen := connectToPostgres(t, url+"&application_name=frozen")
	for _, statement := range []string{"SELECT heartbeat(7, '300 ms', true); DELETE FROM workers WHERE id = 1", "BEGIN; SELECT lock_graph()"} {
		_, err = frozen.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	assertWhole(t, mustOpen(t, url), "postgres")
	assert.ErrorContains(t, runInPostgres(t, url, heartbeat), "does not exist")
	assert.ErrorContains(t, runInPostgres(t, url, "SELECT fence(1, 99, ARRAY(SELECT id FROM hosts))"), "lease on a host has ended")
}

func TestRoleThatOnlyReadsIsToldWhatToDoAndKeepsItsRights(t *testing.T) {
	url := oldPostgres(t)
	reader := pgtest.NewRole(t, url)
	require.NoError(t, runInPostgres(t, url,
		"GRANT USAGE ON SCHEMA braid_crawl TO "+reader.Name+"; GRANT SELECT ON ALL TABLES IN SCHEMA braid_crawl TO "+reader.Name))
	_, err := postgres.OpenExisting(t.Context(), reader.URL)
	require.ErrorContains(t, err, "as the role that owns it")

	mustOpen(t, url)
	st := mustOpen(t, reader.URL)
	assertWhole(t, st, "postgres")
	_, err = st.Setup(t.Context())
	require.NoError(t, err)
	_, err = st.LatestRun(t.Context())
	require.NoError(t, err)
}
