//go:build unix

package sqlite_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

// readerVariable names a store that the test binary should report on, and then exit.
const readerVariable = "BRAID_TEST_READER"

func TestMain(m *testing.M) {
	if path := os.Getenv(readerVariable); path != "" {
		fmt.Print(report(path))
		return
	}
	m.Run()
}

// report gives up the rights of root, which may write to any file.
func report(path string) string {
	const nobody = 65534
	if os.Geteuid() == 0 {
		if err := syscall.Setuid(nobody); err != nil {
			return err.Error()
		}
	}
	ctx := context.Background()
	st, err := sqlite.OpenExisting(ctx, path)
	if err != nil {
		return err.Error()
	}
	defer st.Close()
	results, err := st.Search(ctx, search.Request{Query: "hello"})
	if err != nil {
		return err.Error()
	}
	run, err := st.LatestRun(ctx)
	return fmt.Sprint(results.Total, " ", run.State, " ", err)
}

// readWithoutRights has another process read the store in dir, and checks that it
// changes nothing there.
func readWithoutRights(t *testing.T, dir, name string) string {
	t.Helper()
	chmod := func(dirMode, fileMode os.FileMode) {
		for file := range contents(t, dir) {
			require.NoError(t, os.Chmod(filepath.Join(dir, file), fileMode))
		}
		require.NoError(t, os.Chmod(dir, dirMode))
	}
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	chmod(0o555, 0o444)
	defer chmod(0o755, 0o644)
	before := contents(t, dir)
	reader := exec.Command(os.Args[0])
	reader.Env = append(os.Environ(), readerVariable+"="+filepath.Join(dir, name))
	out, err := reader.Output()
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual(before, contents(t, dir)), "the reader has changed a file")
	return string(out)
}

func TestUserWhoMayOnlyReadCanSearch(t *testing.T) {
	const name = "a b#%.db"
	dir := t.TempDir()
	st := open(t, filepath.Join(dir, name))
	session, err := st.Join(t.Context())
	require.NoError(t, err)
	page := store.Page{URL: "http://a.test/", Outcome: store.OK, Text: "hello"}
	_, err = session.Commit(t.Context(), store.Batch{
		Seeds:   []store.Seed{{URL: page.URL}},
		Results: []store.Result{{Task: store.Task{ID: 1}, Page: page, Index: store.Analyze(&page)}},
	})
	require.NoError(t, err)
	assert.Equal(t, "1 running <nil>", readWithoutRights(t, dir, name))

	killed := t.TempDir() // the same files, on which no process has a lock
	require.NoError(t, os.CopyFS(killed, os.DirFS(dir)))
	assert.Equal(t, "1 interrupted <nil>", readWithoutRights(t, killed, name))

	require.NoError(t, session.End(t.Context(), store.Finished, ""))
	require.NoError(t, session.Close())
	require.NoError(t, st.Close())
	assert.Len(t, contents(t, dir), 1)
	assert.Equal(t, "1 finished <nil>", readWithoutRights(t, dir, name))
}
