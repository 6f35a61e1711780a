// Package treesem compares sync/treesem with etcd's lock.
package treesem

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	etcd "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/braid/braid/sync/treesem"
)

const clients = 5

// A cycle takes the lock, calls held, and lets the lock go.
type cycle func(ctx context.Context, held func()) error

// BenchmarkTreesemLock times one grant and release of a lock among five clients
// on loopback, with one of them asking and with all five. treesem has one unit
// and five nodes in a line, and the lone client is the farthest from the root.
// etcd is one server, with fsync turned off to make it as fast as it can be,
// and each client has its own connection, session and concurrency.Mutex.
// etcd calls Lock, which queues and watches; etcd-poll calls TryLock in a loop,
// which is unfair but never waits for a watch. etcd promises more: run as it
// should be, its locks are replicated, durable and fenced by a revision, and go
// on being granted when any minority is down.
func BenchmarkTreesemLock(b *testing.B) {
	locking, polling := startEtcd(b)
	impls := []struct {
		name   string
		cycles []cycle
	}{{"braid", startTreesem(b)}, {"etcd", locking}, {"etcd-poll", polling}}
	for _, c := range []struct {
		name   string
		asking int
	}{{"1-client", 1}, {"5-clients", clients}} {
		for _, impl := range impls {
			b.Run(c.name+"/"+impl.name, func(b *testing.B) {
				if impl.cycles == nil {
					b.Skip("etcd is not installed (on Debian: etcd-server)")
				}
				contend(b, impl.cycles[clients-c.asking:])
			})
		}
	}
}

func contend(b *testing.B, cycles []cycle) {
	var started, holders atomic.Int64
	held := func() {
		assert.EqualValues(b, 1, holders.Add(1))
		holders.Add(-1)
	}
	var workers sync.WaitGroup
	for _, run := range cycles {
		workers.Go(func() {
			for started.Add(1) <= int64(b.N) {
				if !assert.NoError(b, run(b.Context(), held)) {
					return
				}
			}
		})
	}
	workers.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "grants/s")
}

func listen(b *testing.B) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	return l
}

func startTreesem(b *testing.B) (cycles []cycle) {
	var parent []string
	for i := range clients {
		listener := listen(b)
		node, err := treesem.Join(b.Context(), treesem.Config{
			Listener: listener, Neighbors: parent, Root: i == 0, Units: 1, TTL: time.Second, Logger: slog.New(slog.DiscardHandler),
		})
		require.NoError(b, err)
		b.Cleanup(func() { _ = node.Close() })
		parent = []string{listener.Addr().String()}
		cycles = append(cycles, func(ctx context.Context, held func()) error {
			lease, err := node.Acquire(ctx, 1)
			if err != nil {
				return err
			}
			held()
			return lease.Release()
		})
	}
	require.NoError(b, cycles[clients-1](b.Context(), func() {})) // waits for the root to create the unit
	return cycles
}

// startEtcd returns nil if etcd is not installed.
func startEtcd(b *testing.B) (locking, polling []cycle) {
	program, err := exec.LookPath("etcd")
	if err != nil {
		return nil, nil
	}
	forClients, forPeers := listen(b), listen(b)
	clientURL, peerURL := "http://"+forClients.Addr().String(), "http://"+forPeers.Addr().String()
	require.NoError(b, forClients.Close())
	require.NoError(b, forPeers.Close())
	server := exec.Command(program, "--name", "bench", "--data-dir", b.TempDir(), "--unsafe-no-fsync",
		"--listen-client-urls", clientURL, "--advertise-client-urls", clientURL,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "bench="+peerURL)
	require.NoError(b, server.Start())
	b.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})

	starting, cancel := context.WithTimeout(b.Context(), 30*time.Second)
	defer cancel()
	for range clients {
		client, err := etcd.New(etcd.Config{Endpoints: []string{clientURL}, Logger: zap.NewNop()})
		require.NoError(b, err)
		b.Cleanup(func() { _ = client.Close() })
		lease, err := client.Grant(starting, 60)
		require.NoError(b, err, "etcd did not start")
		session, err := concurrency.NewSession(client, concurrency.WithLease(lease.ID))
		require.NoError(b, err)
		mutex := concurrency.NewMutex(session, "/lock")
		locking, polling = append(locking, etcdCycle(mutex, mutex.Lock)), append(polling, etcdCycle(mutex, mutex.TryLock))
	}
	return locking, polling
}

func etcdCycle(mutex *concurrency.Mutex, lock func(context.Context) error) cycle {
	return func(ctx context.Context, held func()) error {
		err := lock(ctx)
		for errors.Is(err, concurrency.ErrLocked) {
			time.Sleep(rand.N(5 * time.Millisecond)) // or the callers keep each other out
			err = lock(ctx)
		}
		if err != nil {
			return err
		}
		held()
		return mutex.Unlock(ctx)
	}
}
