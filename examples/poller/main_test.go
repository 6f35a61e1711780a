package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyChangesArePrinted(t *testing.T) {
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	done := make(chan error)
	go func() { done <- watch(ctx, out, []string{server.URL}, time.Millisecond) }()

	lines := bufio.NewScanner(printed)
	for _, want := range []string{" 200", " 503"} {
		require.True(t, lines.Scan())
		assert.Equal(t, server.URL+want, lines.Text())
		down.Store(true)
	}
	cancel()
	require.NoError(t, printed.Close())
	require.ErrorIs(t, <-done, context.Canceled)
}
