package treesem

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/sync/stabilize"
	"github.com/braid/braid/sync/stabilize/live"
)

func TestMain(m *testing.M) {
	if config := os.Getenv(childVariable); config != "" {
		runChild(config)
	}
	_ = flag.Set("test.parallel", "12") // the parallel tests mostly wait for quarantines
	goleak.VerifyTestMain(m)
}

const quarantine = defaultTTL * 7 / 2

var silent = slog.New(slog.DiscardHandler)

func join(t testing.TB, cfg Config) *Node {
	t.Helper()
	cfg.Logger = silent
	n, err := Join(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, n.Close()) })
	return n
}

func acquire(t testing.TB, n *Node, units int64) *Lease {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	l, err := n.Acquire(ctx, units)
	require.NoError(t, err)
	return l
}

func listen(t testing.TB) (net.Listener, []string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l, []string{l.Addr().String()}
}

// chain returns nodes that are joined by channels, the first being the root,
// and what cuts each link. It is for use in a synctest bubble.
func chain(t *testing.T, size int, units int64) (nodes []*Node, cuts []func()) {
	for i := range size {
		nodes = append(nodes, unlinked(t, Config{Root: i == 0, Units: units}))
		if i > 0 {
			cuts = append(cuts, live.Connect(nodes[i-1].runner, nodes[i].runner))
		}
	}
	return nodes, cuts
}

func unlinked(t *testing.T, cfg Config) *Node {
	cfg.Neighbors, cfg.Logger = []string{"never dialed"}, silent
	cfg, err := cfg.complete()
	require.NoError(t, err)
	n := start(cfg)
	t.Cleanup(func() { assert.NoError(t, n.Close()) })
	return n
}

// pending starts an Acquire, and returns once it is waiting or done.
func pending(ctx context.Context, n *Node, units int64) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := n.Acquire(ctx, units)
		result <- err
	}()
	synctest.Wait()
	return result
}

func TestASingleNodeWorksAloneAfterItsQuarantine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, began := join(t, Config{Root: true, Units: maxUnits}), time.Now()
		first := acquire(t, n, 1000)
		assert.InDelta(t, quarantine, time.Since(began), float64(defaultTTL/8))

		began = time.Now()
		acquire(t, n, 24)
		acquire(t, n, 0)
		blocked := pending(t.Context(), n, 1)
		assert.Empty(t, blocked)
		require.NoError(t, first.Release())
		require.NoError(t, <-blocked)
		assert.Zero(t, time.Since(began))

		assert.NoError(t, first.Release())
		assert.Equal(t, context.Canceled, context.Cause(first.Context()))
	})
}

func TestALeaseRenewsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 3, 1)
		lease := acquire(t, nodes[2], 1)
		rival := pending(t.Context(), nodes[1], 1)
		time.Sleep(20 * defaultTTL)
		assert.NoError(t, lease.Context().Err())
		assert.Empty(t, rival)
		require.NoError(t, lease.Release())
		assert.NoError(t, <-rival)
	})
}

func TestALeaseThatIsCutOffEndsTwoTTLsBeforeItsUnitsReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, cuts := chain(t, 3, 2)
		far, near := acquire(t, nodes[2], 1), acquire(t, nodes[1], 1)
		synctest.Wait()
		cuts[1]()
		cut := time.Now()
		<-far.Context().Done()
		lost := time.Now()
		assert.LessOrEqual(t, lost.Sub(cut), defaultTTL+defaultTTL/16)
		assert.Equal(t, ErrLeaseLost, context.Cause(far.Context()))
		assert.Equal(t, ErrLeaseLost, far.Release())

		acquire(t, nodes[0], 1)
		assert.GreaterOrEqual(t, time.Since(lost), 2*defaultTTL)
		assert.Less(t, time.Since(cut), quarantine+defaultTTL/4)
		assert.NoError(t, near.Release(), "the other lease was never in doubt")
	})
}

func TestADeadRootStallsGrantsUntilItReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 3, 2)
		lease := acquire(t, nodes[1], 1)
		require.NoError(t, nodes[0].Close())
		stalled := pending(t.Context(), nodes[2], 2)
		time.Sleep(5 * defaultTTL)
		assert.Equal(t, ErrLeaseLost, lease.Release())
		assert.Empty(t, stalled)

		restarted := time.Now()
		live.Connect(unlinked(t, Config{Root: true, Units: 2}).runner, nodes[1].runner)
		require.NoError(t, <-stalled)
		assert.Less(t, time.Since(restarted), quarantine+defaultTTL/4)
	})
}

func TestCancellingLetsThoseBehindThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 3, 3)
		acquire(t, nodes[0], 1)
		ctx, cancel := context.WithCancel(t.Context())
		large := pending(ctx, nodes[1], 3)
		here, there := pending(t.Context(), nodes[1], 1), pending(t.Context(), nodes[2], 1)
		assert.Empty(t, here, "a small request must not overtake a large one")
		assert.Empty(t, there)

		began := time.Now()
		cancel()
		assert.Equal(t, context.Canceled, <-large)
		assert.NoError(t, <-here)
		assert.NoError(t, <-there)
		assert.Zero(t, time.Since(began))
	})
}

