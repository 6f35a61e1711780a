// Package treesem is a weighted semaphore that several processes share with no
// coordinator and no disk. Its units are tokens that travel round a spanning
// tree of TCP links, under the protocol of [stabilize.Leased].
//
// Crashes, restarts and cut links never put more than Units in use, provided
// that a holder stops within TTL when its lease's context ends, and that no
// process is paused for longer than TTL. Such a pause costs no lease. The limits
// are that:
//
//   - corruption, of memory or of messages, is repaired only eventually;
//   - while the root is down nothing is granted, and all leases lapse;
//   - nothing is granted for 3.5×TTL after the root starts, and units that a
//     fault has lost come back 3.5×TTL after the root has noticed.
package treesem

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/braid/braid/sync/stabilize"
	"github.com/braid/braid/sync/stabilize/live"
)

var (
	// ErrTooLarge means that a request is for more than MaxRequest units.
	ErrTooLarge = errors.New("treesem: request is too large")
	// ErrBusy means that TryAcquire would have had to wait for the units.
	ErrBusy = errors.New("treesem: units are not free")
	// ErrUnreachable means that TryAcquire could not find out whether the units
	// are free, because the root is down or this node is cut off from it.
	ErrUnreachable = errors.New("treesem: the root is out of reach")
	// ErrClosed means that the Node was closed.
	ErrClosed = errors.New("treesem: closed")
	// ErrLeaseLost means that a lease was not renewed in time, or that its
	// tokens were erased.
	ErrLeaseLost = errors.New("treesem: lease lost")
	// ErrMismatch means that the neighbours refuse this node, because they
	// have other Units, MaxNodes or TTL, or another version of the protocol.
	ErrMismatch = errors.New("treesem: nodes disagree")
	// ErrSecondRoot means that this node is a root, and has shut down because
	// the network has an older one.
	ErrSecondRoot = errors.New("treesem: the network already has a root")
)

// maxLeaveWait bounds how long Close waits for the neighbours.
const maxLeaveWait = 2 * time.Second

// Node is one process's place in the semaphore. It is safe for concurrent use.
type Node struct {
	cfg     Config
	tick    time.Duration // the longest that the runner leaves the machine alone
	runner  *live.Runner[message]
	life    context.Context // the parent of every lease's; its cause is why the Node ended
	end     context.CancelCauseFunc
	stopped chan struct{} // closed once the runner is closed

	left     chan struct{} // closed once the machine has left the network
	markLeft func()

	admitted     chan struct{} // closed once any neighbour has been admitted
	markAdmitted func()

	// The rest is guarded by the runner's lock.
	machine    *stabilize.Leased
	alarm      *time.Timer // set when a quarantine will end before the next tick
	roots      rootMonitor
	waiters    list.List // of *Lease, oldest first; the machine has the first one's request
	tries      list.List // those of the waiters that came from TryAcquire
	hurries    uint64    // how often the machine has been hurried, to answer a try
	leases     map[uint64]*Lease
	mismatch   error // the latest ErrMismatch that was this node's fault
	mismatchAt time.Time
	admittedAt time.Time // when a neighbour with a way to the root last admitted this node
	contested  bool      // this root has been turned away by a neighbour that follows an older one
}

// Join starts a node. It returns when the neighbours that are up have answered,
// without waiting for the others or for the root: Acquire waits for those. ctx
// has no bearing on the Node once it is returned.
//
// The Node closes cfg.Listener, as does Join when it fails.
func Join(ctx context.Context, cfg Config) (*Node, error) {
	cfg, err := cfg.complete()
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		cfg.closeListener()
		return nil, err
	}
	n := start(cfg)
	tried, err := n.runner.ServeTCP(live.TCP{
		Listener: n.watchForDials(), Neighbors: cfg.Neighbors, TLS: cfg.TLS, Logger: cfg.Logger,
		Protocol: protocol, Timeout: cfg.leased().Silence(),
		Greeting: n.greeting, Admit: n.admit, Failed: n.dialFailed,
	})
	if err != nil {
		cfg.closeListener()
		err = fmt.Errorf("treesem: %w", errors.Unwrap(err))
	} else {
		err = n.awaitAdmission(ctx, tried)
	}
	if err != nil {
		_ = n.Close()
		return nil, err
	}
	return n, nil
}

