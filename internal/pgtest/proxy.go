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
	silent atomic.Bool
	mu     sync.Mutex
	conns  []net.Conn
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
			p.mu.Lock()
			p.conns = append(p.conns, front, back)
			p.mu.Unlock()
			copying.Go(func() { p.forward(front, back) })
			copying.Go(func() { p.forward(back, front) })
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
func (p *Proxy) Silence() { p.silent.Store(true) }

// Reset breaks every connection. New ones work, even after a Silence.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
	p.silent.Store(false)
}

func (p *Proxy) forward(from, to net.Conn) {
	_, _ = io.Copy(valve{to, &p.silent}, from)
	_ = from.Close()
	if !p.silent.Load() {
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
