package upgradetest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/export"
	"github.com/braid/braid/crawler/postgres"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgtest"
)

// victim names a variable that makes the test binary open a store and exit.
const victim = "BRAID_TEST_UPGRADE"

func TestMain(m *testing.M) {
	if db := os.Getenv(victim); db != "" {
		fmt.Println("opening")
		if _, err := openExisting(context.Background(), db); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(pgtest.Run(m))
}

func openExisting(ctx context.Context, db string) (store.Store, error) {
	if postgres.IsURL(db) {
		return postgres.OpenExisting(ctx, db)
	}
	return sqlite.OpenExisting(ctx, db)
}

func mustOpen(t *testing.T, db string) store.Store {
	t.Helper()
	st, err := openExisting(t.Context(), db)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	return st
}

// A database is where a store may be.
type database struct {
	name string
	old  func(*testing.T) string
	run  func(t *testing.T, db, script string) error

	// enlarge adds so many searchable pages to format 1, each with a number and then a text.
	enlarge string
	// outdate gives the index another analyzer's version.
	outdate string
}

const enlargeSQLite = `
	CREATE TEMP TABLE ids AS WITH RECURSIVE n (i) AS (SELECT 1001 UNION ALL SELECT i + 1 FROM n LIMIT %d) SELECT i FROM n;
	INSERT INTO urls SELECT i, 'http://site.test/' || i, 'site.test', 1, '', 0, 0, 'ok', 3, 0, '', '', 7 FROM ids;
	INSERT INTO pages SELECT i, 200, '', '', '', 0, 'http://site.test/' || i, '', i || ' %s' FROM ids;
	INSERT INTO twins SELECT i, i, i, 0, 1 FROM ids`

func inBothDatabases(t *testing.T, test func(*testing.T, database)) {
	for _, d := range []database{
		{"sqlite", oldSQLite, runInSQLite, enlargeSQLite, `UPDATE segments SET summary = x'7f'`},
		{"postgres", oldPostgres, runInPostgres, `
			CREATE TEMP TABLE ids AS SELECT 1000 + generate_series(1, %d) AS i;
			INSERT INTO urls OVERRIDING SYSTEM VALUE SELECT i, 1, 3, false, true, true, true, 'ok', 'http://site.test/' || i, '' FROM ids;
			INSERT INTO pages SELECT i, 7, now(), 200, true, 'http://site.test/' || i, 'ok', '', '', '', '', '', '', i || ' %s' FROM ids;
			INSERT INTO documents SELECT i, i, 1, i, i, 1, false, true FROM ids`,
			`UPDATE segments SET summary = '\x7f'`},
	} {
		t.Run(d.name, func(t *testing.T) { test(t, d) })
	}
}

func runInSQLite(t *testing.T, path, script string) error {
	conn, err := sqlite3.Open(path)
	require.NoError(t, err)
	defer conn.Close()
	return conn.Exec(script)
}

func find(t *testing.T, st store.Reader, query string) search.Results {
	t.Helper()
	results, err := st.Search(t.Context(), search.Request{Query: query})
	require.NoError(t, err)
	return results
}

// assertWhole compares a store with what the released command said of it.
func assertWhole(t *testing.T, st store.Reader, database string) {
	t.Helper()
	var exported bytes.Buffer
	require.NoError(t, export.JSONL(&exported, st.Pages(t.Context(), store.Filter{})))
	assert.Equal(t, string(load(t, database+".jsonl")), exported.String())
	counts, err := st.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, store.Counts{Outcomes: map[store.Outcome]int{store.OK: 6, store.Broken: 1, store.Redirect: 1}, Queued: 1}, counts)

	for query, want := range map[string]string{"welcome": "/", `"creme brulee"`: "/a", "京都": "/a", "template": "/careless", "secret": ""} {
		var got string
		for _, hit := range find(t, st, query).Hits {
			got += strings.TrimPrefix(hit.URL, origin)
		}
		assert.Equal(t, want, got, query)
	}
}

