//go:build unix

package durable_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/pipeline/durable"
)

const (
	childTTL  = 500 * time.Millisecond
	poisonous = 13
)

func init() {
	asChild = func() {
		role, source, ok := strings.Cut(os.Getenv("BRAID_DURABLE_CHILD"), " ")
		if !ok {
			return
		}
		go func() { // ends with the test, however that ends
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(3)
		}()
		if err := work(context.Background(), role, source); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// work is the program of a child. It prints a line for each job.
func work(ctx context.Context, role, source string) error {
	d, err := connect(ctx, source)
	if err != nil {
		return err
	}
	opts := []durable.Option{durable.TTL(childTTL), durable.Backoff(0, 0), durable.Attempts(1000)}
	if strings.HasPrefix(role, "poison") {
		opts = append(opts, durable.Attempts(3))
	}
	q, err := durable.Open[int](ctx, d.store, "test", opts...)
	if err != nil {
		return err
	}
	signal := func(s syscall.Signal) { _ = syscall.Kill(os.Getpid(), s) }
	if role == "poison-beside" {
		return poisonBeside(ctx, d.store, q, opts)
	}
	freeze := func() {
		fmt.Println("freezing")
		signal(syscall.SIGSTOP)
		time.Sleep(100 * time.Millisecond) // the signal may reach another thread first
	}
	return q.UntilEmpty().Each(ctx, func(ctx context.Context, tk *task) error {
		time.Sleep(2 * time.Millisecond)
		switch {
		case role == "poison" && tk.Value == poisonous:
			signal(syscall.SIGKILL)
			select {}
		case role == "poison" || role == "print":
			fmt.Println(tk.Value)
			return nil
		case role == "freeze-before-tx":
			freeze()
		}
		err := d.within(ctx, func(tx transaction) error {
			if tk.Value%2 == 0 {
				tk.Then(job{Value: tk.Value + 1})
			}
			err := tx.apply(tk)
			if role == "freeze-in-tx" {
				freeze()
			}
			return err
		})
		if err != nil {
			tk.Fail(err)
		}
		fmt.Println(errors.Is(err, durable.ErrLeaseLost), err != nil)
		return nil
	}, pipeline.Workers(4))
}

// poisonBeside works on two queues. The job of one kills the process while that of
// the other, if it can, is running.
func poisonBeside(ctx context.Context, st durable.Store, poison *queue, opts []durable.Option) error {
	innocent, err := durable.Open[int](ctx, st, "innocent", opts...)
	if err != nil {
		return err
	}
	sawPoison, sawInnocent := make(chan struct{}), make(chan struct{})
	await := func(other chan struct{}) bool {
		select {
		case <-other:
			return true
		case <-time.After(childTTL):
			return false
		}
	}
	other := make(chan error, 1)
	go func() {
		other <- innocent.UntilEmpty().Each(ctx, func(context.Context, *task) error {
			if close(sawInnocent); await(sawPoison) {
				select {}
			}
			return nil
		})
	}()
	return errors.Join(poison.UntilEmpty().Each(ctx, func(context.Context, *task) error {
		close(sawPoison)
		await(sawInnocent)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}), <-other)
}

type child struct {
	*exec.Cmd
	lines chan string // closed when it has ended
	wait  func() error
}

func start(t *testing.T, d *database, role string) child {
	c := child{Cmd: exec.Command(os.Args[0]), lines: make(chan string, 10_000)}
	c.Env, c.Stderr = append(os.Environ(), "BRAID_DURABLE_CHILD="+role+" "+d.source, "GORACE=atexit_sleep_ms=0"), t.Output()
	_, err := c.StdinPipe()
	require.NoError(t, err)
	out, err := c.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, c.Start())
	ended := make(chan error, 1)
	go func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			c.lines <- lines.Text()
		}
		close(c.lines)
		ended <- c.Wait()
	}()
	c.wait = sync.OnceValue(func() error { return <-ended })
	t.Cleanup(func() { c.kill() })
	return c
}

// read returns the child's next n lines, or fewer if it ends.
func (c child) read(n int) (lines []string) {
	for line := range c.lines {
		if lines = append(lines, line); len(lines) == n {
			break
		}
	}
	return lines
}

func (c child) kill() {
	_ = c.Process.Kill() // it may have ended
	_ = c.wait()
}

// addEven adds the even numbers below n, whose follow-ups are the odd ones.
func addEven(t *testing.T, q *queue, n int) {
	var jobs []job
	for value := 0; value < n; value += 2 {
		jobs = append(jobs, job{Value: value})
	}
	add(t, q, jobs...)
}

