//go:build linux || darwin

package crawler_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

const treeSize = 60

// tree is a binary tree of pages, which takes several commits to crawl.
func tree(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(r.URL.Path[1:])
	html(fmt.Sprint("node ", n, strings.Repeat(" filler", 100), anchors(strconv.Itoa((2*n+1)%treeSize), strconv.Itoa((2*n+2)%treeSize))))(w, r)
}

// child returns a process that crawls seed into path, with files of at most limit bytes.
func child(t *testing.T, path, seed string, limit int) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChild$")
	cmd.Env = append(os.Environ(), "CHILD_DB="+path, "CHILD_SEED="+seed, fmt.Sprint("CHILD_LIMIT=", limit))
	return cmd
}

func TestChild(t *testing.T) {
	limit, err := strconv.ParseUint(os.Getenv("CHILD_LIMIT"), 10, 64)
	if err != nil {
		t.Skip("runs only as another test's process")
	}
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}))
	openDB(t, os.Getenv("CHILD_DB")).crawl(crawler.Config{}, os.Getenv("CHILD_SEED"))
}

// finish checks that the crawl at path was cut short, and resumes it.
func finish(t *testing.T, path string, s *site) {
	d := openDB(t, path)
	recorded := d.with(store.OK, s.url)
	require.NotEmpty(t, recorded)
	require.Less(t, len(recorded), treeSize)
	require.Equal(t, recorded, d.hits("node", s.url), "the index and the records commit together")

	s.log()
	d.crawl(crawler.Config{}, s.url+"/0")
	for _, target := range s.asked() {
		assert.NotContains(t, recorded, target)
	}
	assert.ElementsMatch(t, numbered(treeSize), d.with(store.OK, s.url))
	results, err := d.Search(t.Context(), search.Request{Query: "node"})
	require.NoError(t, err)
	assert.Equal(t, treeSize, results.Total)
}

func TestKilledCrawlResumes(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "crawl.db")
	var left atomic.Int32
	due := make(chan struct{}, 1)
	s := serve(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		if n := left.Add(-1); n == 0 {
			due <- struct{}{}
			<-r.Context().Done() // so that the crawl cannot end first
		}
		tree(w, r)
	}})
	for _, requests := range []int32{3, 8} {
		left.Store(requests)
		cmd := child(t, path, s.url+"/0", 1<<30)
		require.NoError(t, cmd.Start())
		<-due
		if requests == 3 {
			_, err := openDB(t, path).try(crawler.Config{})
			assert.ErrorIs(t, err, store.ErrBusy)
		}
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())
	}
	finish(t, path, s)
}

func TestCrawlThatRanOutOfSpaceResumes(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "crawl.db")
	s := serve(t, routes{"*": tree})
	out, err := child(t, path, s.url+"/0", 600<<10).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(out), path+": ")
	finish(t, path, s)
}
