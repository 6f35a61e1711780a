package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
)

// asCommand makes the test binary act as the command, so that tests meet real
// processes, signals and exit statuses.
const asCommand = "CRAWLER_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(pgtest.Run(m))
}

// A shell runs the command in a directory of its own.
type shell struct {
	*testing.T
	dir string
}

func newShell(t *testing.T) shell {
	t.Parallel()
	return shell{t, t.TempDir()}
}

// A process is one run of the command.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (sh shell) command(args ...string) *process {
	self, err := os.Executable()
	require.NoError(sh, err)
	ctx, cancel := context.WithTimeout(sh.Context(), 2*time.Minute)
	sh.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, self, args...)}
	p.Dir, p.Stdout, p.Stderr = sh.dir, &p.stdout, &p.stderr
	p.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	return p
}

// expect waits for p, which must end with the given status.
func (sh shell) expect(status int, p *process) *process {
	sh.Helper()
	if p.Process == nil {
		require.NoError(sh, p.Start())
	}
	if err := p.Wait(); err != nil {
		_, exited := errors.AsType[*exec.ExitError](err)
		require.True(sh, exited, err)
	}
	require.Equal(sh, status, p.ProcessState.ExitCode(), "%q: %s", p.Args[1:], &p.stderr)
	return p
}

func (sh shell) run(status int, args ...string) *process {
	sh.Helper()
	return sh.expect(status, sh.command(args...))
}

type object = map[string]any

// objects runs a command that prints JSON, and returns its lines by their url.
func (sh shell) objects(status int, args ...string) map[string]object {
	sh.Helper()
	byURL := map[string]object{}
	for line := range strings.Lines(sh.run(status, args...).stdout.String()) {
		var o object
		require.NoError(sh, json.Unmarshal([]byte(line), &o))
		require.NotContains(sh, byURL, o["url"])
		byURL[o["url"].(string)] = o
	}
	return byURL
}

func (sh shell) serve(handler http.HandlerFunc) (origin string) {
	server := httptest.NewServer(handler)
	sh.Cleanup(server.Close)
	return server.URL
}

// pages serves HTML by path.
func pages(site map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page, ok := site[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, page)
	}
}
