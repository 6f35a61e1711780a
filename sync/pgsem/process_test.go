//go:build unix

package pgsem_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

var (
	stormLength = flag.Duration("storm", 3*time.Second, "how long the storm of faults lasts")
	stormSeed   = flag.Uint64("seed", 1, "of the storm's faults")
	holderURL   = flag.String("holder", "", "run as a holder in the storm, on this database")
)

const (
	stormUnits = 4
	stormTTL   = 600 * time.Millisecond
)

// TestHolderProcess is a process of the storm. Until its input ends, it takes
// leases and prints from when to when it saw each live.
func TestHolderProcess(t *testing.T) {
	if *holderURL == "" {
		return
	}
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	pool := connect(t, *holderURL)
	var holders sync.WaitGroup
	for range 2 {
		holders.Go(func() {
			for ctx.Err() == nil {
				if err := visit(ctx, pool); err != nil && !errors.Is(err, pgsem.ErrBusy) {
					time.Sleep(stormTTL / 20)
				}
			}
		})
	}
	holders.Wait()
}

// visit opens the semaphore, holds some of it, and closes it.
func visit(ctx context.Context, pool *pgxpool.Pool) error {
	sem, err := pgsem.Open(ctx, pool, "test", stormUnits, pgsem.TTL(stormTTL))
	if err != nil {
		return err
	}
	defer sem.Close()
	for range 10 {
		n, take, length := 1+rand.Int64N(3), sem.Acquire, rand.N(stormTTL/20)
		switch rand.IntN(12) {
		case 0, 1:
			take = sem.TryAcquire
		case 2:
			length = stormTTL // it needs renewals, and is slow to stop
		}
		lease, err := take(ctx, n)
		if err != nil {
			return err
		}
		for from := time.Now(); ; time.Sleep(5 * time.Millisecond) {
			to := time.Now()
			if lease.Context().Err() != nil {
				break
			}
			fmt.Println("held", lease.Token(), n, from.UnixNano(), to.UnixNano())
			if to.Sub(from) >= length {
				break
			}
		}
		if rand.IntN(10) == 0 {
			break // Close returns the units
		}
		_ = lease.Release() // they lapse otherwise
	}
	return nil
}

type holder struct {
	*exec.Cmd
	input  io.Closer
	output bytes.Buffer
}

func startHolder(t *testing.T, url string) *holder {
	h := &holder{Cmd: exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestHolderProcess$", "-holder", url)}
	h.Stdout, h.Stderr = &h.output, &h.output
	var err error
	h.input, err = h.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, h.Start())
	return h
}

// Processes are paused, killed, told to leave and replaced, while their
// connections break, hang and lose answers.
func TestLimitHoldsThroughAStormOfFaults(t *testing.T) {
	t.Parallel()
	url, random := pgtest.URL(t), rand.New(rand.NewPCG(*stormSeed, 0))
	admin := connect(t, url)
	sem := open(t, admin, stormUnits)
	var networks []*pgtest.Proxy
	var running, gone []*holder
	for i := range 3 {
		networks = append(networks, pgtest.NewProxy(t, url))
		running = append(running, startHolder(t, networks[i].URL))
	}
	awaitRequests := func(n int64) {
		n += lastToken(t, admin)
		eventually(t, func() bool { return lastToken(t, admin) >= n })
	}
	awaitRequests(10)

	var recoveries sync.WaitGroup
	for start := time.Now(); time.Since(start) < *stormLength; time.Sleep(stormTTL / 3) {
		i, length := random.IntN(len(running)), time.Duration(random.Int64N(int64(2*stormTTL)))
		h, network := running[i], networks[i]
		switch fault := random.IntN(8); fault {
		case 0, 1:
			require.NoError(t, h.Process.Signal(syscall.SIGSTOP))
			recoveries.Go(func() { time.Sleep(length); _ = h.Process.Signal(syscall.SIGCONT) }) // it may have been killed
		case 2:
			network.Silence()
			recoveries.Go(func() { time.Sleep(length); network.Orphan() })
		case 3, 4, 5:
			[]func(){network.Orphan, network.DropAnswers, network.Reset}[fault-3]()
		default:
			require.NoError(t, []func() error{h.Process.Kill, h.input.Close}[fault-6]())
			gone, running[i] = append(gone, h), startHolder(t, network.URL)
		}
	}
	recoveries.Wait()
	for _, network := range networks {
		network.Reset()
	}
	awaitRequests(20)

	// Last, all sleep through their leases, and wake with no server to tell them so.
	for i, h := range running {
		require.NoError(t, h.Process.Signal(syscall.SIGSTOP))
		networks[i].Silence()
	}
	all := acquire(t, sem, stormUnits) // so none have leaked
	from := time.Now()
	for _, h := range running {
		require.NoError(t, h.Process.Signal(syscall.SIGCONT))
	}
	time.Sleep(stormTTL / 3)
	var output strings.Builder
	fmt.Fprintln(&output, "held", all.Token(), stormUnits, from.UnixNano(), time.Now().UnixNano())
	require.NoError(t, all.Release())

	for i, h := range running {
		networks[i].Reset()
		require.NoError(t, h.input.Close())
	}
	for _, h := range slices.Concat(running, gone) {
		if err := h.Wait(); err != nil {
			assert.EqualError(t, err, "signal: killed", h.output.String())
		}
		output.Write(h.output.Bytes())
	}
	assertWithinLimit(t, output.String())
}

func assertWithinLimit(t *testing.T, output string) {
	type hold struct{ units, from, to int64 }
	holds := map[int64]hold{}
	for line := range strings.Lines(output) {
		var token int64
		var h hold
		if _, err := fmt.Sscanf(line, "held %d %d %d %d\n", &token, &h.units, &h.from, &h.to); err == nil {
			require.Equal(t, cmp.Or(holds[token].from, h.from), h.from, "token %d was issued twice", token)
			holds[token] = h
		}
	}
	var peak int64
	for _, h := range holds {
		var inUse int64
		for _, other := range holds {
			if other.from <= h.from && h.from <= other.to {
				inUse += other.units
			}
		}
		peak = max(peak, inUse)
	}
	t.Logf("%d leases, and at most %d units in use", len(holds), peak)
	assert.GreaterOrEqual(t, len(holds), 10)
	assert.LessOrEqual(t, peak, int64(stormUnits))
}
