// Package programs builds the commands that the benchmarks time as processes.
package programs

import (
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var root = sync.OnceValues(func() (string, error) {
	return runGo("list", "-m", "-f", "{{.Dir}}", "github.com/braid/braid")
})

// built has, by directory, the function that builds a program once.
var built sync.Map

// Build returns the path of the program whose source is in dir, which is given
// from the repository's root, as in "examples/crawler". The program is built in
// its own module, and so with the versions that users get. It stays in
// bench/bin, where the go command links it again only if it has changed.
func Build(tb testing.TB, dir string) string {
	tb.Helper()
	once, _ := built.LoadOrStore(dir, sync.OnceValues(func() (string, error) { return build(dir) }))
	program, err := once.(func() (string, error))()
	require.NoError(tb, err)
	return program
}

// Crawler returns the path of the crawler command.
func Crawler(tb testing.TB) string {
	tb.Helper()
	return Build(tb, "examples/crawler")
}

func build(dir string) (program string, err error) {
	top, err := root()
	if err != nil {
		return "", err
	}
	program = filepath.Join(top, "bench", "bin", path.Base(dir)+".exe") // which Windows needs, and others ignore
	_, err = runGo("build", "-C", filepath.Join(top, dir), "-o", program)
	return program, err
}

func runGo(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w: %s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
