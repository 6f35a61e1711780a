// Package exampletest checks the examples that an Output comment cannot: those
// that need a server, and those whose output varies.
package exampletest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Output runs example and returns what it printed. It replaces os.Stdout
// meanwhile, so it is not for parallel tests.
func Output(t *testing.T, example func()) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer file.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = file

	example()
	printed, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	return string(printed)
}
