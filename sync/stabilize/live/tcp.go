package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/sleep"
)

// ServeTCP starts to accept and dial links, and goes on until r closes. M must
// have a fixed size for encoding/binary, and only exported fields. If *M has
// both AppendBinary and UnmarshalBinary, they are used instead, for speed, and
// must keep to that size.
//
// tried is closed once every neighbour has been linked or has failed, for the
// first time. An error means that the configuration is wrong or that r is
// closed; the listener is then left open.
func (r *Runner[M]) ServeTCP(cfg TCP) (tried <-chan struct{}, err error) {
	if size := messageSize[M](); size <= 0 || size > maxFrame {
		return nil, fmt.Errorf("live: a message must have a fixed size of 1 to %d bytes", maxFrame)
	}
	if err := cfg.check(); err != nil {
		return nil, fmt.Errorf("live: %w", err)
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, 5*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.Neighbors = slices.Clone(cfg.Neighbors)
	e := &endpoint[M]{TCP: cfg, runner: r, id: rand.Uint64(), peers: map[uint64]*peer{}}
	done := make(chan struct{})
	if !r.spawn(func() { e.run(done) }) {
		return nil, fmt.Errorf("live: %w", net.ErrClosed)
	}
	return done, nil
}

// endpoint keeps a Runner's TCP links up.
type endpoint[M any] struct {
	TCP
	runner *Runner[M]
	id     uint64
	// The last complaint about an accepted connection, so as not to repeat it.
	complaint atomic.Value

	mu    sync.Mutex
	peers map[uint64]*peer // by ID
}

type peer struct {
	connections int
	ended       chan struct{}
}

func (e *endpoint[M]) run(tried chan<- struct{}) {
	var untried sync.WaitGroup
	untried.Add(len(e.Neighbors))
	for _, address := range e.Neighbors {
		e.runner.tasks.Go(func() { e.keepDialing(address, sync.OnceFunc(untried.Done)) })
	}
	if e.Listener != nil {
		e.runner.tasks.Go(e.keepAccepting)
	}
	untried.Wait()
	close(tried)
	<-e.runner.ctx.Done()
	if e.Listener != nil {
		_ = e.Listener.Close()
	}
}

func (e *endpoint[M]) keepAccepting() {
	for {
		conn, err := e.Listener.Accept()
		switch {
		case err == nil:
			e.runner.tasks.Go(func() {
				if _, err := e.link(conn, "", func() {}); err != nil {
					e.complain(&e.complaint, conn.RemoteAddr().String(), err)
				}
			})
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of file descriptors, perhaps
			e.complain(&e.complaint, e.Listener.Addr().String(), err)
			if sleep.For(e.runner.ctx, 100*time.Millisecond) != nil {
				return
			}
		}
	}
}

func (e *endpoint[M]) keepDialing(address string, tried func()) {
	defer tried()
	const shortest, longest = 10 * time.Millisecond, 250 * time.Millisecond
	ctx := e.runner.ctx
	dialer := net.Dialer{Timeout: e.handshakeTimeout()}
	var complaint atomic.Value
	for pause := shortest; ; pause = min(2*pause, longest, max(e.Timeout/2, shortest)) {
		var ended <-chan struct{}
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err == nil {
			if ended, err = e.link(conn, address, tried); err != nil && e.Failed != nil {
				e.Failed(address, err)
			}
		}
		tried()
		if err != nil {
			e.complain(&complaint, address, err)
		} else {
			select {
			case <-ended:
			case <-ctx.Done():
			}
			pause = shortest
			complaint.Store("")
		}
		if sleep.For(e.runner.ctx, pause) != nil {
			return
		}
	}
}

// link shakes hands on a connection that was accepted, or dialed to address,
// and serves it. It calls linked when the handshake has succeeded.
//
// Without an error, the peer needs no dialing until ended is closed, which
// is never if the peer is this node.
func (e *endpoint[M]) link(raw net.Conn, address string, linked func()) (ended <-chan struct{}, err error) {
	l := &tcpLink[M]{conn: e.secure(raw, address), raw: raw, timeout: e.Timeout}
	l.frames = newFramer(l.conn)
	defer l.close()
	disarm := context.AfterFunc(e.runner.ctx, l.close)
	defer disarm()
	if err := l.conn.SetDeadline(time.Now().Add(e.handshakeTimeout())); err != nil {
		return nil, err
	}

	id, err := e.greet(l.frames)
	if err != nil || id == e.id {
		return nil, err
	}
	ended, release, first := e.track(id)
	defer release()
	// The lower ID alone judges what is a duplicate. If both did, two
	// connections that crossed could each be turned down by one side.
	keep, err := agree(l.frames, first || e.id > id)
	if err != nil || !keep {
		return ended, err
	}

	disarm() // from here on, Close lets the last messages out
	linked()
	err = e.runner.serve(l, e.Timeout/3)
	if e.runner.ctx.Err() == nil {
		e.Logger.Info("link lost", "protocol", e.Protocol, "peer", raw.RemoteAddr(), "error", err)
	}
	return ended, nil
}

func (e *endpoint[M]) secure(conn net.Conn, address string) net.Conn {
	switch {
	case e.TLS == nil:
		return conn
	case address == "":
		return tls.Server(conn, e.TLS)
	}
	cfg := e.TLS.Clone()
	if cfg.ServerName == "" {
		cfg.ServerName, _, _ = net.SplitHostPort(address)
	}
	return tls.Client(conn, cfg)
}

// hello opens a connection, in every version of the wire format.
type hello struct {
	Protocol string
	ID       uint64
	Greeting []byte
}

// greet exchanges hellos, and returns the ID of a peer that is acceptable.
func (e *endpoint[M]) greet(frames *framer) (id uint64, err error) {
	ours := hello{Protocol: fmt.Sprintf("%s (wire 1, %d-byte messages)", e.Protocol, messageSize[M]()), ID: e.id}
	if e.Greeting != nil {
		ours.Greeting = e.Greeting()
	}
	payload, err := json.Marshal(ours)
	if err == nil {
		payload, err = exchange(frames, payload)
	}
	if err != nil {
		return 0, err
	}
	var theirs hello
	if err := json.Unmarshal(payload, &theirs); err != nil {
		return 0, fmt.Errorf("%w: the peer's hello is malformed: %w", ErrProtocol, err)
	}
	if theirs.Protocol != ours.Protocol {
		return 0, fmt.Errorf("%w: the peer speaks %q, this node %q", ErrProtocol, theirs.Protocol, ours.Protocol)
	}
	if e.Admit != nil && theirs.ID != e.id {
		err = e.Admit(ours.Greeting, theirs.Greeting)
	}
	return theirs.ID, err
}

// agree exchanges verdicts, and reports whether both sides keep the connection.
func agree(frames *framer, keep bool) (bool, error) {
	verdict := []byte{0}
	if keep {
		verdict[0] = 1
	}
	theirs, err := exchange(frames, verdict)
	if err != nil {
		return false, fmt.Errorf("the peer ended the handshake, and may have logged why: %w", err)
	}
	return keep && slices.Equal(theirs, verdict), nil
}

func exchange(frames *framer, ours []byte) (theirs []byte, err error) {
	if err := frames.write(ours); err != nil {
		return nil, err
	}
	return frames.read()
}

// track counts a connection to a peer until release is called. ended is closed
// when the peer has none left, whichever of them became the link.
func (e *endpoint[M]) track(id uint64) (ended <-chan struct{}, release func(), first bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peers[id]
	if p == nil {
		p = &peer{ended: make(chan struct{})}
		e.peers[id] = p
	}
	p.connections++
	return p.ended, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if p.connections--; p.connections == 0 {
			delete(e.peers, id)
			close(p.ended)
		}
	}, p.connections == 1
}

// complain logs an error, unless it has the same cause as the last.
func (e *endpoint[M]) complain(last *atomic.Value, address string, err error) {
	cause := err
	if op, ok := errors.AsType[*net.OpError](err); ok {
		cause = op.Err // without the port, which differs every time
	}
	if last.Swap(cause.Error()) != cause.Error() && e.runner.ctx.Err() == nil {
		e.Logger.Warn("cannot link", "protocol", e.Protocol, "peer", address, "error", err)
	}
}

func (e *endpoint[M]) handshakeTimeout() time.Duration { return max(e.Timeout, 2*time.Second) }
