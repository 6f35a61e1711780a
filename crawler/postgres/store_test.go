package postgres

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/store/storetest"
	"github.com/braid/braid/internal/pgtest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) func() store.Store {
		url := newCrawl(t)
		return func() store.Store { return mustOpen(t, url) }
	})
}

func TestSchemaThatIsNotOursIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer func() { assert.NoError(t, admin.Close(t.Context())) }()
	run := func(statement string) {
		_, err := admin.Exec(t.Context(), statement)
		require.NoError(t, err)
	}

	_, err = OpenExisting(t.Context(), url)
	assert.ErrorIs(t, err, store.ErrNotFound)

	run("CREATE SCHEMA braid_crawl; CREATE TABLE braid_crawl.theirs ()")
	_, err = Open(t.Context(), url)
	assert.ErrorIs(t, err, store.ErrForeign)

	run("DROP TABLE braid_crawl.theirs; DROP SCHEMA braid_crawl") // fails if anything was added
	assert.Zero(t, number(t, mustOpen(t, url), "SELECT count(*) FROM pg_class WHERE relnamespace = 'public'::regnamespace"))
	run("SELECT url, status, title FROM braid_crawl.pages WHERE listed AND outcome = 'broken'") // as in the manual
	run("UPDATE braid_crawl.braid_format SET version = 3")
	_, err = Open(t.Context(), url)
	assert.ErrorIs(t, err, store.ErrNewer)
	run("DROP SCHEMA braid_crawl CASCADE")

	name := "n" + strings.ToLower(rand.Text()) // roles and databases belong to the whole cluster
	run("CREATE ROLE " + name + " LOGIN PASSWORD '" + pgtest.Password + "'; CREATE SCHEMA given AUTHORIZATION " + name)
	_, err = Open(t.Context(), url+"&user="+name+"&schema=other")
	assert.ErrorContains(t, err, "permission denied")
	join(t, mustOpen(t, url+"&user="+name+"&schema=given")).seed("http://a.test/")

	run("CREATE DATABASE " + name + " ENCODING 'LATIN1' TEMPLATE template0")
	_, err = Open(t.Context(), url+"&dbname="+name)
	assert.ErrorContains(t, err, "pages need UTF8")
}

func TestErrorsAreOneLineWithoutThePassword(t *testing.T) {
	t.Parallel()
	good := newCrawl(t)
	for _, url := range []string{
		strings.Replace(good, pgtest.Password, "wrong-Secret", 1),
		strings.Replace(good, "sslmode=disable", "sslmode=prefer&password=wrong-Secret", 1),
		good + "&dbname=absent",
		good + "&sslmode=verify-full&sslrootcert=" + t.TempDir() + "/absent",
		good + "&sslmode=nonsense",
		good + "&schema=" + strings.Repeat("x", 64),
	} {
		_, err := Open(t.Context(), url)
		require.Error(t, err, url)
		assert.NotContains(t, err.Error(), "Secret")
		assert.NotContains(t, err.Error(), "\n")
	}
	assert.NotContains(t, fmt.Sprintf("%v %+v", mustOpen(t, good), mustOpen(t, good)), "Secret")
}

func TestURLThatWouldMisplaceItsPasswordIsRefused(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"postgres://u:p@Secret@db.test/d",
		"postgres://u:123/Secret@db.test/d",
		"postgres://u:p@Secret/x@db.test/d",
		"postgres://u:p@Secret?x=y@db.test/d",
		"postgres://u:Secret%zz@db.test/d",
		"postgres://u:Secret/d",
		"postgres://db.test?password=Secret@x",
		"postgres://u@db.test/d&password=Secret",
		"postgres://u@db.test;password=Secret",
		"postgres:/u:Secret@db.test/d",
	} {
		assert.True(t, IsURL(url), url)
		_, err := parseURL(url)
		assert.Equal(t, errBadURL, err, url)
	}
	for url, password := range map[string]string{
		" POSTGRESQL://u:p%40%2F@db.test:5433/d\n":    "p@/",
		"postgres://u:a:b?c#d@a.test,b.test/d":        "a:b?c#d",
		"postgres://[::1]/d?user=u@tenant&password=@": "@",
		"postgres:///d?host=/run/none&password=p":     "p",
	} {
		assert.True(t, IsURL(url), url)
		config, err := parseURL(url)
		require.NoError(t, err, url)
		assert.Equal(t, password, config.ConnConfig.Password)
	}
	assert.False(t, IsURL("postgres.db"))
}

func TestOneStoreDoesNotLinkTheOther(t *testing.T) {
	t.Parallel()
	for pkg, other := range map[string]string{".": "sqlite", "../sqlite": "pgx", "..": "sqlite|pgx"} {
		deps, err := exec.Command("go", "list", "-deps", pkg).Output()
		require.NoError(t, err)
		assert.NotRegexp(t, other, string(deps), pkg)
	}
}

func TestSettingsOfTheServerAndDriverChangeNothing(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, newCrawl(t)+"&client_encoding=LATIN1&default_transaction_isolation=serializable&synchronous_commit=off"+
		"&default_query_exec_mode=simple_protocol")
	w := join(t, s)
	w.seed("http://a.test/")
	w.commit(visited(w.awaitTasks().Tasks[0], "東京"))
	assert.Equal(t, 2, number(t, s, "SELECT length(text) FROM pages"))
	assert.Equal(t, 1, number(t, s, "SELECT (current_setting('synchronous_commit') = 'on')::int"))
}