func start(cfg Config) *Node {
	n := &Node{cfg: cfg, leases: map[uint64]*Lease{}, stopped: make(chan struct{}), left: make(chan struct{}), admitted: make(chan struct{})}
	n.life, n.end = context.WithCancelCause(context.Background())
	n.markAdmitted = sync.OnceFunc(func() { close(n.admitted) })
	n.markLeft = sync.OnceFunc(func() { close(n.left) })
	n.alarm = time.AfterFunc(math.MaxInt64, func() { n.runner.Do(func() {}) })
	protocol := cfg.leased()
	protocol.Granted, protocol.Lost = n.granted, n.lost
	n.tick = protocol.Period() / 2
	n.runner = live.Start(n.tick, func(send stabilize.Send[message]) stabilize.Machine[message] {
		n.machine = stabilize.NewLeased(protocol, func(port int, p stabilize.LeasePacket) { send(port, message{Packet: p}) })
		n.machine.SetClient(true)
		n.roots = newRootMonitor(cfg, send, func() { n.end(ErrSecondRoot) })
		return machineStack{n.machine, &n.roots, n.afterEvent}
	})
	context.AfterFunc(n.life, n.shutDown)
	return n
}

// afterEvent runs under the runner's lock, when the machine has heard from a
// link or the clock.
func (n *Node) afterEvent() {
	n.answerTries()
	if n.machine.Left() {
		n.markLeft()
		return
	}
	soonest := n.tick
	for _, f := range n.machine.State.Shortfalls {
		soonest = min(soonest, f.Wait)
	}
	if soonest < n.tick {
		n.alarm.Reset(soonest)
	}
}

func (n *Node) shutDown() {
	cause := context.Cause(n.life)
	n.runner.Do(func() { n.failWaiters(cause) })
	if errors.Is(cause, ErrClosed) {
		n.leave()
	} else {
		n.cfg.Logger.Error("shutting down", "protocol", "treesem", "error", cause)
	}
	n.runner.Close()
	n.alarm.Stop()
	close(n.stopped)
}

// leave passes on the tokens that are on their way to this node. It gives up on
// a neighbour that does not answer, which costs at worst a quarantine.
func (n *Node) leave() {
	n.runner.Do(func() {
		n.machine.Leave()
		n.afterEvent()
	})
	select {
	case <-n.left:
	case <-time.After(min(n.cfg.TTL, maxLeaveWait)):
	}
}

// Acquire waits for units. A node serves its callers in order of arrival.
// After an error nothing is held; the error is ctx.Err() if ctx ended, even
// where the units were free. ctx has no bearing on the lease once it is
// returned. Acquire panics if units is negative.
func (n *Node) Acquire(ctx context.Context, units int64) (*Lease, error) {
	return n.acquire(ctx, units, false)
}

func (n *Node) acquire(ctx context.Context, units int64, try bool) (*Lease, error) {
	if units < 0 {
		panic("treesem: negative units")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if units > n.cfg.MaxRequest {
		return nil, fmt.Errorf("%w: %d units, and the most is %d", ErrTooLarge, units, n.cfg.MaxRequest)
	}
	l := &Lease{node: n, units: int(units), settled: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancelCause(n.life)
	n.runner.Do(func() { n.enqueue(l, try) })

	var err error
	select {
	case <-l.settled:
		err = l.err
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		_ = l.Release() // leaves the queue, or gives back a grant that came too late
		return nil, err
	}
	return l, nil
}

// Close fails waiting calls with [ErrClosed], ends the context of every lease,
// and leaves the network. So that no free unit leaves with it, it waits for its
// neighbours to answer, for TTL or 2 s if that is less. It is harmless twice.
//
// Release leases first. The units of one that is still held come back only
// after 2×TTL, which gives its holder time to stop.
func (n *Node) Close() error {
	n.end(ErrClosed)
	<-n.stopped
	return nil
}