func TestSinkSeesEveryJobThroughKills(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store)
		add(t, q, numbered(0, 600, "")...)
		seen := map[string]bool{}
		for _, killAfter := range []int{1, 50, 130, -1} {
			c := start(t, d, "print")
			lines := c.read(killAfter)
			c.kill()
			for _, line := range append(lines, c.read(-1)...) {
				seen[line] = true
			}
		}
		assert.Len(t, seen, 600)
		assert.Zero(t, counts(t, q))
	})
}

func TestEffectsHappenExactlyOnceThroughKills(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store)
		addEven(t, q, 300)
		for _, killAfter := range []int{3, 20, 40} {
			a, b := start(t, d, "apply"), start(t, d, "apply")
			a.read(killAfter)
			a.kill()
			b.kill()
		}
		require.NoError(t, start(t, d, "apply").wait())
		assert.Equal(t, upTo(300), effects(t, d))
		assert.Zero(t, counts(t, q))
	})
}

func TestJobThatKillsItsProcessIsBuriedAndItsNeighboursAreNot(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		q := open(t, d.store)
		add(t, q, numbered(0, 40, "")...)
		seen, deaths := map[string]bool{}, 0
		for ; ; deaths++ {
			require.LessOrEqual(t, deaths, 3)
			c := start(t, d, "poison")
			for _, line := range c.read(-1) {
				seen[line] = true
			}
			if c.wait() == nil {
				break
			}
		}
		assert.Len(t, seen, 39)
		require.Equal(t, durable.Counts{Dead: 1}, counts(t, q))
		assert.Equal(t, poisonous, dead(t, q)[0].Value)
		assert.Contains(t, dead(t, q)[0].Error, "its process died")
	})
}

func TestJobThatKillsItsProcessDoesNotBuryOneOfAnotherQueue(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		poison := open(t, d.store)
		innocent, err := durable.Open[int](t.Context(), d.store, "innocent")
		require.NoError(t, err)
		add(t, poison, job{})
		add(t, innocent, job{})
		for deaths := 0; start(t, d, "poison-beside").wait() != nil; deaths++ {
			require.Less(t, deaths, 10)
		}
		assert.Equal(t, durable.Counts{Dead: 1}, counts(t, poison))
		assert.Zero(t, counts(t, innocent))
	})
}

// freezeAndOvertake lets one child freeze with a job, has another do all the work,
// and returns what the first says of its job when it has thawed.
func freezeAndOvertake(t *testing.T, d *database, role string) string {
	q := open(t, d.store)
	add(t, q, job{})
	frozen := start(t, d, role)
	require.Equal(t, []string{"freezing"}, frozen.read(1))
	other := start(t, d, "apply")
	// A process that freezes with SQLite's write lock holds up all others.
	if strings.HasPrefix(d.source, "file:") {
		thaw := time.AfterFunc(10*time.Second, func() { _ = frozen.Process.Signal(syscall.SIGCONT) })
		defer func() {
			if !thaw.Stop() {
				t.Skip("the child froze while it was renewing its lease")
			}
		}()
	}
	require.NoError(t, other.wait())
	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	require.NoError(t, frozen.wait())
	assert.Equal(t, upTo(2), effects(t, d))
	assert.Zero(t, counts(t, q))
	return strings.Join(frozen.read(-1), ",")
}

func TestFrozenWorkerLosesItsLease(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		assert.Equal(t, "true true", freezeAndOvertake(t, d, "freeze-before-tx"))
	})
}

func TestWorkerFrozenInItsTransactionHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "false true", freezeAndOvertake(t, newDatabase(t, pgtest.URL(t)), "freeze-in-tx"))
}

func TestEffectsHappenExactlyOnceThroughDatabaseRestarts(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	d := newDatabase(t, cluster.URL(t))
	q := open(t, d.store)
	addEven(t, q, 600)
	a, b := start(t, d, "apply"), start(t, d, "apply")
	a.read(1)
	b.read(1)
	for _, stop := range []func(testing.TB){cluster.Crash, cluster.Stop} {
		stop(t)
		time.Sleep(childTTL)
		cluster.Resume(t)
		before := counts(t, q).Queued
		require.Eventually(t, func() bool { return counts(t, q).Queued <= max(0, before-20) }, time.Minute, 5*time.Millisecond)
	}
	require.NoError(t, errors.Join(a.wait(), b.wait()))
	assert.Zero(t, counts(t, q))
	assert.Equal(t, upTo(600), effects(t, newDatabase(t, d.source)))
}
