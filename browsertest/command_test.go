package browsertest

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

const exitInterrupted = 130

// executable is the path of the crawler command, built for these tests.
var executable string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "browsertest")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the system clears what is left
	executable = filepath.Join(dir, "crawler")
	if output, err := exec.Command("go", "build", "-C", "..", "-o", executable, "./examples/crawler").CombinedOutput(); err != nil {
		log.Printf("%v\n%s", err, output)
		return 1
	}
	return pgtest.Run(m)
}

// A shell runs the command on a store of its own.
type shell struct {
	*testing.T
	db  string
	env []string
}

func newShell(t *testing.T) shell { return shell{T: t, db: filepath.Join(t.TempDir(), "crawl.db")} }

// A process is one run of the command. It is killed when its test ends.
type process struct {
	*exec.Cmd
	t     *testing.T
	ended chan struct{}

	mu     sync.Mutex
	output strings.Builder
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (sh shell) launch(args []string, start func(*process) error) *process {
	sh.Helper()
	p := &process{Cmd: exec.CommandContext(sh.Context(), executable, append(args, "--db", sh.db)...), t: sh.T, ended: make(chan struct{})}
	p.Env = append(os.Environ(), sh.env...)
	require.NoError(sh, start(p))
	go func() {
		defer close(p.ended)
		_ = p.Wait() // exits checks the status
	}()
	sh.Cleanup(func() { <-p.ended })
	return p
}

// start runs the command as a script would.
func (sh shell) start(args ...string) *process {
	sh.Helper()
	return sh.launch(args, func(p *process) error {
		p.Stdout, p.Stderr = p, p
		return p.Start()
	})
}

// startAtTerminal runs the command as a person would, and returns their keyboard.
func (sh shell) startAtTerminal(args ...string) (p *process, keyboard io.Writer) {
	sh.Helper()
	p = sh.launch(args, func(p *process) error {
		terminal, err := pty.Start(p.Cmd)
		if err == nil {
			keyboard = terminal
			sh.Cleanup(func() { assert.NoError(sh, terminal.Close()) })
			go io.Copy(p, terminal) //nolint:errcheck // it ends with an error when the process does
		}
		return err
	})
	return p, keyboard
}

// run waits for the command to end with status, and returns what it printed.
func (sh shell) run(status int, args ...string) string {
	sh.Helper()
	return sh.start(args...).exits(status).printed()
}

// serve starts crawler serve, and returns the URL of its search page.
func (sh shell) serve(args ...string) string {
	sh.Helper()
	return sh.start(append([]string{"serve", "--addr", "127.0.0.1:0"}, args...)...).home()
}

func (p *process) exits(status int) *process {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		require.FailNow(p.t, "the command does not end", p.printed())
	}
	require.Equal(p.t, status, p.ProcessState.ExitCode(), p.printed())
	return p
}

// prints waits for output that matches pattern, and returns the match.
func (p *process) prints(pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	require.EventuallyWithT(p.t, func(t *assert.CollectT) { assert.Regexp(t, wanted, p.printed()) }, patience, 10*time.Millisecond)
	return wanted.FindString(p.printed())
}

// home returns the URL of the search page that p serves.
func (p *process) home() string { p.t.Helper(); return p.prints(`http://127\.0\.0\.1:\d+/`) }

// A gate holds up requests while it is shut.
type gate struct {
	shut sync.RWMutex
	held atomic.Bool // it has held up a request for the crawl page
}

// close shuts the gate until open is called or the test ends.
func (g *gate) close(t *testing.T) (open func()) {
	g.shut.Lock()
	open = sync.OnceFunc(g.shut.Unlock)
	t.Cleanup(open)
	return open
}

func (g *gate) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.shut.TryRLock() {
			if strings.HasSuffix(r.URL.Path, "/crawl") {
				g.held.Store(true)
			}
			g.shut.RLock()
		}
		g.shut.RUnlock()
		next.ServeHTTP(w, r)
	})
}

func serve(t *testing.T, h http.Handler) (origin string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// behindProxy serves the pages at home under a prefix, through a gate that can
// make their server seem to hang.
func behindProxy(t *testing.T, home string) (string, *gate) {
	target, err := url.Parse(home)
	require.NoError(t, err)
	proxy, g := httputil.NewSingleHostReverseProxy(target), new(gate)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // the pages abandon requests as one types
	// A server that has gone looks as it would without the proxy.
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	return serve(t, g.before(http.StripPrefix("/team/docs", proxy))) + "/team/docs/", g
}

// site serves HTML by pattern. NAME in a page stands for its pattern's {name}.
func site(pages map[string]string) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/favicon.ico", func(http.ResponseWriter, *http.Request) {})
	for pattern, page := range pages {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprint(w, strings.ReplaceAll(page, "NAME", r.PathValue("name")))
		})
	}
	return mux
}

// links returns n links, to prefix followed by each number from 0.
func links(prefix string, n int) (html string) {
	for i := range n {
		html += fmt.Sprintf(`<a href="%s%d"></a>`, prefix, i)
	}
	return html
}
