package pgtest

import (
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Proxy stands between some clients and their database, and fails as a
// network does.
type Proxy struct {
	// URL reaches the database through the proxy.
	URL string

	close  func()
	mu     sync.Mutex
	silent bool // new links are too
	links  []*link
}

// A link is one client's connection, and the proxy's to the server for it.
type link struct {
	client, server            net.Conn
	dropRequests, dropAnswers atomic.Bool
}

func (l *link) silence() {
	l.dropRequests.Store(true)
	l.dropAnswers.Store(true)
}

// NewProxy starts a proxy to a database that this package made.
func NewProxy(tb testing.TB, databaseURL string) *Proxy {
	tb.Helper()
	u, err := url.Parse(databaseURL)
	require.NoError(tb, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	server := u.Host
	u.Host = listener.Addr().String()
	p := &Proxy{URL: u.String()}

	var accepting, copying sync.WaitGroup
	accepting.Go(func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			back, err := net.Dial("tcp", server)
			if err != nil {
				_ = front.Close()
				continue
			}
			l := &link{client: front, server: back}
			p.mu.Lock()
			if p.links = append(p.links, l); p.silent {
				l.silence()
			}
			p.mu.Unlock()
			copying.Go(func() { forward(front, back, &l.dropRequests) })
			copying.Go(func() { forward(back, front, &l.dropAnswers) })
		}
	})
	p.close = func() {
		_ = listener.Close()
		accepting.Wait()
		p.Reset()
		copying.Wait()
	}
	tb.Cleanup(p.close)
	return p
}

// Close breaks every connection and refuses new ones, for good.
func (p *Proxy) Close() { p.close() }

// Silence makes the proxy discard all that it is sent, with no sign to either end.
func (p *Proxy) Silence() { p.fail(true, (*link).silence) }

// Orphan silences the connections that there are, as a failover does. New ones
// work, even after a Silence.
func (p *Proxy) Orphan() { p.fail(false, (*link).silence) }

// DropAnswers is like Orphan, but the server still gets what is sent to it.
func (p *Proxy) DropAnswers() { p.fail(false, func(l *link) { l.dropAnswers.Store(true) }) }

// Reset breaks every connection. New ones work, even after a Silence.
func (p *Proxy) Reset() {
	p.fail(false, func(l *link) {
		_ = l.client.Close()
		_ = l.server.Close()
	})
}

func (p *Proxy) fail(silent bool, fault func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = silent
	for _, l := range p.links {
		fault(l)
	}
}

func forward(from, to net.Conn, drop *atomic.Bool) {
	_, _ = io.Copy(valve{to, drop}, from)
	_ = from.Close()
	if !drop.Load() {
		_ = to.Close()
	}
}

// A valve is a writer that discards while it is shut.
type valve struct {
	to   io.Writer
	shut *atomic.Bool
}

func (v valve) Write(b []byte) (int, error) {
	if v.shut.Load() {
		return len(b), nil
	}
	return v.to.Write(b)
}
