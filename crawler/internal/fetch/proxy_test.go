package fetch

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/internal/trouble"
)

func getThrough(t *testing.T, proxy, site string, network network) Response {
	network.proxy = func(*url.URL) (*url.URL, error) { return url.Parse(proxy) }
	client, err := newClient(Config{Seeds: []Seed{{URL: site}}}, network.withoutLookups())
	require.NoError(t, err)
	defer client.Close()
	return client.Get(t.Context(), Request{URL: site})
}

func TestOnlyARefusalToServeUsIsTheProxysFault(t *testing.T) {
	for status, isFault := range map[int]bool{403: true, 407: true, 404: false, 502: false} {
		proxy := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		resp := getThrough(t, proxy, "https://site.test/", systemNetwork())
		assert.Equal(t, isFault, resp.IsOwnFault(), status)
		resp = getThrough(t, proxy, "http://site.test/", systemNetwork())
		assert.Equal(t, status == 407, resp.IsOwnFault(), "without a tunnel, %d may be the site's", status)
	}
}

func TestASilentProxyIsNotASlowSite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := network{dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}}
		resp := getThrough(t, "http://proxy.test", "http://site.test/", silent)
		assert.ErrorIs(t, resp.Err, trouble.ErrProxy)
		assert.True(t, resp.Passing)
	})
}

func TestASOCKSServerThatWantsCredentialsIsTheProxysFault(t *testing.T) {
	refusing := network{dial: func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			_, _ = io.ReadFull(theirs, make([]byte, 3)) // the greeting
			_, _ = theirs.Write([]byte{5, 0xFF})        // no acceptable method, in RFC 1928
		}()
		return ours, nil
	}}
	assert.ErrorIs(t, getThrough(t, "socks5://proxy.test", "http://site.test/", refusing).Err, trouble.ErrProxy)
}
