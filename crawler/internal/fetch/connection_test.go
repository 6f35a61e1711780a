package fetch

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProxysRefusalIsJudgedByItsStatus(t *testing.T) {
	for _, c := range []struct {
		status             int
		retryAfter         string
		passing, throttled bool
		wait               time.Duration
	}{
		{status: 502, passing: true},
		{status: 503, passing: true},
		{status: 503, retryAfter: "0", passing: true, throttled: true},
		{status: 429, retryAfter: "2", passing: true, throttled: true, wait: 2 * time.Second},
		{status: 407},
	} {
		proxy := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		const site = "https://site.test/"
		network := systemNetwork().withoutLookups()
		network.proxy = func(*url.URL) (*url.URL, error) { return url.Parse(proxy) }
		client, err := newClient(Config{Seeds: []Seed{{URL: site}}}, network)
		require.NoError(t, err)
		t.Cleanup(client.Close)
		resp := client.Get(t.Context(), Request{URL: site})
		require.ErrorContains(t, resp.Err, "the proxy answered")
		assert.Equal(t, Response{Err: resp.Err, Passing: c.passing, Throttled: c.throttled, RetryAfter: c.wait}, resp, c.status)
	}
}

// serveHTTP2 starts a server with an empty page at every path.
func serveHTTP2(t *testing.T) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

// openTrusting returns a Client that accepts the certificate of test servers.
func openTrusting(t *testing.T, server *httptest.Server, config Config, network network) *Client {
	config.Seeds = []Seed{{URL: server.URL + "/"}}
	client, err := newClient(config, network)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	client.transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	return client
}

// A lossyConn drops what is written to it once it is silenced.
type lossyConn struct {
	net.Conn
	silenced atomic.Bool
}

func (c *lossyConn) Write(p []byte) (int, error) {
	if c.silenced.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestASilentHTTP2ConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	server, network := serveHTTP2(t), systemNetwork()
	var latest atomic.Pointer[lossyConn]
	network.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		latest.Store(&lossyConn{Conn: conn})
		return latest.Load(), nil
	}
	client, req := openTrusting(t, server, Config{Timeout: 3 * time.Second}, network), Request{URL: server.URL + "/"}
	require.NoError(t, client.Get(t.Context(), req).Err)
	latest.Load().silenced.Store(true)
	lost := client.Get(t.Context(), req)
	require.Error(t, lost.Err)
	assert.True(t, lost.Passing, lost.Err)
	require.NoError(t, client.Get(t.Context(), req).Err)
}

func TestManyHostsStayWithinTheLimitOnOpenFiles(t *testing.T) {
	const hosts, allowed = 60, 16
	server, network := serveHTTP2(t), systemNetwork()
	var sockets descriptors
	network.files = reservedFiles + allowed
	network.proxy = func(*url.URL) (*url.URL, error) { return nil, nil }
	network.dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		if sockets.conns.Load() >= allowed {
			return nil, fmt.Errorf("socket: %w", syscall.EMFILE)
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		if err != nil {
			return nil, err
		}
		return sockets.track(conn), nil
	}
	client := openTrusting(t, server, Config{}, network)
	var requests sync.WaitGroup
	for i := range hosts {
		requests.Go(func() {
			assert.NoError(t, client.Get(t.Context(), Request{URL: fmt.Sprintf("https://127.0.0.1:%d/", 1000+i)}).Err)
		})
	}
	requests.Wait()
}