func TestCloseFailsWaitersAndEndsLeases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 2, 1)
		lease := acquire(t, nodes[1], 1)
		waiter := pending(t.Context(), nodes[1], 1)
		require.NoError(t, nodes[1].Close())
		closed := time.Now()
		assert.Equal(t, ErrClosed, <-waiter)
		assert.Equal(t, ErrClosed, context.Cause(lease.Context()))
		assert.NoError(t, lease.Release())
		_, err := nodes[1].Acquire(t.Context(), 1)
		assert.Equal(t, ErrClosed, err)

		acquire(t, nodes[0], 1)
		assert.GreaterOrEqual(t, time.Since(closed), 2*defaultTTL, "the holder gets time to stop")
		assert.Less(t, time.Since(closed), 2*defaultTTL+defaultTTL/8)
	})
}

func TestReleasingAndThenClosingLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 2, 1)
		lease := acquire(t, nodes[1], 1)
		synctest.Wait()
		require.NoError(t, lease.Release())
		require.NoError(t, nodes[1].Close())
		closed := time.Now()
		acquire(t, nodes[0], 1)
		assert.Less(t, time.Since(closed), defaultTTL/4)
	})
}

func TestARootThatClosesAndComesStraightBackGrantsAfterTwoTTLs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 2, 3)
		acquire(t, nodes[0], 1)
		acquire(t, nodes[1], 1)
		synctest.Wait()
		require.NoError(t, nodes[0].Close())
		closed := time.Now()
		live.Connect(unlinked(t, Config{Root: true, Units: 3}).runner, nodes[1].runner)
		acquire(t, nodes[1], 2)
		assert.InDelta(t, 2*defaultTTL, time.Since(closed), float64(defaultTTL/8))
		acquire(t, nodes[1], 1) // the unit that the first root did not have
		assert.GreaterOrEqual(t, time.Since(closed), quarantine)
	})
}

func TestShortJobsThatJoinAndCloseLoseNoUnit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 2, 4)
		require.NoError(t, acquire(t, nodes[1], 4).Release())
		began := time.Now()
		var jobs sync.WaitGroup
		for i := range 8 {
			jobs.Go(func() {
				for range 50 {
					n := unlinked(t, Config{Units: 4})
					live.Connect(n.runner, nodes[i%2].runner)
					if lease, err := n.Acquire(t.Context(), 1+int64(i%3)); assert.NoError(t, err) {
						assert.NoError(t, lease.Release())
					}
					assert.NoError(t, n.Close())
				}
			})
		}
		jobs.Wait()
		acquire(t, nodes[0], 4)
		assert.Less(t, time.Since(began), 2*defaultTTL)
	})
}

func TestCloseGivesUpOnANeighbourThatDoesNotAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 2, 1)
		mute := live.Start(time.Hour, func(stabilize.Send[message]) stabilize.Machine[message] { return deaf{} })
		defer mute.Close()
		live.Connect(mute, nodes[1].runner)
		synctest.Wait()
		began := time.Now()
		require.NoError(t, nodes[1].Close())
		assert.Equal(t, maxLeaveWait, time.Since(began))
	})
}

type deaf struct{}

func (deaf) Connect(int)           {}
func (deaf) Disconnect(int)        {}
func (deaf) Receive(int, message)  {}
func (deaf) Advance(time.Duration) {}

func TestAcquireChecksItsArguments(t *testing.T) {
	n := join(t, Config{Root: true, Units: 4, MaxRequest: 2})
	_, err := n.Acquire(t.Context(), 3)
	assert.ErrorIs(t, err, ErrTooLarge)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = n.Acquire(ended, 0)
	assert.Equal(t, context.Canceled, err)
	assert.PanicsWithValue(t, "treesem: negative units", func() { _, _ = n.Acquire(t.Context(), -1) })
}

func TestJoinNamesWhatIsWrongWithItsConfig(t *testing.T) {
	for why, cfg := range map[string]Config{
		"Units is 0":       {Root: true},
		"Units is 1025":    {Root: true, Units: 1025},
		"MaxRequest is 3":  {Root: true, Units: 2, MaxRequest: 3},
		"MaxNodes is -1":   {Root: true, Units: 1, MaxNodes: -1},
		"TTL is 5ns":       {Root: true, Units: 1, TTL: 5},
		"must be the Root": {Units: 1, MaxNodes: 1},
		"is not host:port": {Units: 1, Neighbors: []string{"7000"}},
		"no certificate":   {Root: true, Units: 1, TLS: new(tls.Config)},
	} {
		cfg.Listener, _ = listen(t)
		_, err := Join(t.Context(), cfg)
		assert.ErrorContains(t, err, why)
		assert.ErrorIs(t, cfg.Listener.Close(), net.ErrClosed)
	}
}

