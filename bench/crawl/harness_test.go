//go:build linux

package crawl

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/bench/internal/programs"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

// A cost is what one process took.
type cost struct {
	elapsed time.Duration
	peak    int64 // resident bytes
}

// measure runs a program in an empty directory, with no proxy or other setting
// from the environment but GOMAXPROCS. It returns the program's standard output.
func measure(b *testing.B, args ...string) (cost, string) {
	cmd := exec.Command(programs.Build(b, "bench/crawl/measure"), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = b.TempDir(), &stderr
	cmd.Env = []string{"HOME=" + cmd.Dir, "GOMAXPROCS=" + os.Getenv("GOMAXPROCS")}
	out, err := cmd.Output()
	const wgetSawA404 = 8
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != wgetSawA404 {
		require.NoError(b, err, "%s", &stderr)
	}
	var c cost
	last := bytes.LastIndexByte(out, '\n')
	_, err = fmt.Sscan(string(out[last:]), &c.elapsed, &c.peak)
	require.NoError(b, err)
	return c, strings.TrimSpace(string(out[:last]))
}

// repeat reports the mean time and the highest peak of b.N runs, leaving out
// their setup and checks. It returns the mean time.
func repeat(b *testing.B, run func() cost) time.Duration {
	var total cost
	for b.Loop() {
		c := run()
		total = cost{total.elapsed + c.elapsed, max(total.peak, c.peak)}
	}
	mean := total.elapsed / time.Duration(b.N)
	cost{mean, total.peak}.report(b)
	return mean
}

func (c cost) report(b *testing.B) {
	b.ReportMetric(float64(c.elapsed), "ns/op")
	b.ReportMetric(float64(c.peak)/1e6, "peak-MB")
}

// braid runs the crawl command, on a new store if db is empty, and opens that store.
func braid(b *testing.B, db string, args ...string) (cost, store.Reader) {
	if db == "" {
		db = filepath.Join(b.TempDir(), "crawl.db")
	}
	c, _ := measure(b, append([]string{programs.Crawler(b), "crawl", "--db", db}, args...)...)
	st, err := sqlite.OpenExisting(b.Context(), db)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, st.Close()) })
	return c, st
}

func indexed(b *testing.B, st store.Reader) (pages int) {
	hosts, err := st.Hosts(b.Context())
	require.NoError(b, err)
	for _, host := range hosts {
		pages += host.Pages
	}
	return pages
}

// A witness is a server that notes which HTML pages it sent.
type witness struct {
	url      string
	requests atomic.Int64

	mu   sync.Mutex
	sent map[string]bool
}

func serve(b *testing.B, site http.Handler) *witness {
	w := &witness{sent: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.requests.Add(1)
		site.ServeHTTP(out, r)
		if r.Method == http.MethodGet && strings.HasPrefix(out.Header().Get("Content-Type"), "text/html") && out.Header().Get("Content-Length") != "" {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.sent[r.URL.Path] = true
		}
	}))
	b.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// pages returns, sorted, the paths of the pages sent since the last call.
func (w *witness) pages() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer clear(w.sent)
	return slices.Sorted(maps.Keys(w.sent))
}
