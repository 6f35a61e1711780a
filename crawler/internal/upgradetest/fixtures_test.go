package upgradetest

import (
	"bytes"
	"compress/gzip"
	"context"
	"flag"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

var released = flag.String("released", "", "make the files in testdata again with this command")

// The files of a killed crawl in SQLite.
var sqliteFiles = []string{"crawl.db", "crawl.db-wal"}

func TestMakeFixtures(t *testing.T) {
	if *released == "" {
		t.Skip("needs -released")
	}
	dir := t.TempDir()
	save(t, "sqlite.jsonl", crawlUntilKilled(t, filepath.Join(dir, sqliteFiles[0])))
	for _, name := range sqliteFiles {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		save(t, name, data)
	}
	url := pgtest.URL(t)
	save(t, "postgres.jsonl", crawlUntilKilled(t, url))
	dump, err := exec.Command("pg_dump", "--inserts", "--no-owner", url).Output()
	require.NoError(t, err)
	save(t, "postgres.sql", regexp.MustCompile(`(?m)^\\.*`).ReplaceAll(dump, nil)) // commands for psql
}

// crawlUntilKilled returns the export.
func crawlUntilKilled(t *testing.T, db string) (export []byte) {
	proxy := httptest.NewServer(&site{stall: true})
	defer proxy.Close()
	crawl := exec.Command(*released, "crawl", "--db", db, origin)
	crawl.Env = append(os.Environ(), "HTTP_PROXY="+proxy.URL, "http_proxy="+proxy.URL, "NO_PROXY=", "no_proxy=")
	require.NoError(t, crawl.Start())
	defer func() { _, _ = crawl.Process.Kill(), crawl.Wait() }()
	require.Eventually(t, func() bool {
		export, _ = exec.Command(*released, "export", "--db", db).Output() // it fails until the store exists
		return bytes.Count(export, []byte("\n")) == recordedBeforeSlow
	}, 20*time.Second, 100*time.Millisecond)
	return export
}

func save(t *testing.T, name string, data []byte) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile(filepath.Join("testdata", name+".gz"), packed.Bytes(), 0o644))
}

func load(t *testing.T, name string) []byte {
	packed, err := os.ReadFile(filepath.Join("testdata", name+".gz"))
	require.NoError(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return data
}

// oldSQLite returns the path of a store of format 1.
func oldSQLite(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range sqliteFiles {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), load(t, name), 0o644))
	}
	return filepath.Join(dir, sqliteFiles[0])
}

// oldPostgres returns the URL of a store of format 1, whose worker's leases have lapsed.
func oldPostgres(t *testing.T) string {
	url := pgtest.URL(t)
	require.NoError(t, runInPostgres(t, url, string(load(t, "postgres.sql"))+"; UPDATE braid_crawl.workers SET expires = now()"))
	return url
}

func connectToPostgres(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url+"&search_path=braid_crawl")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func runInPostgres(t *testing.T, url, script string) error {
	_, err := connectToPostgres(t, url).Exec(t.Context(), script)
	return err
}