// line returns nodes in a row on loopback, the first being the root, and the
// last one's address.
func line(t testing.TB, size int, cfg Config) (nodes []*Node, last []string) {
	for i := range size {
		cfg.Root, cfg.Neighbors = i == 0, last
		cfg.Listener, last = listen(t)
		nodes = append(nodes, join(t, cfg))
	}
	return nodes, last
}

func TestManyGoroutinesStayWithinTheUnits(t *testing.T) {
	t.Parallel()
	const units = 7
	nodes, _ := line(t, 5, Config{Units: units})
	require.NoError(t, acquire(t, nodes[4], units).Release())
	var inUse, served atomic.Int64
	var workers sync.WaitGroup
	for worker := range 40 {
		workers.Go(func() {
			for round := range 30 {
				patience := time.Minute
				if round%3 == 0 {
					patience = rand.N(2 * time.Millisecond)
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				size := 1 + rand.Int64N(units)
				lease, err := nodes[worker%5].Acquire(ctx, size)
				cancel()
				if err != nil {
					assert.True(t, round%3 == 0 && errors.Is(err, context.DeadlineExceeded), err)
					continue
				}
				assert.LessOrEqual(t, inUse.Add(size), int64(units))
				runtime.Gosched()
				inUse.Add(-size)
				served.Add(1)
				assert.NoError(t, lease.Release())
			}
		})
	}
	workers.Wait()
	assert.GreaterOrEqual(t, served.Load(), int64(40*20))
	for _, n := range nodes {
		n.runner.Do(func() { assert.Empty(t, n.leases, "a cancelled call kept its units") })
	}
}

// refusal returns the error with which Join, or else Acquire, turns a node away.
func refusal(t *testing.T, cfg Config) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cfg.Logger = silent
	n, err := Join(ctx, cfg)
	if err == nil {
		defer n.Close()
		_, err = n.Acquire(ctx, 1)
	}
	return err
}

func TestANodeThatDisagreesIsRefused(t *testing.T) {
	t.Parallel()
	nodes, address := line(t, 1, Config{Units: 3, TTL: time.Second})
	for why, cfg := range map[string]Config{
		"this node {Units:4": {Units: 4, TTL: time.Second},
		"MaxNodes:5":         {Units: 3, MaxNodes: 5, TTL: time.Second},
		"TTL:3s":             {Units: 3, TTL: 3 * time.Second},
	} {
		cfg.Neighbors = address
		err := refusal(t, cfg)
		assert.ErrorIs(t, err, ErrMismatch)
		assert.ErrorContains(t, err, why)
	}
	acquire(t, nodes[0], 3)
}

func TestAnotherVersionIsRefused(t *testing.T) {
	listener, address := listen(t)
	other := unlinked(t, Config{Root: true, Units: 1})
	_, err := other.runner.ServeTCP(live.TCP{Listener: listener, Protocol: "treesem/1", Logger: silent})
	require.NoError(t, err)
	err = refusal(t, Config{Neighbors: address, Units: 1})
	assert.ErrorIs(t, err, ErrMismatch)
	assert.ErrorContains(t, err, `the peer speaks "treesem/1`)
}

func TestASecondRootIsRefusedAtTheDoor(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} { // beside the first root, and far from it
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			nodes, address := line(t, size, Config{Units: 1})
			lease := acquire(t, nodes[size-1], 1)
			assert.Equal(t, ErrSecondRoot, refusal(t, Config{Root: true, Neighbors: address, Units: 1}))
			assert.NoError(t, lease.Release())
		})
	}
}

func TestASecondRootThatIsAlreadyLinkedRetiresBeforeItGrants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 4, 1)
		time.Sleep(time.Millisecond)
		second := unlinked(t, Config{Root: true, Units: 1})
		live.Connect(second.runner, nodes[3].runner)
		assert.Equal(t, ErrSecondRoot, <-pending(t.Context(), second, 1))
		acquire(t, nodes[3], 1)
	})
}

func TestARestartedRootIsNotTakenForASecondOne(t *testing.T) {
	t.Parallel()
	cfg := Config{Units: 1, TTL: time.Second}
	var address []string
	cfg.Listener, address = listen(t)
	node := join(t, cfg)
	for range 2 {
		root := join(t, Config{Root: true, Neighbors: address, Units: 1, TTL: cfg.TTL})
		acquire(t, node, 1)
		require.NoError(t, root.Close())
	}
}

func FuzzGreeting(f *testing.F) {
	f.Add([]byte(`{"Terms":{"Units":1,"MaxNodes":64,"TTL":2000000000},"Attached":true}`))
	f.Add([]byte(`{"Self":{"Root":1}}`))
	f.Fuzz(func(t *testing.T, received []byte) {
		n := unlinked(t, Config{Root: true, Units: 1})
		if n.admit(n.greeting(), received) == nil {
			assert.Contains(t, string(received), "2000000000")
		}
	})
}
