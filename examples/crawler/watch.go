package main

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/web"
)

// finalStateWindow is how long the server outlives a crawl for the sake of open pages.
// Those ask for news every second, or every two without JavaScript.
const finalStateWindow = 3 * time.Second

// A watchServer serves the pages of a crawl in this process.
type watchServer struct {
	url       string
	lastVisit atomic.Pointer[time.Time]
	stop      func() error
}

func startWatching(ctx context.Context, listener net.Listener, st store.Reader, c *crawler.Crawler) *watchServer {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx)) // an interrupt has yet to be shown
	served := make(chan error, 1)
	s := &watchServer{url: "http://" + listener.Addr().String() + "/crawl", stop: func() error {
		cancel()
		return <-served
	}}
	pages := web.Handler(st, web.Options{Status: c.Status})
	go func() {
		served <- web.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.lastVisit.Store(new(time.Now()))
			pages.ServeHTTP(w, r)
		}))
	}()
	note("Watch the crawl at %s", s.url)
	return s
}

// keepServing waits after the crawl has ended with the given result: until ctx ends
// if a person is at the terminal, and otherwise until open pages have shown it.
func (s *watchServer) keepServing(ctx context.Context, result error) {
	if ctx.Err() == nil && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		if result != nil {
			note("crawler: %s", oneLine(result))
		}
		note("The pages stay up at %s until you press Ctrl-C.", s.url)
		<-ctx.Done()
	} else if last := s.lastVisit.Load(); last != nil && time.Since(*last) < 2*finalStateWindow {
		time.Sleep(finalStateWindow)
	}
}
