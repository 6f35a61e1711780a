// Package pgtest runs throwaway PostgreSQL clusters on loopback, for tests.
//
// Where PostgreSQL is not installed, a test that asks for a cluster is skipped,
// or fails if the environment variable BRAID_REQUIRE_POSTGRES is set.
package pgtest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Password is the password in every URL that this package returns. Tests look
// for it in output that must not show it.
const Password = "throwaway-Secret-7f3a"

const user = "braid"

// A Cluster is a PostgreSQL server with a temporary data directory, and default
// durability if benchmarks are being run. The methods that stop and start it must not be called concurrently.
type Cluster struct {
	bin, dir  string
	port      int
	account   account
	exited    chan struct{} // closed when the server ends; nil before it first starts
	databases atomic.Int64
}

// Start starts a cluster that lasts as long as the test. Tests that never stop
// the server are quicker with [URL].
func Start(tb testing.TB) *Cluster {
	tb.Helper()
	c, err := create(binaries(tb))
	require.NoError(tb, err)
	tb.Cleanup(c.destroy)
	return c
}

var shared struct {
	sync.Mutex
	cluster *Cluster
}

// URL returns the URL of a new, empty database in a cluster that the whole test
// binary shares. A package that calls it runs its tests through [Run].
func URL(tb testing.TB) string {
	tb.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.cluster == nil {
		c, err := create(binaries(tb))
		require.NoError(tb, err)
		shared.cluster = c
	}
	return shared.cluster.URL(tb)
}

// Run runs the tests, removes the shared cluster and returns the exit status.
func Run(m interface{ Run() int }) int {
	status := m.Run()
	if shared.cluster != nil {
		shared.cluster.destroy()
	}
	return status
}

// URL returns the URL of a new, empty database in c.
func (c *Cluster) URL(tb testing.TB) string {
	tb.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, c.url("postgres"))
	require.NoError(tb, err)
	name := fmt.Sprint("test", c.databases.Add(1))
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	require.NoError(tb, errors.Join(err, conn.Close(ctx)))
	return c.url(name)
}

// Stop shuts the server down as an administrator would, ending its sessions.
func (c *Cluster) Stop(tb testing.TB) {
	tb.Helper()
	require.NoError(tb, c.stop("fast"))
}

// Crash ends the server without a checkpoint, so that it has to recover.
func (c *Cluster) Crash(tb testing.TB) {
	tb.Helper()
	require.NoError(tb, c.stop("immediate"))
}

// Resume starts a stopped server on its old port and waits until it is ready.
func (c *Cluster) Resume(tb testing.TB) {
	tb.Helper()
	require.NoError(tb, c.start())
}

// ResumeAsStandby is like Resume, but the server takes no writes until Promote.
func (c *Cluster) ResumeAsStandby(tb testing.TB) {
	tb.Helper()
	require.NoError(tb, os.WriteFile(c.path("data", "standby.signal"), nil, 0o644))
	c.Resume(tb)
}

// Promote makes a standby the primary. Its connections stay open.
func (c *Cluster) Promote(tb testing.TB) {
	tb.Helper()
	require.NoError(tb, c.run("pg_ctl", "promote"))
}

func (c *Cluster) url(database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", user, Password, c.port, database)
}

func (c *Cluster) path(names ...string) string {
	return filepath.Join(c.dir, filepath.Join(names...))
}

func create(bin string) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "braid-pg-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{bin: bin, dir: dir}
	if err := c.initialize(); err != nil {
		c.destroy()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) initialize() (err error) {
	if err := os.WriteFile(c.path("password"), []byte(Password), 0o644); err != nil {
		return err
	}
	if c.account, err = serverAccount(c.dir); err != nil {
		return err
	}
	err = c.run("initdb", "--no-sync", "--encoding=UTF8", "--locale=C",
		"--auth=scram-sha-256", "--username="+user, "--pwfile="+c.path("password"))
	if err != nil {
		return err
	}
	// Stay below the ports that systems give to outgoing connections, so that
	// ours is still free when a stopped server resumes.
	for range 5 {
		c.port = 20000 + rand.IntN(12000)
		if err = c.start(); err == nil {
			break
		}
	}
	return err
}

func (c *Cluster) start() error {
	log, err := os.Create(c.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	args := []string{"-h", "127.0.0.1", "-p", strconv.Itoa(c.port), "-c", "unix_socket_directories=", "-c", "max_connections=300"}
	if flag.Lookup("test.bench").Value.String() == "" {
		// Tests crash the server and never the machine, so they lose no commit by this.
		args = append(args, "-c", "fsync=off", "-c", "shared_buffers=32MB")
	}
	server := c.command("postgres", args...)
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	c.exited = exited
	go func() {
		_ = server.Wait() // the log says why
		close(exited)
	}()
	for !c.isReady() {
		select {
		case <-exited:
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("postgres did not start:\n%s", text)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

// isReady reads the status that the server keeps on the eighth line of its pid
// file. Connecting instead could reach a stranger that has taken the port.
func (c *Cluster) isReady() bool {
	text, _ := os.ReadFile(c.path("data", "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	return len(lines) > 7 && strings.TrimSpace(lines[7]) == "ready"
}

func (c *Cluster) stop(mode string) error {
	if err := c.run("pg_ctl", "stop", "--no-wait", "--mode="+mode); err != nil {
		return err
	}
	<-c.exited
	return nil
}

func (c *Cluster) destroy() {
	if c.exited != nil {
		_ = c.stop("immediate") // fails if the test left the server stopped
	}
	_ = os.RemoveAll(c.dir)
}

func (c *Cluster) run(program string, args ...string) error {
	if output, err := c.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func (c *Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, program), args...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), "PGDATA="+c.path("data"))
	cmd.SysProcAttr = c.account.processAttributes()
	return cmd
}