func TestOldStoreOpensWhole(t *testing.T) {
	inBothDatabases(t, func(t *testing.T, d database) {
		st := mustOpen(t, d.old(t))
		assertWhole(t, st, d.name)
		broken, err := store.BrokenLinks(t.Context(), st)
		require.NoError(t, err)
		assert.Equal(t, []store.BrokenLink{{URL: origin + "/gone", Status: 404, Error: "404 Not Found", Referrers: []string{origin + "/"}}}, broken)
		unfollowed, err := st.Lookup(t.Context(), origin+"/unfollowed")
		require.NoError(t, err)
		assert.True(t, unfollowed.Known)
		run, err := st.LatestRun(t.Context())
		require.NoError(t, err)
		assert.Zero(t, run)
	})
}

func TestKilledCrawlResumesAndARefreshFetchesWhatWasNotKept(t *testing.T) {
	inBothDatabases(t, func(t *testing.T, d database) {
		st := mustOpen(t, d.old(t))
		crawl := func(refresh bool) (sent []string) {
			s := new(site)
			c, err := crawler.New(crawler.Config{Transport: s, Refresh: refresh})
			require.NoError(t, err)
			require.NoError(t, c.Run(t.Context(), st))
			return s.sent
		}
		assert.Equal(t, []string{"/slow", "/late"}, crawl(false))
		assert.Equal(t, 1, find(t, st, "latecomer").Total)
		assert.Empty(t, find(t, st, "creme").Hits[0].Anchor)

		assert.ElementsMatch(t, []string{"/", "/a", "/copy", "/careless", "/noindex", "/nofollow"}, crawl(true))
		hits := find(t, st, "creme").Hits
		require.Len(t, hits, 1)
		assert.Equal(t, "custard", hits[0].Anchor)
		assert.Empty(t, crawl(true))
	})
}

func TestAnyNumberMayOpenAnOldStoreAtOnce(t *testing.T) {
	inBothDatabases(t, func(t *testing.T, d database) {
		db, stores := d.old(t), make([]store.Store, 4)
		var group errgroup.Group
		for i := range stores {
			group.Go(func() (err error) {
				stores[i], err = openExisting(t.Context(), db)
				return err
			})
		}
		require.NoError(t, group.Wait())
		for _, st := range stores {
			assertWhole(t, st, d.name)
			require.NoError(t, st.Close())
		}
	})
}

func TestIndexOfAnotherAnalyzerIsMadeAgain(t *testing.T) {
	inBothDatabases(t, func(t *testing.T, d database) {
		db := d.old(t)
		require.NoError(t, mustOpen(t, db).Close())
		require.NoError(t, d.run(t, db, d.outdate))
		assertWhole(t, mustOpen(t, db), d.name)
	})
}

// The time that each process gets grows, until one is left enough to finish.
func TestUpgradeThatIsKilledAgainAndAgainLosesNothing(t *testing.T) {
	const pages = 1000
	inBothDatabases(t, func(t *testing.T, d database) {
		db, random := d.old(t), rand.New(rand.NewPCG(1, 2))
		require.NoError(t, d.run(t, db, fmt.Sprintf(d.enlarge, pages, strings.Repeat("some filler words ", 500))))
		kills := 0
		for life := time.Millisecond; openForAtMost(t, db, life); life += life/4 + time.Duration(random.Int64N(int64(life/2))) {
			kills++
		}
		assert.Greater(t, kills, 2)
		st := mustOpen(t, db)
		assert.Equal(t, pages, find(t, st, "filler").Total)
		assert.Equal(t, 1, find(t, st, "welcome").Total)
	})
}

func openForAtMost(t *testing.T, db string, life time.Duration) (killed bool) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), victim+"="+db, "TMPDIR="+t.TempDir()), os.Stderr
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	_, err = out.Read(make([]byte, 64))
	require.NoError(t, err)
	killer := time.AfterFunc(life, func() { _ = child.Process.Kill() })
	err = child.Wait()
	if killer.Stop() {
		require.NoError(t, err)
	}
	return err != nil
}
