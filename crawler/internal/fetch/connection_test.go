package fetch

import (
	"net/http"
	"net/url"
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
