package pgtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// installs are the places outside PATH where packagers put PostgreSQL 15 and later.
var installs = []string{
	"/usr/lib/postgresql/[2-5][0-9]/bin/initdb",
	"/usr/lib/postgresql/1[5-9]/bin/initdb",
	"/usr/pgsql-1[5-9]/bin/initdb",
	"/opt/homebrew/opt/postgresql@1[5-9]/bin/initdb",
}

// binaries returns the directory of the server's programs, or ends the test.
func binaries(tb testing.TB) string {
	tb.Helper()
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb)
	}
	for _, pattern := range installs {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return filepath.Dir(found[len(found)-1])
		}
	}
	const missing = "this test needs a PostgreSQL server, and initdb was not found (on Debian: apt install postgresql)"
	if os.Getenv("BRAID_REQUIRE_POSTGRES") != "" {
		tb.Fatal("BRAID_REQUIRE_POSTGRES is set: " + missing)
	}
	tb.Skip(missing)
	return ""
}
