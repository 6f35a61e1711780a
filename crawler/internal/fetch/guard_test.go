package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeNetwork resolves names from a table and dials nothing.
type fakeNetwork struct {
	names   map[string]string
	proxy   *url.URL
	dialled []string
}

func newFakeNetwork() *fakeNetwork {
	return &fakeNetwork{names: map[string]string{
		"public.test": "203.0.113.1", "inside.test": "10.0.0.1", "mixed.test": "10.0.0.2 203.0.113.2",
	}}
}

func (f *fakeNetwork) network() network {
	return network{
		lookup: func(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
			for _, addr := range strings.Fields(f.names[host]) {
				addrs = append(addrs, netip.MustParseAddr(addr))
			}
			if addrs == nil {
				err = &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
			}
			return addrs, err
		},
		dial: func(_ context.Context, _, address string) (net.Conn, error) {
			f.dialled = append(f.dialled, address)
			return nil, errors.New("not dialled")
		},
		proxy: func(*url.URL) (*url.URL, error) { return f.proxy, nil },
	}
}

// crawlOf returns a function that requests a host, and says what was dialled or "refused".
func (f *fakeNetwork) crawlOf(t *testing.T, seeds ...string) func(host string) string {
	var config Config
	for _, host := range seeds {
		config.Seeds = append(config.Seeds, Seed{URL: "http://" + host + "/"})
	}
	client, err := newClient(config, f.network())
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return func(host string) string {
		f.dialled = nil
		resp := client.Get(t.Context(), Request{URL: "http://" + host + "/"})
		if errors.Is(resp.Err, ErrPrivate) && !resp.Passing {
			f.dialled = append(f.dialled, "refused")
		}
		return strings.Join(f.dialled, " ")
	}
}

var privateHosts = strings.Fields(`inside.test localhost a.localhost. 127.0.0.1:8080 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1
	169.254.0.1 100.64.0.1 224.0.0.1 [::1] [::] [fe80::1] [fd00::1] [::ffff:7f00:1] [64:ff9b::a00:1] [2002:a00:1::]`)

func TestAPublicCrawlDialsNoPrivateAddress(t *testing.T) {
	get := newFakeNetwork().crawlOf(t, "public.test")
	for _, host := range privateHosts {
		assert.Equal(t, "refused", get(host), host)
	}
	assert.Equal(t, "203.0.113.1:80", get("public.test"))
	assert.Equal(t, "203.0.113.2:80", get("mixed.test"))
}

func TestAPublicSeedCannotTurnPrivate(t *testing.T) {
	fake := newFakeNetwork()
	get := fake.crawlOf(t, "public.test")
	assert.Equal(t, "203.0.113.1:80", get("public.test"))
	fake.names["public.test"] = "10.0.0.1"
	assert.Equal(t, "refused", get("public.test"))
}

func TestASeedOpensOnlyItsOwnHostUnlessAllArePrivate(t *testing.T) {
	get := newFakeNetwork().crawlOf(t, "inside.test", "public.test")
	assert.Equal(t, "10.0.0.1:80", get("inside.test"))
	assert.Equal(t, "refused", get("10.0.0.9"))

	get = newFakeNetwork().crawlOf(t, "inside.test")
	assert.Equal(t, "10.0.0.9:80", get("10.0.0.9"))
	assert.Equal(t, "refused", get("169.254.0.1"))
}

func TestALaterSeedCountsLikeTheFirst(t *testing.T) {
	client, err := newClient(Config{Seeds: []Seed{{URL: "http://inside.test/"}}}, newFakeNetwork().network())
	require.NoError(t, err)
	defer client.Close()
	refused := func() bool {
		return errors.Is(client.Get(t.Context(), Request{URL: "http://10.0.0.9/"}).Err, ErrPrivate)
	}
	assert.False(t, refused())
	client.Allow("http://public.test/")
	assert.True(t, refused())
	client.Allow("http://10.0.0.9/")
	assert.False(t, refused())
}

func TestBehindAProxyTheTargetIsCheckedFirst(t *testing.T) {
	fake := newFakeNetwork()
	fake.proxy = &url.URL{Scheme: "http", Host: "10.9.9.9:3128"}
	get := fake.crawlOf(t, "known-only-to-the-proxy.test")
	for _, host := range append(privateHosts, "mixed.test") {
		assert.Equal(t, "refused", get(host), host)
	}
	for _, host := range []string{"known-only-to-the-proxy.test", "public.test", "unknown.test"} {
		assert.Equal(t, "10.9.9.9:3128", get(host), host)
	}
}

func TestTheProxyComesFromTheEnvironment(t *testing.T) {
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "<p>", r.RequestURI) })
	for name, value := range map[string]string{"HTTP_PROXY": proxy, "http_proxy": proxy, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, value)
	}
	const u = "http://site.test/a|b?flag"
	offline := newFakeNetwork().network()
	offline.proxy = systemNetwork().proxy
	offline.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if "http://"+address != proxy {
			return nil, errors.New("not dialled")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	client, err := newClient(Config{Seeds: []Seed{{URL: u}}}, offline)
	require.NoError(t, err)
	defer client.Close()
	assert.Equal(t, "<p>"+u, string(client.Get(t.Context(), Request{URL: u}).Body))
}

func TestASilentAddressDoesNotHoldUpTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, live := netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("203.0.113.1")
		want, _ := net.Pipe()
		start := time.Now()
		conn, err := race(t.Context(), []netip.Addr{silent, live}, func(ctx context.Context, addr netip.Addr) (net.Conn, error) {
			if addr == silent {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return want, nil
		})
		require.NoError(t, err)
		assert.Same(t, want, conn)
		assert.Equal(t, headStart, time.Since(start))
	})
}
