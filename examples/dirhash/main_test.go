package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryFileIsHashedOnce(t *testing.T) {
	root, files := t.TempDir(), fstest.MapFS{}
	var want []string
	for n := range 200 {
		name := fmt.Sprintf("%d/%d/%d", n%3, n%7, n)
		files[name] = &fstest.MapFile{Data: []byte(name)}
		want = append(want, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(name)), filepath.Join(root, name)))
	}
	require.NoError(t, os.CopyFS(root, files))
	var out strings.Builder
	require.NoError(t, hashTree(t.Context(), &out, root))
	assert.ElementsMatch(t, want, slices.Collect(strings.Lines(out.String())))
	require.ErrorIs(t, hashTree(t.Context(), &out, filepath.Join(root, "missing")), os.ErrNotExist)
}
