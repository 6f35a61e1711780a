package web_test

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/web"
)

// serve runs web.Serve on loopback until ctx or the test ends.
func serve(ctx context.Context, t *testing.T, search func(context.Context) error) (url string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- web.Serve(ctx, l, web.Handler(searchOnly{run: search}, web.Options{})) }()
	t.Cleanup(func() { assert.NoError(t, <-served) })
	return "http://" + l.Addr().String() + "/search.json?q=x*"
}

// statusOf returns 0 if there is no response. An empty host is that of url.
func statusOf(ctx context.Context, url, host string) int {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		panic(err)
	}
	req.Host, req.Close = host, true
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestServeOnLoopbackRefusesAForeignHost(t *testing.T) {
	url := serve(t.Context(), t, func(context.Context) error { return nil })
	for _, host := range []string{"", "localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:8080"} {
		assert.Equal(t, http.StatusOK, statusOf(t.Context(), url, host), host)
	}
	for _, host := range []string{"site.example", "site.example:8080", "localhost.site.example", "127.0.0.1.site.example", "192.0.2.1"} {
		assert.Equal(t, http.StatusForbidden, statusOf(t.Context(), url, host), host)
	}
}

func TestServeRefusesAHugeRequest(t *testing.T) {
	url := serve(t.Context(), t, nil)
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, statusOf(t.Context(), url+strings.Repeat("x", 1100<<10), ""))
}

func TestSearchStopsWhenItsClientLeaves(t *testing.T) {
	client, leave := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	url := serve(t.Context(), t, func(ctx context.Context) error {
		leave()
		<-ctx.Done()
		stopped <- ctx.Err()
		return ctx.Err()
	})
	statusOf(client, url, "")
	assert.ErrorIs(t, <-stopped, context.Canceled)
}

func TestShutdownLetsARequestFinish(t *testing.T) {
	server, stop := context.WithCancel(t.Context())
	url := serve(server, t, func(ctx context.Context) error {
		stop()
		return ctx.Err()
	})
	assert.Equal(t, http.StatusOK, statusOf(t.Context(), url, ""))
}

func TestShutdownCancelsARequestThatGoesOn(t *testing.T) {
	t.Parallel()
	server, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	url := serve(server, t, func(ctx context.Context) error {
		stop()
		<-ctx.Done()
		stopped <- ctx.Err()
		return ctx.Err()
	})
	statusOf(t.Context(), url, "")
	assert.ErrorIs(t, <-stopped, context.Canceled)
}
