package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// DefaultAddr is where to listen unless told otherwise: this machine only.
const DefaultAddr = "127.0.0.1:8080"

// shutdownGrace is how long requests in progress get to finish.
const shutdownGrace = 2 * time.Second

// Serve answers requests on l with h until ctx ends. It then lets requests in
// progress finish, cancels those that take over two seconds, and returns nil.
// It closes l.
//
// Requests have limits on size and time. If l is on loopback, a request whose
// Host is not is refused: a web site could otherwise read the crawl, by pointing
// its own name at 127.0.0.1.
func Serve(ctx context.Context, l net.Listener, h http.Handler) error {
	if addr, ok := l.Addr().(*net.TCPAddr); ok && addr.IP.IsLoopback() {
		h = loopbackOnly(h)
	}
	server := &http.Server{
		Handler: http.MaxBytesHandler(h, 64<<10),
		// Once ReadTimeout has passed, net/http also cancels the request.
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(l) }()
	select {
	case err := <-served:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	err := server.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		err = server.Close()
	}
	if stopped := <-served; !errors.Is(stopped, http.ErrServerClosed) {
		return errors.Join(stopped, err)
	}
	return err
}

func loopbackOnly(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		if ip, err := netip.ParseAddr(name); name == "localhost" || err == nil && ip.IsLoopback() {
			h.ServeHTTP(w, r)
			return
		}
		http.Error(w, "This server answers only to localhost.", http.StatusForbidden)
	})
}
