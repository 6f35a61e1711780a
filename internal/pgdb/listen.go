package pgdb

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/braid/braid/internal/sleep"
)

// maxListenBatch keeps a message quick: the server compares each channel in it
// with all that the connection has.
const maxListenBatch = 256

// A Listener receives the notifications of a channel. Its functions are called
// one at a time, must not block, and may be called shortly after it is stopped.
type Listener struct {
	// Timeout is how often the server is asked for a sign of life, and how long
	// it may take over one. The shortest of a client's listeners holds.
	Timeout time.Duration
	// Notify gets the payload of each notification.
	Notify func(payload string)
	// CatchUp is called whenever listening has begun: at first, and again on each
	// new connection. Notifications from before that have been missed.
	CatchUp func()
}

// Listen subscribes to a channel, without waiting for the server. It reconnects
// for as long as it takes.
func (c *Client) Listen(channel string, listener Listener) (stop func()) {
	l, added := c.listening, &listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timeout == 0 {
		l.conns.background.Go(l.run)
		l.timeout = listener.Timeout
	}
	l.timeout = min(l.timeout, listener.Timeout)
	l.set(channel, append(slices.Clip(l.listeners[channel]), added))
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.set(channel, slices.DeleteFunc(slices.Clone(l.listeners[channel]), func(other *Listener) bool { return other == added }))
	}
}

// listening is the connection that listens for all of a client's listeners.
type listening struct {
	conns *connSet

	mu        sync.Mutex
	timeout   time.Duration          // zero until the first listener comes
	listeners map[string][]*Listener // by channel; a slice is replaced, never changed
	changed   map[string]bool        // the channels of which the server has yet to be told
	wanted    bool                   // calls need the connection
	interrupt context.CancelFunc     // ends the current wait for notifications
}

var errWanted = errors.New("calls need the connection")

func newListening() *listening {
	return &listening{listeners: make(map[string][]*Listener), changed: make(map[string]bool), interrupt: func() {}}
}

func (l *listening) set(channel string, listeners []*Listener) {
	if l.listeners[channel] = listeners; len(listeners) == 0 {
		delete(l.listeners, channel)
	}
	l.changed[channel] = true
	l.interrupt()
}

func (l *listening) deliver(_ *pgconn.PgConn, n *pgconn.Notification) {
	l.mu.Lock()
	listeners := l.listeners[n.Channel]
	l.mu.Unlock()
	for _, listener := range listeners {
		listener.Notify(n.Payload)
	}
}

// handOver gives the connection, if there is one, to calls that can get no
// other. Leases depend on calls, and only promptness on notifications.
func (l *listening) handOver() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wanted = true
	l.interrupt()
}

func (l *listening) run() {
	for ctx := l.conns.open; ; {
		l.mu.Lock()
		timeout := l.timeout
		l.mu.Unlock()
		if conn, err := l.conns.dial(ctx, timeout); err == nil {
			if errors.Is(l.serve(ctx, conn), errWanted) && within(ctx, timeout, conn, command("UNLISTEN *")) == nil {
				l.conns.adopt(conn)
			} else {
				l.conns.hangUp(conn)
				l.conns.doubt()
			}
		}
		if sleep.For(ctx, min(timeout, redialPause)) != nil {
			return
		}
	}
}

// serve listens on a new connection until it fails or is wanted.
func (l *listening) serve(ctx context.Context, conn *pgx.Conn) error {
	l.mu.Lock()
	l.wanted = false
	clear(l.changed)
	for channel := range l.listeners {
		l.changed[channel] = true
	}
	l.mu.Unlock()
	for {
		if err := l.round(ctx, conn); err != nil {
			return err
		}
	}
}

// round tells the server of some changes, or with none only sees that it is
// there. It then waits for notifications until there is more to tell, or to see.
func (l *listening) round(ctx context.Context, conn *pgx.Conn) error {
	l.mu.Lock()
	script, begun := l.takeChanges()
	timeout, wanted := l.timeout, l.wanted
	wait, interrupt := context.WithTimeout(ctx, timeout)
	defer interrupt()
	if l.interrupt = interrupt; len(l.changed) > 0 {
		interrupt()
	}
	l.mu.Unlock()

	if wanted {
		return errWanted
	}
	if err := within(ctx, timeout, conn, command(script)); err != nil {
		return err
	}
	for _, listener := range begun {
		listener.CatchUp()
	}
	for wait.Err() == nil {
		if err := conn.PgConn().WaitForNotification(wait); err != nil && wait.Err() == nil {
			return err
		}
	}
	return nil
}

func (l *listening) takeChanges() (script string, begun []*Listener) {
	var statements []string
	for channel := range l.changed {
		verb := "LISTEN "
		if l.listeners[channel] == nil {
			verb = "UNLISTEN "
		}
		statements = append(statements, verb+pgx.Identifier{channel}.Sanitize())
		begun = append(begun, l.listeners[channel]...)
		if delete(l.changed, channel); len(statements) == maxListenBatch {
			break
		}
	}
	return strings.Join(statements, ";"), begun
}

// command sends a script, which the server answers even if it is empty.
func command(script string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error { return conn.PgConn().Exec(ctx, script).Close() }
}
